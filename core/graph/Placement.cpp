#include "core/graph/Placement.h"

#include "core/base/Text.h"
#include "core/graph/Limits.h"

#include <algorithm>
#include <array>

namespace fxlens::dtensor {
namespace {

/// In the order of Reduction.
constexpr std::array<std::string_view, 5> ReductionNames{"sum", "avg", "max", "min", "product"};

/// The number in `3` or `dim=3`, if it is no further from 0 than `limit`.
std::optional<std::int64_t> numberIn(std::string_view text, std::int64_t limit)
{
    const auto number = toInteger(trimmed(afterLast(text, '=')));
    return number && *number >= -limit && *number <= limit ? number : std::nullopt;
}

std::optional<Placement> parsePartial(std::string_view reduction)
{
    const auto* found = std::ranges::find(ReductionNames, reduction.empty() ? "sum" : reduction);
    if (found == ReductionNames.end())
        return std::nullopt;
    return Placement::partial(static_cast<Reduction>(found - ReductionNames.begin()));
}

} // namespace

std::string Placement::text() const
{
    if (isPlainShard())
        return concat("S(", std::to_string(dim), ")");
    if (isStrided())
        return concat("_S(", std::to_string(dim), ", ", std::to_string(splitFactor), ")");
    return isPartial() ? concat("P(", ReductionNames[static_cast<std::size_t>(reduction)], ")") : "R";
}

std::optional<Placement> parsePlacement(std::string_view text)
{
    std::string_view head = trimmed(text);
    std::string_view inside;
    if (const std::size_t open = head.find('('); open != std::string_view::npos && head.ends_with(')')) {
        inside = trimmed(head.substr(open + 1, head.size() - open - 2));
        head = trimmed(head.substr(0, open));
    } else if (head.starts_with('S')) {
        inside = head.substr(1);
        head = "S";
    }

    if (head == "R" || head == "Replicate")
        return inside.empty() ? std::optional(Placement::replicate()) : std::nullopt;
    if (head == "P" || head == "Partial")
        return parsePartial(inside);

    const auto parts = split(inside, ',');
    const auto dim = parts.empty() ? std::nullopt : numberIn(parts[0], INT16_MAX);
    if (dim && parts.size() == 1 && (head == "S" || head == "Shard"))
        return Placement::shard(static_cast<int>(*dim));
    if (dim && parts.size() == 2 && (head == "_S" || head == "_StridedShard")) {
        if (const auto factor = numberIn(parts[1], INT32_MAX); factor && *factor > 0)
            return Placement::strided(static_cast<int>(*dim), *factor);
    }
    return std::nullopt;
}

std::optional<Placement> outlineOfPlacement(std::string_view text)
{
    if (contains(text, "P"))
        return Placement::partial();
    if (const std::size_t comma = text.find(','); comma != text.npos)
        return parsePlacement(concat(text.substr(0, comma), ", 1)"));
    return parsePlacement(text.substr(0, text.find('[')));
}

std::vector<std::string> splitPlacements(std::string_view text)
{
    std::vector<std::string> placements;
    bool isMeshOrder = true;
    while (!text.empty()) {
        std::size_t length = 1;
        if (text[0] == '[') {
            length = std::min(text.find(']'), text.size() - 1) + 1;
            if (!placements.empty()) {
                const auto isAlike = [&](const std::string& other) { return other.starts_with(placements.back()); };
                const auto place = std::count_if(placements.begin(), placements.end() - 1, isAlike);
                isMeshOrder &= text.substr(0, length) == '[' + std::to_string(place) + ']';
                placements.back() += text.substr(0, length);
            }
        } else if (text[0] == 'R' || (text[0] == 'P' && !text.starts_with("P("))) {
            placements.emplace_back(text[0] == 'R' ? "R" : "P(sum)");
        } else if (text[0] != ',' && text[0] != ' ') {
            length = 0;
            for (int depth = 0; length < text.size();) {
                const char letter = text[length++];
                depth += letter == '(' ? 1 : 0;
                if (letter == ')' && depth > 0 && --depth == 0)
                    break;
            }
            placements.emplace_back(text.substr(0, length));
        }
        text.remove_prefix(length);
        limits::require(placements.size(), limits::Dimensions, "placements on one value");
    }
    for (std::string& placement : placements) {
        if (isMeshOrder && placement.ends_with(']'))
            placement.erase(std::min(placement.rfind('['), placement.size()));
    }
    return placements;
}

std::optional<Placements> parsePlacements(std::span<const std::string> texts)
{
    Placements placements;
    for (const std::string& text : texts) {
        const auto placement = parsePlacement(text);
        if (!placement)
            return std::nullopt;
        placements.push_back(*placement);
    }
    return placements;
}

std::optional<Placements> parseOrderedPlacements(std::span<const std::string> texts, Sizes mesh)
{
    Placements placements;
    std::vector<std::optional<std::int64_t>> places;
    for (const std::string_view text : texts) {
        const std::size_t open = text.ends_with(']') ? text.find('[') : text.npos;
        const auto placement = parsePlacement(text.substr(0, open));
        places.push_back(open == text.npos ? std::nullopt : toInteger(text.substr(open + 1, text.size() - open - 2)));
        if (!placement ||
            (open != text.npos && (!places.back() || !placement->isPlainShard() || texts.size() != mesh.size())))
            return std::nullopt;
        placements.push_back(*placement);
    }
    for (std::size_t index = 0; index < placements.size(); ++index) {
        std::int64_t factor = 1;
        for (std::size_t later = index + 1; later < placements.size(); ++later) {
            if (places[later] && places[later] < places[index] && placements[later].shards(placements[index].dim))
                factor *= mesh[later];
        }
        if (factor > 1)
            placements[index] = Placement::strided(placements[index].dim, factor);
    }
    return placements;
}

std::vector<std::string> placementTexts(PlacementSpan placements)
{
    std::vector<std::string> texts;
    for (const Placement& placement : placements)
        texts.push_back(placement.text());
    return texts;
}

std::optional<Placements> normalized(PlacementSpan placements, std::size_t dimensions)
{
    Placements result(placements.begin(), placements.end());
    const int count = static_cast<int>(dimensions);
    for (Placement& placement : result) {
        if (placement.isSharded() && (placement.dim < -count || placement.dim >= count))
            return std::nullopt;
        if (placement.dim < 0)
            placement.dim += count;
    }
    return result;
}

} // namespace fxlens::dtensor
