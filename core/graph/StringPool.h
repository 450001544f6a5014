#pragma once

#include "core/base/Id.h"

#include <string_view>

namespace fxlens {

using StringId = Id<struct StringTag>;

/// Stores each distinct string once. Views into the pool stay valid as it grows and when it is moved.
class StringPool
{
public:
    StringPool() = default;
    StringPool(StringPool&&) = default;
    StringPool& operator=(StringPool&&) = default;

    StringId intern(std::string_view text);
    /// The id of `text`, or an invalid id if it was never interned.
    [[nodiscard]] StringId find(std::string_view text) const;
    /// The invalid id gives the empty string.
    [[nodiscard]] std::string_view operator[](StringId id) const { return id.valid() ? m_strings[id] : ""; }
    [[nodiscard]] std::size_t size() const { return m_strings.size(); }

private:
    struct Slot {
        std::uint32_t hash = 0;
        StringId id;
    };

    [[nodiscard]] std::size_t slotFor(std::string_view text, std::uint32_t hash) const;
    std::string_view store(std::string_view text);
    void grow();

    Column<StringId, std::string_view> m_strings;
    std::vector<Slot> m_slots = std::vector<Slot>(64);
    std::vector<std::vector<char>> m_blocks;
};

} // namespace fxlens
