#include "ui/page/Pool.h"

#include <nlohmann/json.hpp>

namespace fxlens::page {

std::string Pool::written(Json value) const
{
    for (std::vector<Json*> pending{&value}; !pending.empty();) {
        Json& each = *pending.back();
        pending.pop_back();
        if (each.is_string()) {
            each = redacted(each.get_ref<const std::string&>());
        } else if (each.is_structured()) {
            for (Json& inner : each)
                pending.push_back(&inner);
        }
    }
    std::string text;
    for (const char c : value.dump()) { // `</script` and `<!--` mean something even within a script
        if (c == '<')
            text += "\\u003c";
        else
            text += c;
    }
    return text;
}

std::size_t Pool::add(Json value)
{
    return addWritten(written(std::move(value)));
}

std::size_t Pool::addText(const std::string& text)
{
    const auto [entry, isNew] = m_texts.try_emplace(text);
    if (isNew)
        entry->second = add(text);
    return entry->second;
}

std::size_t Pool::addWritten(std::string json)
{
    const auto [entry, isNew] = m_numbers.try_emplace(std::move(json), m_numbers.size());
    if (isNew)
        m_list.append(m_list.empty() ? "" : ",").append(entry->first);
    return entry->second;
}

} // namespace fxlens::page
