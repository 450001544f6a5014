#pragma once

#include "core/graph/Catalogue.h"

namespace fxlens {

/// What the arguments of a functional collective say.
struct CollectiveCall {
    std::string_view kind; ///< `all_reduce`, also for the `all_reduce_` and `_out` forms that Inductor makes.
    Argument input;        ///< A tensor, or a list of them.
    Argument written;      ///< The tensor that it writes to, or None.
    /// A String with the group's name, or up to torch 2.2 a List of its ranks. Anything else does not tell the group.
    Argument group;
    Argument groupSize;  ///< None unless the operator takes it.
    Argument option;     ///< What all members must agree on: the reduction, or the source of a broadcast. Or None.
    Argument sends;      ///< The rows that an `all_to_all_single` sends to each member,
    Argument receives;   ///< and those that it expects of each. Empty or None for equal parts.
    bool blocks = false; ///< Whether it waits by itself, and not in a later `wait_tensor`.
};

/// Nullopt for any other node, such as a wait, a send or a receive.
[[nodiscard]] std::optional<CollectiveCall> collectiveCall(const Graph& graph, NodeId node, const Operator& op);

/// Whether the operator blocks until the collectives that made its arguments have ended.
[[nodiscard]] bool waitsForCollective(const Operator& op);
/// Whether the operator talks to other ranks, as opposed to waiting, wrapping a result or looking a group up.
[[nodiscard]] bool communicates(const Operator& op);

} // namespace fxlens
