#include "core/base/Text.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace fxlens {
namespace {

bool startsCharacter(char c)
{
    return (static_cast<unsigned char>(c) & 0xC0) != 0x80;
}

} // namespace

std::string concat(std::initializer_list<std::string_view> parts)
{
    std::string result;
    for (const std::string_view part : parts)
        result += part;
    return result;
}

std::string_view trimmed(std::string_view text)
{
    while (!text.empty() && isBlank(text.front()))
        text.remove_prefix(1);
    while (!text.empty() && isBlank(text.back()))
        text.remove_suffix(1);
    return text;
}

std::string_view afterLast(std::string_view text, char separator)
{
    return text.substr(text.rfind(separator) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator)
{
    std::vector<std::string_view> parts;
    for (std::size_t start = 0; start <= text.size();) {
        const std::size_t end = std::min(text.find(separator, start), text.size());
        parts.push_back(text.substr(start, end - start));
        start = end + 1;
    }
    return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator)
{
    std::string result;
    for (const std::string& part : parts) {
        if (&part != parts.data())
            result += separator;
        result += part;
    }
    return result;
}

std::optional<std::int64_t> toInteger(std::string_view text)
{
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size())
        return std::nullopt;
    return value;
}

std::string withCommas(std::uint64_t number)
{
    std::string text = std::to_string(number);
    for (std::size_t at = text.size(); at > 3; at -= 3)
        text.insert(at - 3, ",");
    return text;
}

std::string counted(std::uint64_t number, std::string_view noun)
{
    return concat(withCommas(number), " ", noun, number == 1 ? "" : "s");
}

std::string formatBytes(double bytes)
{
    constexpr std::array units{" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    std::size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < units.size(); ++unit)
        bytes /= 1024;
    std::array<char, 320> buffer{};
    char* end = std::to_chars(buffer.begin(), buffer.end(), bytes, std::chars_format::fixed, bytes < 100 ? 1 : 0).ptr;
    std::string_view number(buffer.data(), end);
    if (number.ends_with(".0"))
        number.remove_suffix(2);
    return concat(number, units[unit]);
}

std::size_t characterCount(std::string_view text)
{
    return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), startsCharacter));
}

std::string elided(std::string_view text, std::size_t limit)
{
    std::size_t characters = 0;
    std::size_t cut = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (!startsCharacter(text[at]))
            continue;
        if (++characters > limit)
            return concat(text.substr(0, cut), "…");
        cut = at;
    }
    return std::string(text);
}

std::string printable(std::string_view text)
{
    constexpr std::string_view hex = "0123456789abcdef";
    std::string result;
    for (std::size_t at = 0; at < text.size(); ++at) {
        auto byte = static_cast<unsigned char>(text[at]);
        // U+0080 to U+009F are control characters too, and some terminals obey them.
        const bool upperControl =
            byte == 0xC2 && at + 1 < text.size() && (static_cast<unsigned char>(text[at + 1]) & 0xE0) == 0x80;
        if (upperControl)
            byte = static_cast<unsigned char>(text[++at]);
        if (upperControl || byte < 0x20 || byte == 0x7F)
            result.append("\\x").append(1, hex[byte / 16]).append(1, hex[byte % 16]);
        else
            result += text[at];
    }
    return result;
}

std::string located(std::string_view file, std::size_t line, std::string_view message)
{
    if (line == 0)
        return file.empty() ? std::string(message) : concat(file, ": ", message);
    return concat(file.empty() ? "line " : concat(file, ":"), std::to_string(line), ": ", message);
}

} // namespace fxlens
