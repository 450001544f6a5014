#include "core/graph/StringPool.h"

#include <algorithm>
#include <utility>

namespace fxlens {
namespace {

std::uint32_t hashOf(std::string_view text)
{
    return static_cast<std::uint32_t>(std::hash<std::string_view>()(text));
}

} // namespace

std::size_t StringPool::slotFor(std::string_view text, std::uint32_t hash) const
{
    const std::size_t mask = m_slots.size() - 1;
    std::size_t at = hash & mask;
    while (m_slots[at].id.valid() && (m_slots[at].hash != hash || m_strings[m_slots[at].id] != text))
        at = (at + 1) & mask;
    return at;
}

StringId StringPool::find(std::string_view text) const
{
    return m_slots[slotFor(text, hashOf(text))].id;
}

StringId StringPool::intern(std::string_view text)
{
    const std::uint32_t hash = hashOf(text);
    Slot& slot = m_slots[slotFor(text, hash)];
    if (slot.id.valid())
        return slot.id;
    const StringId id = m_strings.add(store(text));
    slot = {hash, id};
    if (m_strings.size() * 2 > m_slots.size())
        grow();
    return id;
}

std::string_view StringPool::store(std::string_view text)
{
    if (m_blocks.empty() || m_blocks.back().capacity() - m_blocks.back().size() < text.size()) {
        // Blocks start small because a log may hold thousands of tiny graphs.
        const std::size_t capacity = std::size_t{256} << std::min<std::size_t>(m_blocks.size(), 10);
        m_blocks.emplace_back().reserve(std::max(capacity, text.size()));
    }
    std::vector<char>& block = m_blocks.back();
    block.insert(block.end(), text.begin(), text.end());
    return {block.data() + block.size() - text.size(), text.size()};
}

void StringPool::grow()
{
    for (const Slot& slot : std::exchange(m_slots, std::vector<Slot>(m_slots.size() * 2))) {
        if (slot.id.valid())
            m_slots[slotFor(m_strings[slot.id], slot.hash)] = slot;
    }
}

} // namespace fxlens
