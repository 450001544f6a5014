#include "core/graph/Schema.h"

#include "core/base/Text.h"

#include <algorithm>
#include <map>
#include <mutex>

namespace fxlens {
namespace {

constexpr char Table[] =
#include "resources/rules/schemas.txt.inc"
    ;

/// `name:TYPE[MARKS][=DEFAULT]`
Parameter parseParameter(std::string_view word)
{
    const std::size_t colon = word.find(':');
    Parameter parameter{.name = word.substr(0, colon), .type = static_cast<Parameter::Type>(word[colon + 1])};
    word.remove_prefix(colon + 2);
    if (consume(word, "&")) {
        parameter.aliasSet = word.front();
        word.remove_prefix(1);
    }
    parameter.isWritten = consume(word, "!");
    parameter.isOut = consume(word, ">");
    parameter.isRequired = !consume(word, "=");
    parameter.byDefault = word;
    return parameter;
}

FunctionSchema parseSchema(std::string_view line)
{
    const auto words = split(line, ' ');
    const auto arrow = std::ranges::find(words, "->");
    FunctionSchema schema{.key = words.front()};
    schema.positionalCount = std::find(words.begin(), arrow, "*") - words.begin() - 1;
    for (auto word = words.begin() + 1; word != words.end(); ++word) {
        if (contains(*word, ":"))
            (word < arrow ? schema.parameters : schema.results).push_back(parseParameter(*word));
    }
    return schema;
}

} // namespace

std::span<const FunctionSchema> findSchemas(std::string_view key)
{
    static const auto lines = split({Table, sizeof Table - 2}, '\n');
    const std::string prefix = concat(key, std::ranges::count(key, '.') == 1 ? "." : " ");
    auto line = std::ranges::lower_bound(lines, std::string_view(prefix));
    if (contains(key, " ") || line == lines.end() || !line->starts_with(prefix))
        return {};

    static std::mutex mutex;
    static std::map<std::string, std::vector<FunctionSchema>> parsed;
    const std::scoped_lock lock(mutex);
    const auto [entry, isNew] = parsed.try_emplace(prefix);
    for (; isNew && line != lines.end() && line->starts_with(prefix); ++line)
        entry->second.push_back(parseSchema(*line));
    return entry->second;
}

} // namespace fxlens
