#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace fxlens {

/// Describes a flag of the command line, which `app` then makes.
struct Flag {
    enum class Takes : std::uint8_t {
        Nothing,
        Text,
        Word,    ///< One of those that `value` lists, with `|` between them.
        Number,  ///< Above 0, and at most a million.
        Many,    ///< It can be repeated.
        Turns,   ///< Likewise, and its order among other such flags counts.
        File,    ///< One that is read, so no output may replace it.
        OwnFile, ///< Likewise, except by the same file with the other flags applied.
    };
    /// The sets of flags in the help, in their order. Only commands that draw take the last.
    enum class Among : std::uint8_t { Plans, Edits, Looks };

    std::string name;
    std::string value; ///< What the help calls it.
    std::string help;
    Takes takes = Takes::Text;
    Among among = Among::Edits;
    bool refusesEmpty = false;
    /// Throws Error for a text that is wrong whatever the files hold.
    void (*check)(const std::string& name, const std::string& text) = nullptr;
};

/// The values that a command line gives to such flags.
struct GivenFlags {
    struct Value {
        std::string name;
        std::string text;
        Flag::Takes takes = Flag::Takes::Text;
    };
    std::vector<Value> values;

    [[nodiscard]] std::vector<std::string> all(std::string_view name) const
    {
        std::vector<std::string> texts;
        for (const Value& value : values) {
            if (value.name == name)
                texts.push_back(value.text);
        }
        return texts;
    }
    [[nodiscard]] std::optional<std::string> find(std::string_view name) const
    {
        const std::vector<std::string> texts = all(name);
        return texts.empty() ? std::nullopt : std::optional(texts.back());
    }
};

} // namespace fxlens
