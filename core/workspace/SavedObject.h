#pragma once

#include "core/io/json/Fields.h"

#include <type_traits>

namespace fxlens {

/// Reads or writes one object of a workspace file, so that one function `describe(SavedObject&, T&)` does both for a
/// struct. An enumeration needs `wordsOf(T)`. A key is a path, with slashes. Reading throws Error.
class SavedObject
{
public:
    const nlohmann::json* in = nullptr;
    nlohmann::ordered_json* out = nullptr;

    /// Left out at its usual value, so that a file holds only what the user did.
    template <typename T>
    void operator()(std::string_view key, T& value, const T& usual = T())
    {
        if (in || value != usual)
            always(key, value);
    }

    template <typename T>
    void always(std::string_view key, T& value)
    {
        if (out)
            (*out)[nlohmann::ordered_json::json_pointer(concat("/", key))] = written(value);
        else if (const nlohmann::json* given = find(key))
            read(*given, afterLast(key, '/'), value);
    }

    template <typename T>
    void required(std::string_view key, T& value)
    {
        if (in && !find(key))
            throw Error(concat("\"", afterLast(key, '/'), "\" is missing"));
        always(key, value);
    }

    /// Null if it is not there, and when writing.
    [[nodiscard]] const nlohmann::json* find(std::string_view key) const
    {
        const nlohmann::json* object = in;
        for (std::size_t slash = 0; object && (slash = key.find('/')) != npos; key.remove_prefix(slash + 1))
            object = &fields::part(*object, key.substr(0, slash));
        return object ? fields::member(*object, key) : nullptr;
    }

private:
    template <typename T>
    static nlohmann::ordered_json written(T& value)
    {
        auto json = nlohmann::ordered_json::object();
        if constexpr ([[maybe_unused]] SavedObject inner{.out = &json}; requires { describe(inner, value); }) {
            describe(inner, value);
        } else if constexpr (requires { describe(inner, value[0]); }) {
            json = nlohmann::ordered_json::array();
            for (auto& item : value)
                json.push_back(written(item));
        } else if constexpr (requires { value.has_value(); }) {
            json = written(*value);
        } else if constexpr (std::is_enum_v<T>) {
            json = wordsOf(value)[static_cast<std::size_t>(value)];
        } else {
            json = value;
        }
        return json;
    }

    template <typename T>
    static void read(const nlohmann::json& json, std::string_view key, T& value)
    {
        if constexpr ([[maybe_unused]] SavedObject inner{.in = &json}; requires { describe(inner, value); }) {
            fields::expect(json.is_object(), key, "an object");
            describe(inner, value);
        } else if constexpr (requires { describe(inner, value[0]); }) {
            fields::expect(json.is_array(), key, "a list");
            for (const nlohmann::json& item : json) {
                const std::string name = concat(key, "[", std::to_string(value.size()), "]");
                read(item, name, value.emplace_back());
            }
        } else if constexpr (requires { value.has_value(); }) {
            read(json, key, value.emplace());
        } else if constexpr (std::is_enum_v<T>) {
            value = fields::word<T>(nlohmann::json(nlohmann::json::object_t{{std::string(key), json}}), key,
                                    wordsOf(value));
        } else if constexpr (requires { typename T::mapped_type; }) {
            fields::expect(json.is_object(), key, "an object");
            for (const auto& entry : json.items())
                read(entry.value(), entry.key(), value[entry.key()]);
        } else if constexpr (std::is_same_v<T, std::int64_t>) { // none may be negative
            value = static_cast<T>(fields::as<std::uint64_t>(json, key));
        } else {
            value = fields::as<T>(json, key);
        }
    }
};

} // namespace fxlens
