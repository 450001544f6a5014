#include "core/torch/ops/Sizes.h"

#include "core/graph/Placement.h"

#include <algorithm>

namespace fxlens::memory {

Sizes::Sizes(std::vector<std::int64_t> mesh)
    : m_mesh(std::move(mesh))
    , m_tensors(1)
    , m_sizeIds{{nullptr, UnknownSize}}
{
}

TermId Sizes::term(const Extent& extent)
{
    const auto [entry, isNew] = m_termIds.try_emplace(extent);
    if (!isNew)
        return entry->second;
    const auto* number = std::get_if<std::int64_t>(&extent);
    entry->second = m_constants.add(number ? std::max(*number, Unknown) : Unknown);
    if (const auto* text = std::get_if<std::string>(&extent)) {
        if (auto expression = ShapeExpression::parse(*text, m_symbols))
            m_expressions.emplace_back(entry->second, std::move(*expression));
    }
    return entry->second;
}

SizeId Sizes::size(const Value* value)
{
    const auto [entry, isNew] = m_sizeIds.try_emplace(value);
    if (isNew)
        entry->second = m_tensors.add(describe(*value));
    return entry->second;
}

std::int64_t Sizes::meshSize(std::size_t dimension) const
{
    return dimension < m_mesh.size() ? std::max<std::int64_t>(m_mesh[dimension], 0) : 0;
}

Sizes::Tensor Sizes::describe(const Value& value)
{
    if (!value.shape || !value.layout.empty())
        return {};
    const Dtype* dtype = findDtype(value.dtype);
    Tensor tensor{dtype ? std::max(dtype->bytes, 1) : Unknown, dtype ? std::max(8 / dtype->bits, 1) : 1, value.offset};
    // A DTensor's strides are those of the whole tensor.
    const bool strided = value.stride && value.stride->size() == value.shape->size() && value.placements.empty();
    for (std::size_t at = 0; at < value.shape->size(); ++at)
        tensor.dimensions.push_back({term((*value.shape)[at]), strided ? term((*value.stride)[at]) : TermId()});

    const auto rank = std::ssize(tensor.dimensions);
    for (std::size_t at = 0; at < value.placements.size(); ++at) {
        const auto placement = dtensor::outlineOfPlacement(value.placements[at]);
        if (placement && !placement->isSharded())
            continue;
        const std::int64_t count = meshSize(at);
        const std::int64_t dimension = placement ? placement->dim : rank;
        if (count == 0 || dimension < -rank || dimension >= rank)
            return {};
        std::int64_t& total = tensor.dimensions[static_cast<std::size_t>((dimension + rank) % rank)].parts;
        if (__builtin_mul_overflow(total, count, &total))
            return {};
    }
    return tensor;
}

TermValues Sizes::evaluate(SymbolValues values) const
{
    TermValues terms = m_constants;
    for (const auto& [term, expression] : m_expressions)
        terms[term] = std::max(expression.evaluate(values).value_or(Unknown), Unknown);
    return terms;
}

std::int64_t Sizes::denseBytes(SizeId size, const TermValues& terms) const
{
    std::int64_t bytes = m_tensors[size].itemBytes;
    for (const Dimension& dimension : m_tensors[size].dimensions) {
        const std::int64_t whole = terms[dimension.size];
        if (whole == 0)
            return 0;
        if (whole < 0)
            bytes = Unknown;
        else if (bytes >= 0 && __builtin_mul_overflow(bytes, (whole - 1) / dimension.parts + 1, &bytes))
            bytes = TooLarge;
    }
    return bytes > 0 ? (bytes - 1) / m_tensors[size].perByte + 1 : bytes;
}

std::int64_t Sizes::storageBytes(SizeId size, const TermValues& terms) const
{
    const Tensor& tensor = m_tensors[size];
    const std::int64_t dense = denseBytes(size, terms);
    if (dense == 0 || dense == Unknown || tensor.perByte > 1)
        return dense;
    const auto hasStride = [&](const Dimension& each) { return each.stride.valid() && terms[each.stride] >= 0; };
    std::int64_t span = 1;
    if (!std::ranges::all_of(tensor.dimensions, hasStride)) {
        if (dense == TooLarge)
            return dense;
        span = dense / tensor.itemBytes;
    } else {
        for (const Dimension& dimension : tensor.dimensions) {
            std::int64_t reach = 0;
            if (__builtin_mul_overflow(terms[dimension.size] - 1, terms[dimension.stride], &reach) ||
                __builtin_add_overflow(span, reach, &span))
                return TooLarge;
        }
    }
    const bool overflows =
        __builtin_add_overflow(span, tensor.offset, &span) || __builtin_mul_overflow(span, tensor.itemBytes, &span);
    return overflows ? TooLarge : span;
}

std::int64_t Sizes::elementBytes(SizeId size, const TermValues& terms) const
{
    return std::min(denseBytes(size, terms), storageBytes(size, terms));
}

} // namespace fxlens::memory
