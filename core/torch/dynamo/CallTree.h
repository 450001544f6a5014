#pragma once

#include "core/graph/Graph.h"

namespace fxlens {
struct GroupTree;
}

namespace fxlens::dynamo {

using CallId = Id<struct CallTag>;
using StepId = Id<struct StepTag>;

/// Positions among the call nodes of a graph, from `first` up to `last`.
struct Stretch {
    std::uint32_t first = 0;
    std::uint32_t last = 0;
};

/// One call of a Python function.
struct PythonCall : Stretch {
    std::string_view function; ///< With its module in a capture, and otherwise bare.
    std::string_view file;     ///< Known only if the calls are guessed.
    std::string_view module;   ///< The path of the module that it enters, if any.
    StepId caller;
    bool skipped = false;   ///< As in CallFrame,
    bool irregular = false; ///< and likewise.
    bool takesObjects = false;
};

/// One instruction of a call, with the nodes that it makes itself and those of the functions that it calls.
struct Step : Stretch {
    CallId call;
    std::int64_t instruction = 0;
    std::int64_t line = 0;
    std::span<const CodeBlock> blocks; ///< Outermost first.
};

/// How the call nodes of a graph came about. It points into the graph, and into the groups if it is guessed.
/// Ids are in preorder. The root stands for `torch.compile` itself, and has one step.
class CallTree
{
public:
    static constexpr CallId Root{0};

    /// One level of a node's calls. Nodes in a row share a call while their `id`s are equal, down to that level.
    struct Level {
        std::int64_t id = 0;
        PythonCall call;
        Step step;
    };

    std::vector<NodeId> nodes;  ///< By position.
    std::vector<StepId> stepAt; ///< The innermost step of each position.
    Column<CallId, PythonCall> calls;
    Column<StepId, Step> steps;
    Rows<CallId, StepId> stepsOf;
    Rows<StepId, CallId> calleesOf;

    /// Appends a node, given its calls below the root.
    void add(NodeId node, std::span<const Level> levels);
    /// Fills the rows, after the last node.
    void finish();

private:
    struct Open {
        std::int64_t id;
        StepId step;
    };
    std::vector<Open> m_open;
};

/// From the calls that a capture records. Linear in their number.
[[nodiscard]] CallTree recordedCalls(const Graph& graph, std::span<const NodeId> nodes);
/// The likeliest calls and loops, going by module paths and source lines.
[[nodiscard]] CallTree guessedCalls(const Graph& graph, std::span<const NodeId> nodes, const GroupTree& groups);

} // namespace fxlens::dynamo
