#include "core/base/DotWriter.h"

#include "core/base/Text.h"

namespace fxlens {

std::string dotQuoted(std::string_view text)
{
    // Graphviz 2.42 refuses a string of more than 16 KiB, but joins pieces at a plus sign.
    constexpr std::size_t PieceBytes = 8000;
    std::string quoted = "\"";
    std::size_t pieceStart = 0;
    for (const std::string_view line : split(text, '\n')) {
        if (line.data() != text.data())
            quoted += "\\n";
        for (const char c : printable(line)) {
            if (quoted.size() - pieceStart > PieceBytes && (c & 0xC0) != 0x80) {
                quoted += "\" + \"";
                pieceStart = quoted.size();
            }
            if (c == '"' || c == '\\')
                quoted += '\\';
            quoted += c;
            if (c == '&')
                quoted += "amp;";
        }
    }
    return quoted + '"';
}

std::string dotUnquoted(std::string_view value)
{
    std::string text;
    while (!value.empty()) {
        if (consume(value, "\\n")) {
            text += '\n';
        } else if (consume(value, "&amp;")) {
            text += '&';
        } else {
            text += value[0];
            value.remove_prefix(value.starts_with("\\\\") ? 2 : 1);
        }
    }
    return text;
}

DotWriter::DotWriter(bool directed, std::string_view name)
    : m_text(concat(directed ? "digraph " : "graph ", name, " {\n"))
    , m_arrow(directed ? " -> " : " -- ")
{
}

void DotWriter::node(std::string_view name, const Attributes& attributes)
{
    m_text += concat("  ", name);
    bool any = false;
    for (const auto& [key, value] : attributes) {
        if (!value.empty())
            m_text += concat(std::exchange(any, true) ? ", " : " [", key, "=", value);
    }
    m_text += any ? "];\n" : ";\n";
}

void DotWriter::edge(std::string_view from, std::string_view to, const Attributes& attributes)
{
    node(concat(from, m_arrow, to), attributes);
}

void DotWriter::openCluster(std::string_view name, const Attributes& attributes)
{
    m_text += concat("  subgraph cluster_", name, " {");
    for (const auto& [key, value] : attributes)
        m_text += value.empty() ? "" : concat(" ", key, "=", value, ";");
    m_text += '\n';
    ++m_depth;
}

void DotWriter::member(std::string_view name)
{
    m_text += concat("    ", name, ";\n");
}

void DotWriter::closeClusters(std::size_t depth)
{
    for (; m_depth > depth; --m_depth)
        m_text += "  }\n";
}

std::string DotWriter::finish()
{
    closeClusters(0);
    return std::move(m_text) + "}\n";
}

} // namespace fxlens
