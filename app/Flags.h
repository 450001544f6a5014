#pragma once

#include "app/Commands.h"
#include "core/base/Error.h"
#include "core/base/Text.h"

#include <CLI/CLI.hpp>

// The sets of flags that several commands share.
namespace fxlens {

void addInputFlags(CLI::App& command, Options& options);
/// `flag` must outlive `command`.
void addFlag(CLI::App& command, const Flag& flag, GivenFlags& given);
void addSettingsFlags(CLI::App& command, Options& options);
/// Adds the values of the flags that take turns, once the command line is parsed.
void collectTurns(const CLI::App& command, GivenFlags& given);
void addViewFlags(CLI::App& command, Options& options);
void addAnnotationFlags(CLI::App& command, PictureFlags& picture);
void addLookFlags(CLI::App& command, Options& options);
void addPictureFlags(CLI::App& command, PictureFlags& picture);

/// The place of `word` among those that a flag takes. Throws Error if it has none.
[[nodiscard]] std::size_t chosenWord(const std::string& flag, const std::vector<std::string>& words,
                                     const std::string& word);

/// A flag that takes one of a few words.
template <typename T>
void addChoice(CLI::App& command, const std::string& flag, T& target,
               const std::vector<std::pair<std::string, T>>& choices, const std::string& help)
{
    std::vector<std::string> words;
    for (const auto& choice : choices)
        words.push_back(choice.first);
    const auto choose = [&target, choices, flag, words](const std::string& word) {
        target = choices[chosenWord(flag, words, word)].second;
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
