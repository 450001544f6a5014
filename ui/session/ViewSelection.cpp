// The part of View that keeps what is selected.
#include "core/layout/view/Anchors.h"
#include "core/settings/AnnotationEdits.h"
#include "ui/session/Edits.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

namespace fxlens {

const Entry& View::selection() const
{
    static constexpr Entry Nothing;
    return m_selected.empty() ? Nothing : m_selected.front();
}

std::vector<NodeId> View::selectedNodes() const
{
    return m_document.model() ? m_document.model()->nodesOf(m_selected) : std::vector<NodeId>();
}

void View::select(const Entry& entry, Reveal reveal)
{
    const Entry chosen = entry; // which may be a reference to the selection
    const bool reveals = reveal == Reveal::Yes && chosen.valid();
    if (reveals) {
        if (chosen != selection())
            emit aboutToJump();
        openWayTo(chosen);
    }
    selectAll({chosen});
    if (reveals)
        emit revealRequested();
}

void View::reveal(std::size_t graph, NodeId node)
{
    m_document.showGraph(graph, [this, node] {
        if (node.valid())
            reveal(node);
    });
}

void View::openWayTo(const Entry& entry)
{
    ViewState view = m_state;
    openPathTo(*m_document.model(), m_document.model()->parentOf(entry), view.open);
    if (m_layout && !m_layout->view.boxOf(entry).valid())
        view.focus = {};
    setState(std::move(view));
}

void View::selectAll(std::vector<Entry> entries)
{
    std::erase(entries, Entry());
    const bool hadNote = std::exchange(m_selectedNote, std::nullopt).has_value();
    if (entries == m_selected && !hadNote)
        return;
    m_selected = std::move(entries);
    emit selectionChanged();
}

void View::toggleSelected(const Entry& entry)
{
    std::vector<Entry> entries = m_selected;
    if (std::erase(entries, entry) == 0)
        entries.insert(entries.begin(), entry);
    selectAll(std::move(entries));
}

void View::selectNote(std::size_t index, Reveal reveal)
{
    if (index >= m_edits.settings().annotations.notes.size())
        return;
    const Note& note = m_edits.settings().annotations.notes[index];
    const bool here =
        note.graph.empty() || note.graph == graphKey(*m_document.model()->document, m_document.model()->index);
    const Entry entry = here ? entryOf(*m_document.model(), note.anchor) : Entry();
    const bool reveals = reveal == Reveal::Yes && here;
    if (reveals && entry.valid())
        openWayTo(entry);
    m_selected.assign(entry.valid() ? 1 : 0, entry);
    m_selectedNote = index;
    emit selectionChanged();
    if (reveals)
        emit revealRequested();
}

} // namespace fxlens
