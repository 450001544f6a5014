// The part of Session that keeps what is selected.
#include "core/layout/view/Anchors.h"
#include "core/settings/AnnotationEdits.h"
#include "ui/session/Session.h"

namespace fxlens {

const Entry& Session::selection() const
{
    static constexpr Entry Nothing;
    return m_selected.empty() ? Nothing : m_selected.front();
}

std::vector<NodeId> Session::selectedNodes() const
{
    return m_model ? m_model->nodesOf(m_selected) : std::vector<NodeId>();
}

void Session::select(const Entry& entry, Reveal reveal)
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

void Session::openWayTo(const Entry& entry)
{
    ViewState view = m_view;
    openPathTo(*m_model, m_model->parentOf(entry), view.open);
    if (m_layout && !m_layout->view.boxOf(entry).valid())
        view.focus = {};
    setView(std::move(view));
}

void Session::selectAll(std::vector<Entry> entries)
{
    std::erase(entries, Entry());
    const bool hadNote = std::exchange(m_selectedNote, std::nullopt).has_value();
    if (entries == m_selected && !hadNote)
        return;
    m_selected = std::move(entries);
    emit selectionChanged();
}

void Session::toggleSelected(const Entry& entry)
{
    std::vector<Entry> entries = m_selected;
    if (std::erase(entries, entry) == 0)
        entries.insert(entries.begin(), entry);
    selectAll(std::move(entries));
}

void Session::selectNote(std::size_t index, Reveal reveal)
{
    if (index >= m_settings.annotations.notes.size())
        return;
    const Note& note = m_settings.annotations.notes[index];
    const bool here = note.graph.empty() || note.graph == graphKey(*m_model->document, m_model->index);
    const Entry entry = here ? entryOf(*m_model, note.anchor) : Entry();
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
