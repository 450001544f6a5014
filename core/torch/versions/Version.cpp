#include "core/torch/versions/Version.h"

#include "core/base/Error.h"

#include <algorithm>
#include <tuple>

namespace fxlens {
namespace {

/// The ASCII characters that `\s` matches in Python.
constexpr std::string_view Blanks = " \t\n\v\f\r\x1c\x1d\x1e\x1f";

std::string trimmedLowerCase(std::string_view text)
{
    text.remove_prefix(std::min(text.find_first_not_of(Blanks), text.size()));
    std::string lower(text.substr(0, text.find_last_not_of(Blanks) + 1));
    for (char& c : lower)
        c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return lower;
}

} // namespace

/// Reads lower-case text from left to right. Each step takes nothing if its part is not there.
class Version::Parser
{
public:
    explicit Parser(std::string_view text)
        : m_rest(text)
    {
    }

    std::optional<Version> read()
    {
        consume(m_rest, "v");
        if (!readRelease())
            return std::nullopt;
        readSuffixes();
        if ((consume(m_rest, "+") && !readLocal()) || !m_rest.empty())
            return std::nullopt;
        return std::move(m_version);
    }

private:
    static Number numberOf(std::string_view digits)
    {
        return {std::string(digits.substr(std::min(digits.find_first_not_of('0'), digits.size())))};
    }

    std::string_view takeRun(std::string_view characters)
    {
        const std::string_view run = m_rest.substr(0, m_rest.find_first_not_of(characters));
        m_rest.remove_prefix(run.size());
        return run;
    }

    bool takeSeparator() { return consume(m_rest, ".") || consume(m_rest, "-") || consume(m_rest, "_"); }

    /// Digits that follow `prefix`.
    std::optional<Number> takeNumber(std::string_view prefix = {})
    {
        if (!m_rest.starts_with(prefix) || m_rest.size() == prefix.size() || !isDigit(m_rest[prefix.size()]))
            return std::nullopt;
        m_rest.remove_prefix(prefix.size());
        return numberOf(takeRun("0123456789"));
    }

    /// The first of `words` that fits and its number, which is zero if left out. Either may follow a separator.
    std::optional<Number> takeSuffix(std::initializer_list<std::string_view> words)
    {
        const std::string_view start = m_rest;
        takeSeparator();
        for (const std::string_view word : words) {
            if (consume(m_rest, word)) {
                takeSeparator();
                return takeNumber().value_or(Number());
            }
        }
        m_rest = start;
        return std::nullopt;
    }

    bool readRelease()
    {
        std::optional<Number> number = takeNumber();
        if (number && consume(m_rest, "!")) {
            m_version.m_epoch = *number;
            number = takeNumber();
        }
        for (; number; number = takeNumber("."))
            m_version.m_release.push_back(*number);
        return !m_version.m_release.empty();
    }

    bool readStage(Stage stage, std::initializer_list<std::string_view> words)
    {
        const std::optional<Number> number = takeSuffix(words);
        if (number) {
            m_version.m_stage = stage;
            m_version.m_stageNumber = *number;
        }
        return number.has_value();
    }

    void readSuffixes()
    {
        const bool staged = readStage(Stage::Alpha, {"alpha", "a"}) || readStage(Stage::Beta, {"beta", "b"}) ||
                            readStage(Stage::Candidate, {"preview", "pre", "c", "rc"});
        m_version.m_post = takeNumber("-");
        if (!m_version.m_post)
            m_version.m_post = takeSuffix({"post", "rev", "r"});
        m_version.m_dev = takeSuffix({"dev"});
        if (m_version.m_dev && !staged && !m_version.m_post)
            m_version.m_stage = Stage::Development;
    }

    bool readLocal()
    {
        do {
            const std::string_view part = takeRun("0123456789abcdefghijklmnopqrstuvwxyz");
            if (part.empty())
                return false;
            m_version.m_local.push_back(std::all_of(part.begin(), part.end(), isDigit)
                                            ? LocalPart{.number = numberOf(part)}
                                            : LocalPart{.word = std::string(part)});
        } while (takeSeparator());
        return true;
    }

    std::string_view m_rest;
    Version m_version;
};

std::strong_ordering Version::Number::operator<=>(const Number& other) const
{
    return digits.size() == other.digits.size() ? digits <=> other.digits : digits.size() <=> other.digits.size();
}

std::optional<Version> Version::parse(std::string_view text)
{
    return Parser(trimmedLowerCase(text)).read();
}

Version Version::require(std::string_view text, std::string_view what)
{
    if (std::optional<Version> version = parse(text))
        return std::move(*version);
    throw Error(concat("'", printable(elided(text, 60)), "' is not a valid ", what,
                       ": write numbers and dots, with a PEP 440 suffix such as rc1 or +cpu if needed"));
}

std::string Version::text() const
{
    std::string text = hasEpoch() ? m_epoch.text() + "!" : "";
    for (std::size_t index = 0; index < m_release.size(); ++index)
        text += concat(index == 0 ? "" : ".", m_release[index].text());
    if (m_stage != Stage::Development && m_stage != Stage::Final)
        text += concat(m_stage == Stage::Alpha ? "a" : m_stage == Stage::Beta ? "b" : "rc", m_stageNumber.text());
    if (m_post)
        text += ".post" + m_post->text();
    if (m_dev)
        text += ".dev" + m_dev->text();
    for (const LocalPart& part : m_local)
        text += concat(&part == m_local.data() ? "+" : ".", part.number ? part.number->text() : part.word);
    return text;
}

Version Version::release(std::size_t length) const
{
    Version version;
    version.m_epoch = m_epoch;
    version.m_release = m_release;
    version.m_release.resize(length);
    return version;
}

Version::Number Version::releaseNumber(std::size_t index) const
{
    return index < m_release.size() ? m_release[index] : Number();
}

std::weak_ordering Version::operator<=>(const Version& other) const
{
    if (m_epoch != other.m_epoch)
        return m_epoch <=> other.m_epoch;
    for (std::size_t index = 0; index < std::max(m_release.size(), other.m_release.size()); ++index) {
        if (const auto order = releaseNumber(index) <=> other.releaseNumber(index); std::is_neq(order))
            return order;
    }
    // An absent `post` or local part sorts first, as optional and vector have it, but an absent `dev` sorts last.
    const bool finished = !m_dev;
    const bool otherFinished = !other.m_dev;
    return std::tie(m_stage, m_stageNumber, m_post, finished, m_dev, m_local) <=>
           std::tie(other.m_stage, other.m_stageNumber, other.m_post, otherFinished, other.m_dev, other.m_local);
}

} // namespace fxlens
