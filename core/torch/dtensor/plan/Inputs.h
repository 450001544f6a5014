#pragma once

#include "core/groups/GraphCache.h"

namespace fxlens::sharding {

/// A placeholder or attribute that is, or may be, a tensor.
struct Input {
    enum class Role : std::uint8_t {
        Data,
        Parameter,
        Buffer,   ///< Constants too.
        Nameless, ///< Its name was made up, as `primals_3` is.
    };
    /// What kind of layer a weight belongs to, going by how it is used.
    enum class Layer : std::uint8_t {
        Other,
        Linear,
        TransposedLinear, ///< It stores inputs by outputs, as GPT-2's Conv1D does.
        Embedding,
    };

    NodeId node;
    std::string path;     ///< `layers.0.mlp.up.weight`, or what the model calls an argument. May be empty.
    bool isLoose = false; ///< The path was recovered: see NameIndex.
    Role role = Role::Data;
    Layer layer = Layer::Other;
    NodeId applied; ///< The first node that applies it, after any transposition or cast.

    /// The path without its last part.
    [[nodiscard]] std::string_view module() const;
    /// The path, or else the node's name.
    [[nodiscard]] std::string_view label(const Graph& graph) const { return path.empty() ? graph.name(node) : path; }
};

/// In file order. Linear time, on first use.
[[nodiscard]] const std::vector<Input>& inputsOf(GraphCache& cache);

} // namespace fxlens::sharding
