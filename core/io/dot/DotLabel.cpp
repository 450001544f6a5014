#include "core/io/dot/DotLabel.h"

#include "core/base/Text.h"
#include "core/io/fx/Annotation.h"

namespace fxlens {
namespace {

/// Takes a field up to the next bar, with DOT's line breaks as spaces and other escapes as their characters.
std::string takeField(std::string_view& label, bool toEnd)
{
    std::string field;
    for (; !label.empty() && (toEnd || label[0] != '|'); label.remove_prefix(1)) {
        const bool escaped = label.size() > 1 && consume(label, "\\");
        if (!escaped || !contains("nlr", label.substr(0, 1)))
            field += label[0];
        else if (label[0] == 'n')
            field += ' ';
    }
    consume(label, "|");
    return std::string(trimmed(field));
}

/// `(2, 32)`. Inductor puts its loop ranges here, `((256,), ())`, which are no shape.
std::optional<Extents> parseTuple(std::string_view text)
{
    if (!consume(text, "(") || !text.ends_with(')') || text.starts_with('('))
        return std::nullopt;
    return parseExtents(text.substr(0, text.size() - 1));
}

/// `models.py:15 return f(x)`
Frame parseFile(std::string_view text)
{
    const std::string_view place = text.substr(0, text.find(' '));
    return {.file = std::string(place.substr(0, place.rfind(':'))),
            .line = toInteger(afterLast(place, ':')).value_or(0),
            .code = std::string(trimmed(text.substr(place.size())))};
}

void readOpCode(std::string_view text, DrawerLabel& result)
{
    if (!consume(text, "get_parameter") && !consume(text, "get_buffer") && !consume(text, "buffer")) {
        result.op = opFromName(text.substr(0, text.find(' '))).value_or(Op::CallFunction);
        return;
    }
    result.op = Op::GetAttr;
    consume(text, "torch.");
    result.value = parseAnnotation(text).value_or(Value());
}

} // namespace

std::optional<DrawerLabel> parseDrawerLabel(std::string_view label)
{
    if (!consume(label, "{") || !label.ends_with('}') || !contains(label, "|op_code="))
        return std::nullopt;
    label.remove_suffix(1);

    DrawerLabel result;
    std::size_t tensors = 0;
    while (!label.empty()) {
        const std::string field = takeField(label, label.starts_with("file=")); // its code may hold bars
        std::string_view text = field;
        if (consume(text, "op_code="))
            readOpCode(text, result);
        else if (consume(text, "target="))
            result.target = text;
        else if (consume(text, "args="))
            result.args = text;
        else if (consume(text, "kwargs="))
            result.kwargs = text;
        else if (consume(text, "file="))
            result.source = parseFile(text);
        else if (consume(text, "dtype=") && ++tensors == 1 && consume(text, "torch."))
            result.value.dtype = text;
        else if (tensors == 1 && consume(text, "shape="))
            result.value.shape = parseTuple(text);
        else if (tensors == 1 && consume(text, "stride="))
            result.value.stride = parseTuple(text);
    }
    return result;
}

std::string labelWords(std::string_view label, bool isRecord, bool isHtml)
{
    constexpr std::pair<std::string_view, char> Entities[] = {
        {"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&nbsp;", ' '}};
    std::string words;
    while (!label.empty()) {
        char next = label[0];
        std::size_t length = 1;
        if (next == '\\' && label.size() > 1 && !isHtml) {
            next = contains("nlr", label.substr(1, 1)) ? ' ' : label[1];
            length = 2;
        } else if (next == '<' && (isRecord || isHtml)) {
            next = ' ';
            length = std::min(label.find('>'), label.size() - 1) + 1;
        } else if (isRecord && contains("{|}", label.substr(0, 1))) {
            next = ' ';
        }
        for (const auto& [entity, character] : Entities) {
            if (label.starts_with(entity))
                std::tie(next, length) = std::pair(character, entity.size());
        }
        if (!isBlank(next) || (!words.empty() && words.back() != ' '))
            words += isBlank(next) ? ' ' : next;
        label.remove_prefix(length);
    }
    return std::string(trimmed(words));
}

} // namespace fxlens
