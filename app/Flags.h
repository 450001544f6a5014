#pragma once

#include "app/Commands.h"
#include "core/base/Error.h"
#include "core/base/Text.h"

#include <CLI/CLI.hpp>

// The sets of flags that several commands share.
namespace fxlens {

void addInputFlags(CLI::App& command, Options& options);
void addSettingsFlags(CLI::App& command, Options& options);
void collectAllowlistEdits(const CLI::App& command, Options& options);
void addViewFlags(CLI::App& command, Options& options);
void addAnnotationFlags(CLI::App& command, PictureFlags& picture);
void addLookFlags(CLI::App& command, Options& options);
void addPictureFlags(CLI::App& command, PictureFlags& picture);

/// A flag that takes one of a few words.
template <typename T>
void addChoice(CLI::App& command, const std::string& flag, T& target,
               const std::vector<std::pair<std::string, T>>& choices, const std::string& help)
{
    std::vector<std::string> words;
    for (const auto& choice : choices)
        words.push_back(choice.first);
    const auto choose = [&target, choices, flag, words](const std::string& word) {
        const auto found = std::find(words.begin(), words.end(), word);
        if (found == words.end())
            throw Error(concat(flag, " must be one of ", join(words, ", "), ", not '", word, "'"));
        target = choices[static_cast<std::size_t>(found - words.begin())].second;
    };
    command.add_option_function<std::string>(flag, choose, help)->type_name(join(words, "|"));
}

template <typename Set>
CLI::Option* addText(CLI::App& command, const std::string& flag, const std::string& typeName, const Set& set,
                     const std::string& help)
{
    return command.add_option_function<std::string>(flag, set, help)->type_name(typeName);
}

} // namespace fxlens
