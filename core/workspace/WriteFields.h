#pragma once

#include "core/lenses/report/OrNull.h"
#include "core/lenses/report/Report.h"

/// What the writers of a workspace file's parts share.
namespace fxlens::writing {

using fxlens::orNull;

/// Empty for the first value, which is the default.
template <typename Enum, std::size_t Count>
std::string_view wordUnlessFirst(Enum value, const std::array<std::string_view, Count>& words)
{
    return value == Enum() ? "" : words[static_cast<std::size_t>(value)];
}

/// Without the members that are null or empty, so that a file holds only what the user did.
inline Json tidied(const Json& object)
{
    Json kept = Json::object();
    for (const auto& entry : object.items()) {
        const Json& value = entry.value();
        if (!(value.is_string() ? value.get_ref<const std::string&>().empty() : value.empty()))
            kept[entry.key()] = entry.value();
    }
    return kept;
}

} // namespace fxlens::writing
