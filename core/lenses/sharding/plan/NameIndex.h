#pragma once

#include <cstdint>
#include <string>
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
    void add(std::uint32_t item, std::string_view name, bool loose);
    /// In rising order. Constant time for a plain name or a known glob, and otherwise linear in the names.
    [[nodiscard]] std::vector<std::uint32_t> find(std::string_view glob);

private:
    using Items = std::unordered_map<std::string, std::vector<std::uint32_t>>;

    static void collect(const Items& names, const std::string& glob, std::vector<std::uint32_t>& found);

    Items m_exact;
    Items m_loose;
    Items m_found;
};

/// In lower case, with underscores for dots.
[[nodiscard]] std::string folded(std::string_view name);
/// A glob that matches this text alone.
[[nodiscard]] std::string literalGlob(std::string_view text);
/// `layers.*.mlp` for `layers.17.mlp`: what the same part of each layer has in common.
[[nodiscard]] std::string familyOf(std::string_view path);

} // namespace fxlens::sharding
