#pragma once

#include "core/settings/Settings.h"

/// `Settings::merge`: the nodes that the cycles lens tries as one kernel or partition.
namespace fxlens {

/// The set's nodes in one graph, in file order. It applies to the graphs that have most of its names, and is empty
/// in the others.
[[nodiscard]] std::vector<NodeId> mergedNodes(const Settings& settings, const Document& document, std::size_t graph);

/// The names that the first of those graphs lacks.
[[nodiscard]] std::vector<std::string> staleMergeNames(const Settings& settings, const Document& document);

/// Reads lists of the form `A,B,C`. A text that is a node's whole name may hold commas. Throws Error unless some
/// graph has all the nodes, or the one with index `graph` if that is given.
[[nodiscard]] std::vector<std::string> parseMerge(const std::vector<std::string>& lists, const Document& document,
                                                  std::optional<std::size_t> graph = {});

} // namespace fxlens
