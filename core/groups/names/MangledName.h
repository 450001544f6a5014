#pragma once

#include "core/graph/Graph.h"

namespace fxlens::grouping {

/// What the name of a parameter or of a called module says about its path.
struct MangledName {
    std::string module;    ///< Dotted if `isExact`; otherwise words that underscores join, any of which may be a dot.
    std::string attribute; ///< `weight`. Empty for a called module.
    bool isExact = false;
};

[[nodiscard]] bool isNumber(std::string_view text);

/// True for a node of which the file gives only the name, as a plain DOT file does.
[[nodiscard]] bool isBare(const Graph& graph, NodeId node);
/// `add` for `add_8`: a node's name without the number that FX appends to keep it unique.
[[nodiscard]] std::string_view withoutCounter(std::string_view name);
/// True for the names that AOTAutograd makes up: `primals_17`, `tangents_1`, `arg3_1`.
[[nodiscard]] bool isNameless(std::string_view name);

/// Nullopt unless the node is a parameter, buffer or constant whose name or target holds a path.
[[nodiscard]] std::optional<MangledName> parameterName(const Graph& graph, NodeId node);
/// Nullopt unless the node calls a module.
[[nodiscard]] std::optional<MangledName> calledModuleName(const Graph& graph, NodeId node);

} // namespace fxlens::grouping
