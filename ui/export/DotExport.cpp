#include "ui/export/DotExport.h"

#include "core/base/DotWriter.h"
#include "core/layout/view/Anchors.h"
#include "core/settings/AnnotationEdits.h"
#include "ui/scene/QtText.h"

namespace fxlens {
namespace {

using Kind = FoldedView::Box::Kind;

std::string quoted(const QColor& colour)
{
    return dotQuoted(colour.name().toStdString());
}

/// Text for an HTML label, in which Graphviz also reads `\N` and the like.
std::string htmlText(std::string_view text)
{
    QStringList lines;
    for (const std::string_view line : split(text, '\n'))
        lines << displayed(line, 600).toHtmlEscaped().replace('\\', "\\\\").remove(QChar(0xFFFE)).remove(QChar(0xFFFF));
    return (lines.join(R"(<br align="left"/>)") + ' ').toStdString(); // it refuses an empty element
}

class DotExport
{
public:
    explicit DotExport(const Sheet& sheet)
        : m_sheet(sheet)
        , m_scene(sheet.scene())
        , m_view(m_scene.layout().view)
        , m_theme(sheet.theme())
        , m_dot(m_scene.model().graph.info.directed, dotQuoted(m_scene.model().graph.info.name))
    {
        for (const PlacedNote& placed : m_scene.notes())
            m_notes.emplace(placeOf(m_scene.layout(), m_scene.annotations().notes[placed.index].anchor).box, &placed);
        for (const Contour& contour : m_scene.contours().all) {
            for (const BoxId box : contour.boxes)
                m_outlines.emplace(box, contour.outline);
        }
    }

    std::string write()
    {
        m_dot.node("graph", {{"fontname", "Helvetica"},
                             {"labeljust", "l"},
                             {"labelloc", "t"},
                             {"bgcolor", m_sheet.background().isValid() ? quoted(m_sheet.background()) : "transparent"},
                             {"fontcolor", quoted(m_theme.text)},
                             {"label", heading()}});
        m_dot.node("node", {{"shape", "box"},
                            {"style", dotQuoted("rounded,filled")},
                            {"fontname", "Helvetica"},
                            {"fillcolor", quoted(m_theme.surface)},
                            {"color", quoted(m_theme.border)},
                            {"fontcolor", quoted(m_theme.text)}});
        m_dot.node("edge", {{"fontname", "Helvetica"}, {"color", quoted(m_theme.link)}});
        writeNotes({});
        writeBoxes();
        for (const LinkId link : m_view.links.ids()) {
            const FoldedView::Link& ends = m_view.links[link];
            if (m_view.boxes[ends.from].kind == Kind::StubIn) {
                for (const std::uint32_t index : m_view.longLinksAt[ends.from])
                    writeLink(m_view.longLinks[index].link, m_scene.styleOf(link));
            } else if (!m_view.boxes[ends.to].isStub()) {
                writeLink(ends, m_scene.styleOf(link));
            }
        }
        return m_dot.finish();
    }

private:
    [[nodiscard]] std::string heading() const
    {
        const auto bold = [](std::string_view text) {
            return concat(R"(<tr><td colspan="2" align="left"><b>)", htmlText(text), "</b></td></tr>");
        };
        const auto keyed = [](const QColor& colour, std::string_view text) {
            return concat(R"(<tr><td width="14" bgcolor=)", quoted(colour), R"(></td><td align="left">)",
                          htmlText(text), "</td></tr>");
        };
        const Marks& marks = m_scene.marks();
        std::string rows = bold(m_sheet.title());
        if (m_sheet.options().legend && !marks.legend.empty()) {
            rows += bold(marks.legendTitle);
            for (const Category& category : marks.legend)
                rows += keyed(m_theme.colour(category.hue), category.label);
        }
        rows += m_sheet.findings().empty() ? "" : bold("Findings");
        for (const Sheet::FindingText& finding : m_sheet.findings())
            rows += keyed(m_theme.colour(finding.severity), finding.text);
        return concat(R"(<<table border="0">)", rows, "</table>>");
    }

    [[nodiscard]] bool isShown(BoxId box) const
    {
        return m_sheet.area().intersects(m_scene.layout().drawing.boxes[box]);
    }

    [[nodiscard]] std::string idOf(BoxId box) const
    {
        const Entry& entry = m_view.boxes[box].entry;
        return dotQuoted(entry.node.valid() ? m_scene.model().graph.name(entry.node)
                                            : "group " + m_scene.model().tree.groups[entry.first].path);
    }

