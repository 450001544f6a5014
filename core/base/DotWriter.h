#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fxlens {

/// Text as a quoted DOT string that Graphviz shows as it is. Line breaks stay line breaks.
[[nodiscard]] std::string dotQuoted(std::string_view text);

/// Undoes `dotQuoted` on what cgraph read from it.
[[nodiscard]] std::string dotUnquoted(std::string_view value);

/// Writes one graph in the DOT language. Names and values stand as they are given, so text needs `dotQuoted`.
class DotWriter
{
public:
    /// One with an empty value is left out.
    using Attributes = std::vector<std::pair<std::string_view, std::string>>;

    DotWriter(bool directed, std::string_view name);

    /// With `graph`, `node` or `edge` for a name, it sets defaults.
    void node(std::string_view name, const Attributes& attributes);
    void edge(std::string_view from, std::string_view to, const Attributes& attributes = {});
    void openCluster(std::string_view name, const Attributes& attributes);
    /// Puts a node that was written before into the open cluster.
    void member(std::string_view name);
    /// Closes clusters until `depth` are open.
    void closeClusters(std::size_t depth);
    /// The text, with everything closed.
    [[nodiscard]] std::string finish();

private:
    std::string m_text;
    std::string_view m_arrow;
    std::size_t m_depth = 0;
};

} // namespace fxlens
