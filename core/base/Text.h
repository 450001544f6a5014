#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fxlens {

constexpr std::size_t npos = std::string_view::npos;

[[nodiscard]] constexpr bool isDigit(char c)
{
    return c >= '0' && c <= '9';
}

[[nodiscard]] constexpr bool isBlank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

/// True for the bytes of a Python identifier. Every byte of a multi-byte character counts.
[[nodiscard]] constexpr bool isWordChar(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || isDigit(c) || c == '_' || (c & 0x80) != 0;
}

[[nodiscard]] constexpr bool contains(std::string_view text, std::string_view part)
{
    return text.find(part) != std::string_view::npos;
}

/// Drops `prefix` from the front of `text` if it is there, and says whether it was.
constexpr bool consume(std::string_view& text, std::string_view prefix)
{
    if (!text.starts_with(prefix))
        return false;
    text.remove_prefix(prefix.size());
    return true;
}

[[nodiscard]] std::string concat(std::initializer_list<std::string_view> parts);

/// Joins pieces of text without temporaries.
template <typename... Parts>
[[nodiscard]] std::string concat(const Parts&... parts)
{
    return concat({std::string_view(parts)...});
}

[[nodiscard]] std::string_view trimmed(std::string_view text);
/// What follows the last `separator`, or all of the text if there is none.
[[nodiscard]] std::string_view afterLast(std::string_view text, char separator);
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);
[[nodiscard]] std::string join(const std::vector<std::string>& parts, std::string_view separator);
/// The whole of `text` as a decimal integer, or nullopt.
[[nodiscard]] std::optional<std::int64_t> toInteger(std::string_view text);

/// `9,412`
[[nodiscard]] std::string withCommas(std::uint64_t number);
/// `1 node`, `9,412 nodes`
[[nodiscard]] std::string counted(std::uint64_t number, std::string_view noun);
/// `512 B`, `2.1 GiB`
[[nodiscard]] std::string formatBytes(double bytes);
/// At most `limit` characters, ending in an ellipsis if any were dropped.
[[nodiscard]] std::string elided(std::string_view text, std::size_t limit);
/// The number of characters in UTF-8 text.
[[nodiscard]] std::size_t characterCount(std::string_view text);
/// Spells out control characters, so that text from a file cannot steer a terminal or break a line.
[[nodiscard]] std::string printable(std::string_view text);
/// `FILE:LINE: message`, without an empty file or a line of 0.
[[nodiscard]] std::string located(std::string_view file, std::size_t line, std::string_view message);

} // namespace fxlens
