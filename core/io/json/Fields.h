#pragma once

#include "core/base/Error.h"
#include "core/base/Text.h"

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

/// Checked access to the members of parsed JSON, ordered or not. A member that is null is not there, and a value that
/// is no object has no members. Each function throws Error, naming the key, if the member is of another type.
namespace fxlens::fields {

inline void expect(bool holds, std::string_view key, std::string_view kind)
{
    if (!holds)
        throw Error(concat("\"", key, "\" must be ", kind));
}

/// Null if it is not there. An ordered object can hold a key twice, which is an error, and is searched in linear time.
template <typename Tree>
const Tree* member(const Tree& object, std::string_view key)
{
    const Tree* found = nullptr;
    if constexpr (std::is_same_v<Tree, nlohmann::json>) {
        const auto at = object.find(key);
        found = at == object.end() ? nullptr : &*at;
    } else if (object.is_object()) {
        for (const auto& [name, value] : object.template get_ref<const typename Tree::object_t&>()) {
            if (name == key && std::exchange(found, &value))
                throw Error(concat("\"", key, "\" is given twice"));
        }
    }
    return found && !found->is_null() ? found : nullptr;
}

/// T is bool, a number, a string, or a vector of such or a map from strings to such.
/// Only a signed T takes a negative integer, and no T takes one above INT64_MAX.
template <typename T, typename Tree>
T as(const Tree& value, std::string_view key)
{
    T result{};
    if constexpr (std::is_same_v<T, bool>) {
        expect(value.is_boolean(), key, "true or false");
        value.get_to(result);
    } else if constexpr (std::is_integral_v<T>) {
        expect(value.is_number_integer(), key, std::is_signed_v<T> ? "an integer" : "a whole number");
        const auto number = value.template get<std::int64_t>();
        expect(std::is_signed_v<T> || value.is_number_unsigned() || number >= 0, key, "a whole number");
        if ((value.is_number_unsigned() && number < 0) || !std::in_range<T>(number))
            throw Error(concat("a number in \"", key, "\" is too large"));
        result = static_cast<T>(number);
    } else if constexpr (std::is_floating_point_v<T>) {
        expect(value.is_number(), key, "a number");
        value.get_to(result);
    } else if constexpr (std::is_same_v<T, std::string>) {
        expect(value.is_string(), key, "a string");
        value.get_to(result);
    } else if constexpr (requires { typename T::mapped_type; }) {
        expect(value.is_object(), key, "an object");
        for (const auto& entry : value.items())
            result[entry.key()] = as<typename T::mapped_type>(entry.value(), entry.key());
    } else {
        expect(value.is_array(), key, "a list");
        for (const Tree& item : value)
            result.push_back(as<typename T::value_type>(item, concat(key, "[", std::to_string(result.size()), "]")));
    }
    return result;
}

template <typename T, typename Tree>
std::optional<T> optional(const Tree& object, std::string_view key)
{
    const Tree* value = member(object, key);
    return value ? std::optional(as<T>(*value, key)) : std::nullopt;
}

template <typename T, typename Tree>
T required(const Tree& object, std::string_view key)
{
    if (const Tree* value = member(object, key))
        return as<T>(*value, key);
    throw Error(concat("\"", key, "\" is missing"));
}

/// Empty if it is not there.
template <typename Tree>
std::string text(const Tree& object, std::string_view key)
{
    const Tree* value = member(object, key);
    return value ? as<std::string>(*value, key) : std::string();
}

/// An object within `object`, or an empty one.
template <typename Tree>
const Tree& part(const Tree& object, std::string_view key)
{
    static const Tree none = Tree::object();
    const Tree* value = member(object, key);
    expect(!value || value->is_object(), key, "an object");
    return value ? *value : none;
}

/// An array within `object`, or an empty one.
template <typename Tree>
const Tree& list(const Tree& object, std::string_view key)
{
    static const Tree none = Tree::array();
    const Tree* value = member(object, key);
    expect(!value || value->is_array(), key, "a list");
    return value ? *value : none;
}

/// The value that `words` spells as the member does, or the first if it is not there.
template <typename Enum, typename Tree, typename Words>
Enum word(const Tree& object, std::string_view key, const Words& words)
{
    const std::string given = optional<std::string>(object, key).value_or(std::string(words[0]));
    const auto found = std::find(std::begin(words), std::end(words), given);
    if (found == std::end(words)) {
        throw Error(concat("\"", key, "\" is '", given, "', but must be one of ",
                           join({std::begin(words), std::end(words)}, ", ")));
    }
    return static_cast<Enum>(found - std::begin(words));
}

} // namespace fxlens::fields
