#pragma once

#include "core/graph/Graph.h"
#include "core/graph/ShapeExpression.h"

#include <unordered_map>

namespace fxlens::memory {

/// One distinct number or symbolic expression.
using TermId = Id<struct TermTag>;
/// The size of one distinct kind of tensor.
using SizeId = Id<struct SizeTag>;
/// The value of each term. Here and in byte counts, a negative number is not known.
using TermValues = Column<TermId, std::int64_t>;

constexpr std::int64_t Unknown = -1;
constexpr std::int64_t TooLarge = -2;

/// The sizes in a graph, each kept once, so that new values for its symbols cost little to apply.
class Sizes
{
public:
    /// The size of a tensor that the file does not describe.
    static constexpr SizeId UnknownSize{0};

    /// `mesh` has the size of each mesh dimension, and 0 where that is unknown.
    explicit Sizes(std::vector<std::int64_t> mesh = {});

    TermId term(const Extent& extent);
    /// `value` may be null. Values are told apart by address, so all must last until the last is entered.
    SizeId size(const Value* value);

    [[nodiscard]] const SymbolTable& symbols() const { return m_symbols; }
    [[nodiscard]] IdRange<SizeId> ids() const { return m_tensors.ids(); }
    /// 0 if it is unknown.
    [[nodiscard]] std::int64_t meshSize(std::size_t dimension) const;

    [[nodiscard]] TermValues evaluate(SymbolValues values) const;
    /// The bytes from the start of its storage to the end of what a tensor's strides span, or of its elements if it
    /// has none. For a DTensor, those of the largest shard.
    /// It may be Unknown or TooLarge.
    [[nodiscard]] std::int64_t storageBytes(SizeId size, const TermValues& terms) const;
    /// The bytes of its distinct elements, likewise.
    [[nodiscard]] std::int64_t elementBytes(SizeId size, const TermValues& terms) const;

private:
    struct Dimension {
        TermId size;
        TermId stride; ///< Invalid if it is not printed.
        std::int64_t parts = 1;
    };
    struct Tensor {
        std::int64_t itemBytes = Unknown;
        std::int64_t perByte = 1; ///< More for a packed type, whose `itemBytes` is 1.
        std::int64_t offset = 0;
        std::vector<Dimension> dimensions;
    };

    [[nodiscard]] Tensor describe(const Value& value);
    [[nodiscard]] std::int64_t denseBytes(SizeId size, const TermValues& terms) const;

    std::vector<std::int64_t> m_mesh;
    SymbolTable m_symbols;
    TermValues m_constants;
    std::vector<std::pair<TermId, ShapeExpression>> m_expressions;
    Column<SizeId, Tensor> m_tensors;
    std::map<Extent, TermId> m_termIds;
    std::unordered_map<const Value*, SizeId> m_sizeIds;
};

} // namespace fxlens::memory
