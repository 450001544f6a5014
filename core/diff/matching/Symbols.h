#pragma once

#include "core/graph/Graph.h"

/// PyTorch numbers its symbols, `s0` and `u3`, as it meets them. So their numbers are names, like those of nodes.
namespace fxlens::matching {

/// A value's shape, or its expression if it is a symbolic scalar. Empty if neither is known.
[[nodiscard]] std::string sizesText(const Value& value);

/// `2*s + u` for `(2*s77) + u0`.
[[nodiscard]] std::string withoutSymbolNumbers(std::string_view text);

/// Which symbol of graph B each symbol of graph A has become: the one that most often stands in its place.
class SymbolMap
{
public:
    SymbolMap(const Graph& a, const Graph& b, const Column<NodeId, NodeId>& inB);

    /// False if two matched nodes have shapes of one form, but with symbols that do not stand for each other.
    [[nodiscard]] bool agrees(NodeId a, NodeId b) const;

private:
    using Pair = std::pair<std::string, std::string>;
    using TwoSizes = std::pair<std::span<const std::string>, std::span<const std::string>>;
    struct Sizes {
        std::string form;
        std::vector<std::vector<std::string>> symbols; ///< Those of each size.
    };

    [[nodiscard]] static Column<ValueId, Sizes> sizesOf(const Graph& graph);
    /// The symbols of each size in which the two nodes differ by nothing else.
    [[nodiscard]] std::vector<TwoSizes> alikeSizesOf(NodeId a, NodeId b) const;

    const Graph& m_a;
    const Graph& m_b;
    Column<ValueId, Sizes> m_sizesInA;
    Column<ValueId, Sizes> m_sizesInB;
    std::map<std::string, std::string> m_inB;
};

} // namespace fxlens::matching
