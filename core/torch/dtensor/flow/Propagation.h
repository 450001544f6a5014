#pragma once

#include "core/torch/dtensor/Propagator.h"
#include "core/torch/dtensor/flow/Flow.h"
#include "core/torch/dtensor/flow/Shapes.h"
#include "core/torch/dtensor/plan/Matcher.h"

#include <stop_token>

namespace fxlens::sharding {

using SpecId = Id<struct SpecTag>;

/// How one result lies on the mesh.
struct Spec {
    enum class State : std::uint8_t {
        Unknown,
        NoTensor,
        Local, ///< A rank's own tensor, as `to_local` gives it.
        Placed,
    };
    /// Every table of specs starts with those of the first three states.
    static constexpr SpecId UnknownId{0};
    static constexpr SpecId NoTensorId{1};
    static constexpr SpecId LocalId{2};

    State state = State::Unknown;
    dtensor::Placements placements; ///< Normalised. Empty unless it is Placed.
    std::vector<std::string> texts; ///< The same as text, or the file's words for placements that are not understood.

    [[nodiscard]] bool isPlaced() const { return state == State::Placed; }
};

/// One redistribution.
struct Transfer {
    enum class Cause : std::uint8_t {
        Operator, ///< The node's operator needs it.
        Entry,    ///< The plan asks for it before the node, which is the first of a module or of a parameter's users.
        Result,   ///< The plan asks for it after the node.
        Call,     ///< The node is a call of `redistribute` or `full_tensor`.
    };

    Cause cause = Cause::Operator;
    NodeId node;
    Use source;         ///< For a Result, the node's own.
    NodeId lastReader;  ///< For an Entry, the last node that takes the new tensor.
    dtensor::Move move; ///< Its collectives' bytes are negative where the mesh's sizes are not known.
};

/// One call of a collective.
struct Traffic {
    NodeId node;
    std::string_view kind;             ///< `all_reduce`
    std::optional<int> meshDim;        ///< Not known for a collective that the file spells out,
    std::string group;                 ///< which names its process group instead.
    std::optional<std::int64_t> bytes; ///< Of rank 0's input.
    std::optional<std::int64_t> ranks; ///< How many take part.
};

/// Where propagation could not go on, or should not.
struct Problem {
    enum class Kind : std::uint8_t { Refused, Unshardable, NoRule, Unknown };

    Kind kind;
    NodeId node;
    std::string reason; ///< A phrase in lower case. For NoRule, the operator.
};

/// What a plan, or else the file, makes of one graph.
struct Propagation {
    static constexpr std::uint32_t NoTuple = UINT32_MAX;

    bool isPlanned = false;
    std::vector<MeshDimension> mesh; ///< A size is 0 if the file does not tell it.
    std::shared_ptr<const Flow> flow;
    std::shared_ptr<const Shapes> shapes;
    Matches matches;

    Column<SpecId, Spec> specs;
    Column<NodeId, SpecId> computed;       ///< Of each node's first result, as its operator leaves it,
    Column<NodeId, SpecId> placed;         ///< and as its users get it.
    Column<NodeId, std::uint32_t> tupleOf; ///< An index into `tuples` for a node whose results `getitem` picks.
    std::vector<std::vector<SpecId>> tuples;

    std::vector<Transfer> transfers; ///< These three are in the order of the run.
    std::vector<Traffic> collectives;
    std::vector<Problem> problems;
    bool complete = true; ///< False if there may be collectives besides those listed.

    [[nodiscard]] bool knowsMesh() const;
    /// As its users get it.
    [[nodiscard]] SpecId specOf(Use use) const;
};

/// All that propagation is told besides the graph.
struct Request {
    const Document& document;
    const ShardingPlan& plan; ///< Valid, or without a mesh to go by the file's placements.
    const Symbols& symbols;
    std::vector<MeshDimension> mesh; ///< The plan's, or what is known of the file's.
    std::stop_token stop = {};       ///< Once it is stopped, propagation throws Cancelled.
};

/// Propagates placements through graph `index`, which is the cache's. A graph that has been inlined
/// takes its inputs from its caller. Linear time, and equal calls are worked out once for all plans on one mesh.
[[nodiscard]] Propagation propagate(const Request& request, std::size_t index, GraphCache& cache);

/// Lets `next`, which is for another graph of the same document, have what `earlier` found for nested graphs. An outer
/// graph is then walked once for all of them.
void shareNestedWalks(GraphCache& earlier, GraphCache& next);

} // namespace fxlens::sharding
