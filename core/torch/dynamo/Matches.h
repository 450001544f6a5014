#pragma once

#include "core/graph/Document.h"
#include "core/torch/dynamo/Allowlist.h"
#include "core/torch/dynamo/CallTargets.h"
#include "core/torch/dynamo/CallTree.h"

namespace fxlens::dynamo {

/// What the edits do to one call of a function.
enum class Treatment : std::uint8_t {
    Traced,
    Allowed,    ///< It is one node of its caller's graph.
    Disallowed, ///< Its caller breaks at it.
    Disabled,   ///< Its caller breaks at it, and nothing in it is compiled.
};

/// Where the edits meet one graph.
struct Matches {
    struct Match {
        Treatment treatment = Treatment::Traced;
        std::string_view name; ///< Of the callable or the module. It points into the allowlist, the graph or the tree.
    };

    std::vector<Match> nodes; ///< By position. A node is never Allowed.
    Column<CallId, Match> calls;
    std::vector<EditProblem> idle;
    std::vector<std::string> doubts;
};

/// Whether a call of this target runs eagerly. Dynamo does not look methods and overloads up.
[[nodiscard]] bool breaksGraph(const CallTarget& target, const Verdict& verdict);

/// `verdicts` has one entry for each target. Linear in the graph, those nested in it, and the changes.
[[nodiscard]] Matches findMatches(const Document& document, std::size_t graphIndex, const CallTargets& targets,
                                  const Column<TargetId, Verdict>& verdicts, const CallTree& tree,
                                  const Allowlist& allowlist);

} // namespace fxlens::dynamo
