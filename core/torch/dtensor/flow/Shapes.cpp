#include "core/torch/dtensor/flow/Shapes.h"

#include "core/graph/ShapeExpression.h"
#include "core/torch/dtensor/LocalShard.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace fxlens::sharding {
namespace {

std::int64_t elementCount(const dtensor::Shape& shape)
{
    return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

bool isContiguous(const dtensor::Shape& shape, const dtensor::Shape& strides)
{
    std::int64_t expected = 1;
    for (std::size_t dim = shape.size(); dim-- > 0; expected *= shape[dim]) {
        if (shape[dim] != 1 && strides[dim] != expected)
            return elementCount(shape) == 0;
    }
    return true;
}

} // namespace

std::optional<std::int64_t> Sized::bytes() const
{
    return shape && elementBytes > 0 ? std::optional(elementCount(*shape) * elementBytes) : std::nullopt;
}

std::optional<std::int64_t> Sized::localBytes(const dtensor::Mesh& mesh, dtensor::PlacementSpan placements) const
{
    if (!shape || elementBytes == 0)
        return std::nullopt;
    return elementCount(dtensor::localShard(*shape, mesh, placements, 0).shape) * elementBytes;
}

std::optional<std::int64_t> symbolValue(const std::string& name, const Symbols& symbols, const GraphInfo& info)
{
    if (const auto given = symbols.find(name); given != symbols.end())
        return given->second;
    const auto text = info.symbolRanges.find(name);
    const SymbolRange range = text == info.symbolRanges.end() ? SymbolRange() : parseSymbolRange(text->second);
    return range.minimum == range.maximum ? range.minimum : std::nullopt;
}

Shapes::Shapes(const Graph& graph, const Symbols& symbols)
{
    constexpr double MostElements = 0x1p52;
    const auto evaluate = [&](const Extent& extent) -> std::optional<std::int64_t> {
        if (const auto* number = std::get_if<std::int64_t>(&extent))
            return *number;
        const auto* text = std::get_if<std::string>(&extent);
        SymbolTable table;
        const auto expression = text ? ShapeExpression::parse(*text, table) : std::nullopt;
        std::vector<std::optional<std::int64_t>> values(table.size());
        for (const auto& [name, number] : table) {
            values[number] = symbolValue(name, symbols, graph.info);
            if (!values[number])
                m_missing.push_back(name);
        }
        return expression ? expression->evaluate(values) : std::nullopt;
    };
    const auto evaluateAll = [&](const std::optional<Extents>& extents) -> std::optional<dtensor::Shape> {
        if (!extents)
            return std::nullopt;
        dtensor::Shape numbers;
        for (const Extent& extent : *extents)
            numbers.push_back(evaluate(extent).value_or(-1));
        return std::ranges::all_of(numbers, [](std::int64_t number) { return number >= 0; }) ? std::optional(numbers)
                                                                                             : std::nullopt;
    };

    for (const Value& value : graph.values()) {
        const Dtype* dtype = findDtype(value.dtype);
        Sized sized{evaluateAll(value.shape), dtype ? dtype->bytes : 0};
        const auto times = [](double count, std::int64_t size) {
            return count * static_cast<double>(std::max<std::int64_t>(size, 1));
        };
        if (sized.shape && std::accumulate(sized.shape->begin(), sized.shape->end(), 1.0, times) > MostElements)
            sized.shape.reset();
        if (!value.sym.empty())
            sized.integer = evaluate(extentFrom(value.sym));
        const auto strides = sized.shape ? evaluateAll(value.stride) : std::nullopt;
        sized.contiguous = !strides || strides->size() != sized.shape->size() || isContiguous(*sized.shape, *strides);
        m_values.add(std::move(sized));
    }
    std::ranges::sort(m_missing);
    m_missing.erase(std::unique(m_missing.begin(), m_missing.end()), m_missing.end());
}

} // namespace fxlens::sharding
