#include "core/lenses/sharding/Holdings.h"

#include "core/base/Text.h"
#include "core/torch/dtensor/plan/Plan.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace fxlens {
namespace {

constexpr std::size_t Holders = 2;

std::string sizesText(const dtensor::Shape& sizes)
{
    return extentsText({sizes.begin(), sizes.end()});
}

std::string rangeText(std::int64_t first, std::int64_t last)
{
    return first == last ? std::to_string(first) : concat(std::to_string(first), "–", std::to_string(last));
}

} // namespace

Holdings::Holdings(dtensor::Shape shape, std::vector<MeshDimension> mesh, dtensor::Placements placements)
    : m_shape(std::move(shape))
    , m_dimensions(std::move(mesh))
    , m_mesh(sharding::deviceMesh(m_dimensions))
    , m_placements(std::move(placements))
{
    // A strided shard cuts what the plain ones leave, so blocks come in the order of their offsets.
    std::map<int, std::vector<std::size_t>> cutters;
    for (std::size_t index = 0; index < m_placements.size(); ++index) {
        if (m_placements[index].isPlainShard())
            cutters[m_placements[index].dim].push_back(index);
        else if (!m_placements[index].isStrided())
            m_digits[Holders].push_back(index);
    }
    for (std::size_t index = m_placements.size(); index-- > 0;) {
        if (m_placements[index].isStrided())
            cutters[m_placements[index].dim].push_back(index);
    }
    std::size_t turn = 0;
    for (const auto& [dim, indices] : cutters) {
        std::vector<std::size_t>& digits = m_digits[turn++ % 2];
        digits.insert(digits.end(), indices.begin(), indices.end());
    }
}

std::int64_t Holdings::count(Axis axis) const
{
    std::int64_t product = 1;
    for (const std::size_t index : m_digits[axis])
        product *= m_mesh.sizes[index];
    return product;
}

std::int64_t Holdings::rankAt(Cell cell, std::int64_t holder) const
{
    dtensor::Shape coordinate(m_mesh.dimensions());
    std::array numbers{cell[Down], cell[Across], holder};
    for (std::size_t kind = 0; kind < numbers.size(); ++kind) {
        for (const std::size_t index : std::views::reverse(m_digits[kind])) {
            coordinate[index] = numbers[kind] % m_mesh.sizes[index];
            numbers[kind] /= m_mesh.sizes[index];
        }
    }
    std::int64_t rank = 0;
    for (std::size_t index = 0; index < coordinate.size(); ++index)
        rank = rank * m_mesh.sizes[index] + coordinate[index];
    return rank;
}

Holdings::Cell Holdings::cellOf(std::int64_t rank) const
{
    const dtensor::Shape coordinate = m_mesh.coordinate(rank);
    Cell cell{};
    for (const Axis axis : {Down, Across}) {
        for (const std::size_t index : m_digits[axis])
            cell[axis] = cell[axis] * m_mesh.sizes[index] + coordinate[index];
    }
    return cell;
}

double Holdings::fullness(Cell cell) const
{
    const dtensor::Shape own = shardOf(rankAt(cell)).shape;
    const dtensor::Shape largest = shardOf(0).shape;
    double share = 1;
    for (std::size_t dim = 0; dim < own.size(); ++dim)
        share *=
            own[dim] == 0 ? 0 : static_cast<double>(own[dim]) / static_cast<double>(std::max(largest[dim], own[dim]));
    return share;
}

std::vector<std::int64_t> Holdings::shown(Axis axis, std::int64_t room, std::int64_t wanted) const
{
    const std::int64_t last = count(axis) - 1;
    std::int64_t firstShort = last;
    for (std::int64_t low = 0; low < firstShort;) {
        Cell cell{};
        cell[axis] = (low + firstShort) / 2;
        if (fullness(cell) < 1)
            firstShort = cell[axis];
        else
            low = cell[axis] + 1;
    }
    std::set<std::int64_t> chosen{0, wanted, last};
    if (room > 4)
        chosen.insert(firstShort);
    for (std::int64_t index = 0; index < (last < room ? last : room / 2); ++index)
        chosen.insert(index);
    std::vector<std::int64_t> indices;
    for (const std::int64_t index : chosen) {
        if (!indices.empty() && index > indices.back() + 1)
            indices.push_back(Gap);
        indices.push_back(index);
    }
    return indices;
}

std::string Holdings::ranksText(Cell cell, std::int64_t room) const
{
    const std::int64_t holders = holderCount();
    const std::int64_t first = rankAt(cell);
    const std::int64_t last = rankAt(cell, holders - 1);
    if (last - first + 1 == holders)
        return rangeText(first, last);
    std::vector<std::string> ranks;
    for (std::int64_t holder = 0; holder < (holders > room ? std::max<std::int64_t>(room - 1, 1) : holders); ++holder)
        ranks.push_back(std::to_string(rankAt(cell, holder)));
    return join(ranks, ", ") + (holders > room ? " … " + std::to_string(last) : "");
}

std::string Holdings::indicesText(std::int64_t rank, int dim) const
{
    constexpr std::size_t MostRanges = 3;
    std::vector<std::string> parts;
    for (const auto [begin, end] : dtensor::localRanges(m_shape, m_mesh, m_placements, rank, dim, MostRanges + 1))
        parts.push_back(parts.size() < MostRanges ? rangeText(begin, end - 1) : "…");
    return join(parts, " + ");
}

std::string Holdings::blockText(Cell cell) const
{
    if (fullness(cell) == 0)
        return "empty";
    std::vector<std::string> parts;
    std::vector<int> cut;
    for (int dim = 0; dim < std::ssize(m_shape); ++dim) {
        if (dtensor::isDimSharded(m_placements, dim))
            cut.push_back(dim);
        parts.push_back(!cut.empty() && cut.back() == dim ? indicesText(rankAt(cell), dim) : ":");
    }
    if (cut.empty())
        return "all of it";
    if (cut.size() == 1 && m_shape.size() == 2)
        return (cut[0] == 0 ? "rows " : "columns ") + parts[static_cast<std::size_t>(cut[0])];
    return concat("[", join(parts, ", "), "]");
}

std::string Holdings::rankText(std::int64_t rank) const
{
    const dtensor::LocalShard shard = shardOf(rank);
    std::vector<std::string> place;
    for (const std::int64_t index : m_mesh.coordinate(rank))
        place.push_back(concat(sharding::dimensionName(m_dimensions, place.size()), ": ", std::to_string(index)));
    return concat("Rank ", std::to_string(rank), place.size() > 1 ? concat(" (", join(place, ", "), ")") : "",
                  " holds ", sizesText(shard.shape), " at offset ", sizesText(shard.offset), ".");
}

std::string Holdings::summary() const
{
    const auto blocks = static_cast<std::uint64_t>(count(Down) * count(Across));
    std::string text = concat(counted(blocks, "block"), blocks > 1 ? ", each on " : " on ",
                              counted(static_cast<std::uint64_t>(holderCount()), "rank"),
                              dtensor::isEvenlySharded(m_shape, m_mesh, m_placements) ? "." : ", of uneven sizes.");
    for (std::size_t index = 0; index < m_placements.size(); ++index) {
        if (m_placements[index].isPartial())
            text += concat(" Along ", sharding::dimensionName(m_dimensions, index), ", each rank has only a term of ",
                           m_placements[index].text(), ".");
    }
    return text;
}

} // namespace fxlens
