#pragma once

#include "core/graph/Graph.h"
#include "core/torch/dtensor/LocalShard.h"

#include <array>

namespace fxlens {

/// Which ranks hold which block of one tensor, as a grid of its distinct blocks. The tensor's sharded dimensions go
/// down and across in turn. Nothing here costs more for a mesh with more ranks.
class Holdings
{
public:
    enum Axis : std::uint8_t { Down, Across };
    /// A row and a column.
    using Cell = std::array<std::int64_t, 2>;
    /// Among the rows or columns to show, stands for those that are left out.
    static constexpr std::int64_t Gap = -1;

    /// The mesh is valid, and the placements are normalised for the shape.
    Holdings(dtensor::Shape shape, std::vector<MeshDimension> mesh, dtensor::Placements placements);

    [[nodiscard]] std::int64_t count(Axis axis) const;
    [[nodiscard]] std::int64_t rankCount() const { return m_mesh.rankCount(); }
    /// How many ranks hold each block, as copies or as terms of a partial value.
    [[nodiscard]] std::int64_t holderCount() const { return rankCount() / count(Down) / count(Across); }
    [[nodiscard]] bool isShardable() const { return dtensor::isShardable(m_shape, m_mesh, m_placements); }
    [[nodiscard]] dtensor::LocalShard shardOf(std::int64_t rank) const
    {
        return dtensor::localShard(m_shape, m_mesh, m_placements, rank);
    }
    [[nodiscard]] const dtensor::Shape& shape() const { return m_shape; }
    [[nodiscard]] bool isPartial() const { return dtensor::isPartial(m_placements); }

    /// The ranks that hold a block rise with `holder`.
    [[nodiscard]] std::int64_t rankAt(Cell cell, std::int64_t holder = 0) const;
    [[nodiscard]] Cell cellOf(std::int64_t rank) const;
    /// All rows or columns if there are no more than `room`. Otherwise the first few, the last, the first that is
    /// short and `wanted`, with gaps between them.
    [[nodiscard]] std::vector<std::int64_t> shown(Axis axis, std::int64_t room, std::int64_t wanted) const;
    /// A block's size beside the largest, from 0 to 1.
    [[nodiscard]] double fullness(Cell cell) const;

    /// `0, 8` or `0–7`, or `0, 8 … 56` if there are more than `room`.
    [[nodiscard]] std::string ranksText(Cell cell, std::int64_t room) const;
    /// `rows 0–3583`, `[:, 4–7, 0–1]` or `empty`
    [[nodiscard]] std::string blockText(Cell cell) const;
    /// `Rank 3 (dp 0, tp 3) holds [2, 8] at offset [6, 0].`
    [[nodiscard]] std::string rankText(std::int64_t rank) const;
    /// `8 blocks, each on 2 ranks.`, and what is uneven or partial.
    [[nodiscard]] std::string summary() const;

    bool operator==(const Holdings&) const = default;

private:
    [[nodiscard]] std::string indicesText(std::int64_t rank, int dim) const;

    dtensor::Shape m_shape;
    std::vector<MeshDimension> m_dimensions;
    dtensor::Mesh m_mesh;
    dtensor::Placements m_placements;
    /// The mesh dimensions that count rows, columns and holders, the slowest first.
    std::array<std::vector<std::size_t>, 3> m_digits;
};

} // namespace fxlens
