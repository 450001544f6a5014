#pragma once

#include "core/base/Error.h"
#include "core/base/Text.h"

#include <nlohmann/json.hpp>

/// Checked access to the members of a workspace file's objects.
namespace fxlens::reading {

using Parsed = nlohmann::json;

/// A member that must be there. Throws Error, naming it, if it is missing or of another type.
template <typename T>
T required(const Parsed& object, const char* key)
{
    const auto found = object.find(key);
    const bool notWhole = std::is_integral_v<T> && found != object.end() && found->is_number() &&
                          (found->is_number_float() || (*found < 0) || (*found > INT64_MAX));
    try {
        if (found != object.end() && !notWhole)
            return found->get<T>();
    } catch (const Parsed::type_error&) {
    }
    throw Error(concat("\"", key, found == object.end() ? "\" is missing" : "\" has a value of the wrong kind"));
}

template <typename T>
std::optional<T> optional(const Parsed& object, const char* key)
{
    return object.contains(key) && !object[key].is_null() ? std::optional(required<T>(object, key)) : std::nullopt;
}

inline std::string text(const Parsed& object, const char* key)
{
    return optional<std::string>(object, key).value_or("");
}

inline Parsed part(const Parsed& object, const char* key)
{
    return optional<Parsed::object_t>(object, key).value_or(Parsed::object_t());
}

inline Parsed::array_t list(const Parsed& object, const char* key)
{
    return optional<Parsed::array_t>(object, key).value_or(Parsed::array_t());
}

/// The first value if the member is not there.
template <typename Enum, std::size_t Count>
Enum word(const Parsed& object, const char* key, const std::array<std::string_view, Count>& words)
{
    const std::string given = optional<std::string>(object, key).value_or(std::string(words[0]));
    const auto found = std::find(words.begin(), words.end(), given);
    if (found == words.end())
        throw Error(
            concat("\"", key, "\" is '", given, "', but must be one of ", join({words.begin(), words.end()}, ", ")));
    return static_cast<Enum>(found - words.begin());
}

} // namespace fxlens::reading
