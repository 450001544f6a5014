#pragma once

#include "core/graph/Graph.h"

namespace fxlens {

/// The nodes of a region that an allowed function replaces.
struct AllowedCall {
    std::string function;
    std::size_t first = 0; ///< An index into the region's nodes.
    std::size_t count = 0;
};

/// One run of a graph that Dynamo would compile.
struct Region {
    /// Call nodes, in order. Those that enter and leave a `with` block are in each region inside the block.
    std::vector<NodeId> nodes;
    std::vector<AllowedCall> allowedCalls; ///< In order.
    std::string function;                  ///< The Python function that it is compiled from, if known.
    std::size_t graph = 0;                 ///< Counts from 0. Code that runs twice alike is compiled once.
};

/// What a break costs besides the call itself, from least to most.
enum class BreakCost : std::uint8_t {
    Split,         ///< The function and its callers resume after it.
    Comprehension, ///< The comprehension around it runs eagerly.
    Block,         ///< The rest of a function runs eagerly, from a `try` or `with` that cannot be resumed.
    Loop,          ///< A function runs eagerly, since it or a call that leads to it is in a loop.
};

struct GraphBreak {
    std::vector<NodeId> nodes; ///< The disallowed call, or the nodes of one call of a disabled module. Never empty.
    std::string cause;         ///< The preferred name of the callable, or the path of the module.
    bool disabledModule = false;
    BreakCost cost = BreakCost::Split;
    const Frame* costlyFrame = nullptr; ///< The line in the loop, block or comprehension, if known.
    std::vector<NodeId> crossing;       ///< Tensors computed before it and used by it or after it, in order.
    std::size_t crossingCount = 0;      ///< Their number. Only the last `MaxCrossing` are listed.

    static constexpr std::size_t MaxCrossing = 64;
};

/// How Dynamo would cut one graph.
struct Prediction {
    std::vector<Region> regions;     ///< In the order that they run.
    std::size_t graphCount = 0;      ///< Distinct compiled graphs.
    std::vector<NodeId> eager;       ///< The call nodes in no region, in order.
    std::vector<GraphBreak> breaks;  ///< In order.
    std::vector<std::string> doubts; ///< Why it may be wrong, as sentences without a full stop.

    [[nodiscard]] bool certain() const { return doubts.empty(); }
};

} // namespace fxlens