    /// Boxes are in preorder, so a cluster ends at the first box that is not in it.
    void writeBoxes()
    {
        std::vector<BoxId> open;
        for (const BoxId box : m_view.boxes.ids()) {
            if (m_view.boxes[box].isStub() || !isShown(box))
                continue;
            while (!open.empty() && open.back() != m_view.boxes[box].frame)
                open.pop_back();
            m_dot.closeClusters(open.size());
            const BoxText text = m_scene.textOf(box);
            if (m_view.boxes[box].kind != Kind::Frame) {
                writeNode(box, text);
                writeNotes(box);
                continue;
            }
            m_dot.openCluster(
                std::to_string(box.index),
                {{"style", "rounded"}, {"color", quoted(m_theme.border)}, {"label", dotQuoted(text.title)}});
            open.push_back(box);
            writeNotes(box);
        }
        m_dot.closeClusters(0);
    }

    void writeNode(BoxId box, const BoxText& text)
    {
        const bool folded = m_view.boxes[box].kind == Kind::Folded;
        std::vector<std::string> rows{concat(text.title, folded ? " " : "", text.suffix), text.detail,
                                      join(text.placements, " "), m_scene.totalsOf(box)};
        for (const BoxText::Chip& chip : text.chips)
            rows.push_back(concat(chip.name, " ", chip.placements.empty() ? chip.note : join(chip.placements, " ")));
        const Scene::Extras* extras = m_scene.extrasOf(box);
        for (const Badge& badge : extras ? std::span(extras->badges) : std::span<const Badge>())
            rows.push_back(concat("[", badge.text, "]"));
        const Category* category = m_scene.categoryOf(box);
        const Hue* hue = category ? &category->hue : nullptr;
        for (auto [at, end] = m_outlines.equal_range(box); at != end; ++at) {
            rows.push_back(concat("[", at->second->label, "]"));
            hue = &at->second->hue;
        }
        std::erase(rows, "");
        DotWriter::Attributes attributes{{"label", dotQuoted(join(rows, "\n"))}, {"peripheries", folded ? "2" : ""}};
        if (const bool marked = extras && extras->marker; marked || hue) {
            attributes.emplace_back("color", quoted(marked ? m_theme.colour(*extras->marker) : m_theme.colour(*hue)));
            attributes.emplace_back("fillcolor", quoted(marked ? m_theme.marker(*extras->marker) : m_theme.tint(*hue)));
        }
        m_dot.node(idOf(box), attributes);
    }

    /// Without a box, those on the whole graph. A note on a cluster lies inside it. One on an edge points at the edge's
    /// user, and names both ends.
    void writeNotes(BoxId box)
    {
        for (auto [at, end] = m_notes.equal_range(box); at != end; ++at) {
            const Note& note = m_scene.annotations().notes[at->second->index];
            std::string name = "note " + std::to_string(at->second->index + 1);
            while (m_scene.model().graph.find(name).valid())
                name += '\'';
            const bool named = note.anchor.kind == Anchor::Kind::Edge || !at->second->heading.isEmpty();
            const std::string label = concat(named ? printable(describeAnchor(note.anchor)) + ":\n" : "",
                                             elided(note.text, limits::NoteCharacters));
            const std::string border = quoted(m_theme.noteBorder);
            m_dot.node(dotQuoted(name), {{"shape", "note"},
                                         {"style", "filled"},
                                         {"fillcolor", quoted(m_theme.note)},
                                         {"color", border},
                                         {"label", dotQuoted(label)}});
            if (box.valid() && m_view.boxes[box].kind != Kind::Frame)
                m_dot.edge(idOf(box), dotQuoted(name), {{"dir", "none"}, {"minlen", "0"}, {"color", border}});
        }
    }

    void writeLink(const FoldedView::Link& link, const Scene::LinkStyle* style)
    {
        if (!isShown(link.from) || !isShown(link.to))
            return;
        DotWriter::Attributes attributes{{"style", link.isDependency || (style && style->dashed) ? "dashed" : ""}};
        if (style) {
            attributes.insert(attributes.end(), {{"penwidth", "2"},
                                                 {"color", quoted(m_theme.colour(style->hue))},
                                                 {"fontcolor", quoted(m_theme.ink(style->hue))},
                                                 {"label", dotQuoted(style->label)}});
        }
        m_dot.edge(idOf(link.from), idOf(link.to), attributes);
    }

    const Sheet& m_sheet;
    const Scene& m_scene;
    const FoldedView& m_view;
    const Theme& m_theme;
    DotWriter m_dot;
    std::multimap<BoxId, const PlacedNote*> m_notes;
    std::multimap<BoxId, const Outline*> m_outlines;
};

} // namespace

std::string sheetAsDot(const Sheet& sheet)
{
    return DotExport(sheet).write();
}

} // namespace fxlens
