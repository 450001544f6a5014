#include "core/layout/view/SpatialIndex.h"

#include <bit>

namespace fxlens {
namespace {

/// Moves bit i of a 29-bit number to bit 2i.
std::uint64_t spreadBits(std::uint64_t bits)
{
    bits = (bits | bits << 16) & 0x0000FFFF0000FFFF;
    bits = (bits | bits << 8) & 0x00FF00FF00FF00FF;
    bits = (bits | bits << 4) & 0x0F0F0F0F0F0F0F0F;
    bits = (bits | bits << 2) & 0x3333333333333333;
    return (bits | bits << 1) & 0x5555555555555555;
}

/// By size first, so that a long edge does not swell a branch of small items, and then along a Z-order curve.
std::uint64_t sortKey(const Rect& bounds)
{
    const auto cell = [](double length) {
        return static_cast<std::uint64_t>(std::clamp(length / 16, 0.0, 0x1p29 - 1));
    };
    const std::uint64_t sizeClass = std::bit_width(cell(std::max(bounds.width(), bounds.height())) / 32) / 2;
    return sizeClass << 58 | spreadBits(cell(bounds.centre().y)) << 1 | spreadBits(cell(bounds.centre().x));
}

} // namespace

SpatialIndex::SpatialIndex(std::vector<Item> items)
{
    std::vector<std::pair<std::uint64_t, std::uint32_t>> order;
    order.reserve(items.size());
    for (std::uint32_t index = 0; index < items.size(); ++index)
        order.emplace_back(sortKey(items[index].bounds), index);
    std::sort(order.begin(), order.end());
    m_levels.emplace_back().reserve(items.size());
    for (const auto& entry : order)
        m_levels[0].push_back(items[entry.second]);

    while (m_levels.back().size() > Fanout) {
        std::vector<Item> branches;
        for (std::size_t at = 0; at < m_levels.back().size(); ++at) {
            const Item& item = m_levels.back()[at];
            if (at % Fanout == 0)
                branches.push_back(item);
            branches.back().bounds = united(branches.back().bounds, item.bounds);
        }
        m_levels.push_back(std::move(branches));
    }
}

} // namespace fxlens
