#include "core/io/fx/Annotation.h"

#include "core/graph/Limits.h"
#include "core/graph/Placement.h"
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
    for (std::optional<Extents>* extents : {&value.shape, &value.stride}) { // a shortened list hides its length too
        if (*extents && std::ranges::count(**extents, Extent("...")) + std::ranges::count(**extents, Extent("…")) > 0)
            extents->reset();
    }
    return value;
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
        value->placements = dtensor::splitPlacements(inside.substr(comma));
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
