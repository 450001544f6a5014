#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fxlens {

/// A PEP 440 version, read and ordered as Python's `packaging` does it: 2.4.0a0 < 2.4 = 2.4.0 < 2.4.0+cpu < 2.10.
class Version
{
public:
    /// Nullopt unless the whole of `text`, blanks around it aside, is a version. Linear time.
    [[nodiscard]] static std::optional<Version> parse(std::string_view text);
    /// Throws Error instead, which calls the text `what`: `minimum torch version`.
    [[nodiscard]] static Version require(std::string_view text, std::string_view what);

    /// The normal spelling. It holds only lower-case ASCII letters, digits and `.!+`.
    [[nodiscard]] std::string text() const;
    /// The release alone, cut or filled up to `length` numbers: `2.4.1.post8+cpu` and 2 give `2.4`.
    [[nodiscard]] Version release(std::size_t length) const;
    /// The first two numbers, which a release shares with its patches.
    [[nodiscard]] Version series() const { return release(2); }
    /// How many numbers the release was written with.
    [[nodiscard]] std::size_t releaseLength() const { return m_release.size(); }
    [[nodiscard]] bool hasEpoch() const { return !m_epoch.digits.empty(); }

    [[nodiscard]] std::weak_ordering operator<=>(const Version& other) const;
    [[nodiscard]] bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }

private:
    class Parser;

    /// A whole number of any size, as in Python.
    struct Number {
        std::string digits; ///< Without leading zeros, so that zero has none.

        [[nodiscard]] std::string text() const { return digits.empty() ? "0" : digits; }
        [[nodiscard]] std::strong_ordering operator<=>(const Number& other) const;
        bool operator==(const Number&) const = default;
    };

    /// One part of what follows `+`. Words come before numbers.
    struct LocalPart {
        std::optional<Number> number;
        std::string word;
        std::strong_ordering operator<=>(const LocalPart&) const = default;
    };

    /// `Development` is for a version whose only suffix is `dev`, which comes before every alpha.
    enum class Stage : std::uint8_t { Development, Alpha, Beta, Candidate, Final };

    Version() = default;
    [[nodiscard]] Number releaseNumber(std::size_t index) const;

    Number m_epoch;
    std::vector<Number> m_release;
    Stage m_stage = Stage::Final;
    Number m_stageNumber;
    std::optional<Number> m_post;
    std::optional<Number> m_dev;
    std::vector<LocalPart> m_local;
};

} // namespace fxlens
