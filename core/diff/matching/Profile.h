#pragma once

#include "core/base/Hash.h"
#include "core/graph/Graph.h"

#include <array>

namespace fxlens::matching {

/// What is hashed about a node. Those from Spelling on are *cues*: they help to match, and are never differences.
enum Feature : std::uint8_t {
    Arguments, ///< With a hole for each node.
    Shapes,    ///< Without the numbers of symbols.
    Dtypes,
    Devices,
    Placements,
    Spelling,  ///< The target of a function or method, unless it is a name.
    Module,    ///< The path without its indices, which an inserted layer shifts.
    Parameter, ///< Likewise.
    Function,  ///< The innermost source file and function.
    Code,
    Path, ///< The paths of module and parameter, indices included.
    Line,
    FeatureCount
};

/// A node without its name and its neighbours. A hash of 0 stands for what the file does not say.
struct Profile {
    /// How much of a call's arguments the file gives.
    enum class Given : std::uint8_t { Nothing, Constants, All };

    Hash kind = 0;     ///< The operator, however it is spelt.
    Hash spelling = 0; ///< The target of a call.
    bool namesOverload = false;
    Given given = Given::Nothing;
    std::uint32_t constantCount = 0;
    Hash constants = 0; ///< The arguments that are no nodes, without their keywords and brackets.
    std::array<Hash, FeatureCount> features{};
};

/// What depends on the other graph.
struct Reading {
    /// Plain DOT has names in the place of operators, and what is left of `add_17` without its number must do.
    bool stems = false;
    /// A device that is hashed without its index, since each rank has its own.
    std::string ownDevice;
    /// Process groups that are hashed by another name, since two ranks may each have their own for one purpose.
    std::optional<std::map<std::string, std::string, std::less<>>> groups;
};

/// Linear in the graph.
[[nodiscard]] Column<NodeId, Profile> profilesOf(const Graph& graph, const Reading& reading);

/// The arguments that are nodes: positional ones first, then the others by keyword.
[[nodiscard]] Rows<NodeId, Argument> operandsOf(const Graph& graph);

} // namespace fxlens::matching
