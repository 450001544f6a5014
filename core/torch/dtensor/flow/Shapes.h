#pragma once

#include "core/graph/Graph.h"
#include "core/torch/dtensor/Mesh.h"

namespace fxlens::sharding {

using Symbols = std::map<std::string, std::int64_t>;

/// A value with numbers for its symbols.
struct Sized {
    std::optional<dtensor::Shape> shape; ///< Only if every size is known, and sums of its bytes cannot overflow.
    int elementBytes = 0;                ///< 0 if it is not known.
    std::optional<std::int64_t> integer; ///< Of a symbolic scalar.
    bool contiguous = true;              ///< False only if the file's strides say so.

    /// The bytes of the whole tensor.
    [[nodiscard]] std::optional<std::int64_t> bytes() const;
    /// Those of rank 0's part, than which no rank holds more.
    [[nodiscard]] std::optional<std::int64_t> localBytes(const dtensor::Mesh& mesh,
                                                         dtensor::PlacementSpan placements) const;
};

/// All values of a graph. Linear in the distinct ones.
class Shapes
{
public:
    Shapes(const Graph& graph, const Symbols& symbols);

    /// Nothing is known about the invalid id.
    [[nodiscard]] const Sized& operator[](ValueId value) const { return value.valid() ? m_values[value] : m_unknown; }
    /// The symbols that sizes use and that have no value.
    [[nodiscard]] const std::vector<std::string>& missingSymbols() const { return m_missing; }

private:
    Column<ValueId, Sized> m_values;
    Sized m_unknown;
    std::vector<std::string> m_missing;
};

/// The value that the user gave a symbol, else the only one that its range allows.
[[nodiscard]] std::optional<std::int64_t> symbolValue(const std::string& name, const Symbols& symbols,
                                                      const GraphInfo& info);

} // namespace fxlens::sharding
