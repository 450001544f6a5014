#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace fxlens::sharding {

/// Numbered items that globs find by any of their names. It remembers what each glob found.
///
/// Globs are those of the shell, except that `*` crosses dots and a leading `*.` may stand for nothing.
class NameIndex
{
public:
    /// A `loose` name was recovered from a mangled one, so it does not tell `.` from `_`, nor capitals.
    /// Add all before the first `find`.
    void add(std::uint32_t item, std::string_view name, bool loose);
    /// In rising order. Constant time for a plain name or a known glob. Among many globs, each costs only the names
    /// that share its rarest three characters.
    [[nodiscard]] std::vector<std::uint32_t> find(std::string_view glob);

private:
    using Items = std::unordered_map<std::string, std::vector<std::uint32_t>>;

    struct Names {
        using Entries = std::vector<const Items::value_type*>;

        Items items;
        std::size_t searches = 0;
        Entries all;
        std::unordered_map<std::string_view, Entries> byTrigram; ///< Made once there have been many searches.

        [[nodiscard]] const Entries& candidates(std::string_view glob);
    };

    static void collect(Names& names, const std::string& glob, std::vector<std::uint32_t>& found);

    Names m_exact;
    Names m_loose;
    Items m_found;
};

/// In lower case, with underscores for dots.
[[nodiscard]] std::string folded(std::string_view name);
/// A glob that matches this text alone.
[[nodiscard]] std::string literalGlob(std::string_view text);
/// `layers.*.mlp` for `layers.17.mlp`: what the same part of each layer has in common.
[[nodiscard]] std::string familyOf(std::string_view path);

} // namespace fxlens::sharding
