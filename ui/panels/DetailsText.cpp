#include "ui/panels/DetailsText.h"

#include "core/graph/Naming.h"
#include "ui/panels/SourceFiles.h"
#include "ui/scene/QtText.h"

namespace fxlens {
namespace {

/// Long names have no spaces to wrap at, so the browser wraps anywhere.
QString escaped(std::string_view text, std::size_t limit = 300)
{
    return displayed(text, limit).toHtmlEscaped();
}

class DetailsMarkup
{
public:
    DetailsMarkup(const Graph& graph, const Theme& theme)
        : m_graph(graph)
        , m_theme(theme)
    {
    }

    QString of(const Details& details, const Entry& entry)
    {
        for (const Details::Row& row : details.rows) {
            QStringList parts;
            for (const NodeId node : row.nodes)
                parts << link(QString("node:%1").arg(node.index), escaped(nodeLabel(m_graph, node), 80));
            if (!row.text.empty())
                parts << (row.isCode ? code(escaped(row.text, 600)) : escaped(row.text));
            addRow(escaped(row.label), parts.join(", "));
        }
        QStringList frames;
        for (std::size_t index = details.stack.size(); index-- > 0;)
            frames << frameLink(details.stack[index], m_graph.stack(entry.node).size() - details.stack.size() + index);
        addRow("Source", frames.join("<br>"));

        const QString html = page(details.title, details.subtitle);
        if (!entry.valid())
            return html + "<p style='color:" + m_theme.faintText.name() + "'>Select a node to see its details.</p>";
        return details.stack.empty() ? html : html + sourceBlock(details.stack.back());
    }

private:
    [[nodiscard]] static QString code(const QString& html, const QString& style = {})
    {
        return html.isEmpty() ? html
                              : "<span style=\"font-family:'" + monoFont(11).family() + "',monospace;font-size:11px;" +
                                    style + "\">" + html + "</span>";
    }

    [[nodiscard]] QString link(const QString& target, const QString& html) const
    {
        return "<a href='" + target + "' style='text-decoration:none;color:" + m_theme.accent.name() + "'>" + html +
               "</a>";
    }

    [[nodiscard]] QString page(std::string_view title, std::string_view subtitle) const
    {
        return "<div style='font-size:16px;font-weight:600'>" + escaped(title) + "</div><div style='margin-top:4px'>" +
               code(escaped(subtitle), "color:" + m_theme.faintText.name()) +
               "</div><table width='100%' cellspacing='0' style='margin-top:8px'>" + m_rows + "</table>";
    }

    void addRow(const QString& label, const QString& html)
    {
        if (!html.isEmpty()) {
            m_rows += "<tr><td width='78' style='padding:3px 0;color:" + m_theme.faintText.name() + "'>" + label +
                      "</td><td valign='middle' style='padding:3px 0'>" + html + "</td></tr>";
        }
    }

    [[nodiscard]] QString frameLink(const Frame& frame, std::size_t index) const
    {
        const QString text = escaped(frameText(frame));
        return sourcePathOf(frame, m_graph.info).isEmpty() ? text : link(QString("frame:%1").arg(index), text);
    }

    /// The lines around a frame if its file is here and still has that line, and otherwise the recorded line alone.
    [[nodiscard]] QString sourceBlock(const Frame& frame) const
    {
        const QString path = sourcePathOf(frame, m_graph.info);
        auto lines = path.isEmpty() ? decltype(linesAround({}, 0, 0))() : linesAround(path, frame.line, 3);
        const bool unchanged = std::any_of(lines.begin(), lines.end(), [&](const auto& line) {
            return line.first == frame.line && line.second.contains(toQt(frame.code).section('\n', 0, 0).trimmed());
        });
        QString html = escaped(frame.code);
        if (unchanged) {
            qsizetype indent = 1000;
            for (auto& [number, text] : lines) {
                if (!text.replace('\t', "    ").trimmed().isEmpty())
                    indent = std::min(indent, text.indexOf(text.trimmed()));
            }
            QStringList rows;
            for (const auto& [number, text] : lines) {
                rows << QString("<span style='color:%1'>%2  %3</span>")
                            .arg((number == frame.line ? m_theme.text : m_theme.faintText).name(),
                                 QString::number(number), escaped(text.mid(indent).toStdString(), 200));
            }
            html = rows.join("<br>");
        }
        if (html.isEmpty())
            return {};
        return "<table width='100%' cellpadding='8' cellspacing='0' style='margin-top:8px' bgcolor='" +
               m_theme.canvas.name() + "'><tr><td style='white-space:pre-wrap'>" + code(html) + "</td></tr></table>" +
               (lines.isEmpty() || unchanged ? "" : "<p>The source file has changed since this graph was made.</p>");
    }

    const Graph& m_graph;
    const Theme& m_theme;
    QString m_rows;
};

} // namespace

QString detailsHtml(const GraphModel& model, const Entry& entry, const Theme& theme, const LensDetails& ofLenses)
{
    return DetailsMarkup(model.graph, theme).of(detailsOf(model, entry, ofLenses), entry);
}

} // namespace fxlens
