#pragma once

#include "core/workspace/SavedView.h"

#include <map>

namespace fxlens {

/// What tells a graph, and those of its nodes that edits name, from others that may come to have their names.
struct GraphIdentity {
    std::string key;         ///< As `graphKey` gives it.
    std::size_t index = 0;   ///< In the document.
    std::size_t peers = 1;   ///< The number of graphs with its role, itself included.
    std::string fingerprint; ///< These are those of `Fingerprints`.
    std::map<std::string, std::string> nodes;
    bool isLost = false; ///< The open document does not have this graph. A file does not say.
    bool operator==(const GraphIdentity&) const = default;
};
using Identities = std::vector<GraphIdentity>;

/// A graph's key without its numbers, but for the rank. Graphs of one role can take each other's keys.
[[nodiscard]] std::string roleOf(std::string_view key);

[[nodiscard]] std::vector<SavedEntry*> entriesOf(SavedView& view);

/// The identities of all that some settings and a view name. `known` has those of the nodes that the document has lost,
/// and keeps what is worked out here for the next call. Linear in the graphs that have a node which it lacks.
[[nodiscard]] Identities identify(std::span<const Settings> settings, const SavedView& view, const Document& document,
                                  Identities& known);

} // namespace fxlens
