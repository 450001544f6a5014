#include "core/io/fx/Annotation.h"

#include "core/graph/Limits.h"
#include "core/io/text/Brackets.h"

#include <algorithm>

namespace fxlens {
namespace {

std::optional<Extents> takeExtents(std::string_view& text)
{
    if (!text.starts_with('['))
        return std::nullopt;
    const std::size_t length = findOutsideBrackets(text.substr(1), ']');
    if (length + 1 == text.size())
        return std::nullopt;
    Extents extents = parseExtents(text.substr(1, length));
    text.remove_prefix(length + 2);
    return extents;
}

std::optional<Value> parseTensor(std::string_view text)
{
    const std::size_t bracket = text.find('[');
    std::string_view type = text.substr(0, bracket);
    if (type.ends_with('>') && consume(type, "Tensor<")) // the first spelling, `Tensor<f32>[6, 2]`
        type.remove_suffix(1);
    const Dtype* dtype = findDtype(type);
    if (bracket == std::string_view::npos || !dtype)
        return std::nullopt;
    text.remove_prefix(bracket);
    Value value{.dtype = std::string(dtype->name), .shape = takeExtents(text)};
    value.stride = takeExtents(text);
    value.device = trimmed(text);
    if (!value.shape || text.starts_with('['))
        return std::nullopt;
    return value;
}

/// Placements run together, `_S(0, 4)S(0)R`. A shard may be followed by its place in the shard order, `S(0)[1]`. The
/// places are kept unless they are those of the mesh's own order.
std::vector<std::string> parsePlacements(std::string_view text)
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
            const std::size_t open = std::min(text.find('('), text.size() - 1);
            length = std::min(open + 2 + findOutsideBrackets(text.substr(open + 1), ')'), text.size());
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

} // namespace

Extents parseExtents(std::string_view text)
{
    Extents extents;
    while (!trimmed(text).empty()) {
        extents.push_back(extentFrom(takeItem(text)));
        limits::require(extents.size(), limits::Dimensions, "sizes in one shape");
    }
    return extents;
}

std::optional<Value> parseAnnotation(std::string_view text)
{
    const std::size_t open = text.find_first_of("([");
    if (open == std::string_view::npos)
        return std::nullopt;
    if (text[open] == '[' || !text.ends_with(')'))
        return parseTensor(text);

    const std::string_view wrapper = text.substr(0, open);
    const std::string_view inside = text.substr(open + 1, text.size() - open - 2);
    if (wrapper == "Sym")
        return Value{.sym = std::string(inside)};
    const std::size_t comma = findOutsideBrackets(inside, ',');
    std::optional<Value> value = parseTensor(inside.substr(0, comma));
    if (value && wrapper == "DTensor")
        value->placements = parsePlacements(inside.substr(comma));
    // These classes hold just the tensor that they show.
    if (value && value->placements.empty() && wrapper != "Parameter" && wrapper != "Buffer" &&
        wrapper != "FunctionalTensor" && wrapper != "AsyncCollectiveTensor")
        value->layout = wrapper;
    return value;
}

std::optional<Frame> parseSourceComment(std::string_view comment)
{
    constexpr std::string_view FileMark = "File: ";
    constexpr std::string_view CodeMark = ", code:";
    const std::size_t file = comment.find(FileMark);
    if (file == std::string_view::npos)
        return std::nullopt;
    comment.remove_prefix(file + FileMark.size());

    Frame frame;
    const std::size_t code = comment.find(CodeMark);
    if (code != std::string_view::npos)
        frame.code = trimmed(comment.substr(code + CodeMark.size()));
    std::string_view place = trimmed(comment.substr(0, code));
    if (const std::size_t in = place.rfind(" in "); in != std::string_view::npos && in > place.rfind(':')) {
        frame.function = place.substr(in + 4);
        place = place.substr(0, in);
    }
    const auto line = toInteger(afterLast(place, ':'));
    frame.line = line.value_or(0);
    frame.file = line ? place.substr(0, place.rfind(':')) : place;
    return frame;
}

ValueId AnnotationCache::valueOf(std::string_view text, GraphBuilder& builder)
{
    const auto [entry, isNew] = m_values.try_emplace(text);
    if (isNew) {
        if (std::optional<Value> value = parseAnnotation(text))
            entry->second = builder.intern(std::move(*value));
    }
    return entry->second;
}

} // namespace fxlens
