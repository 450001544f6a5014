#include "ui/session/NoteEdits.h"

#include "core/settings/AnnotationEdits.h"
#include "ui/scene/QtText.h"
#include "ui/session/Session.h"

namespace fxlens {
namespace {

std::string keyOf(const Session& session)
{
    return graphKey(*session.model()->document, session.model()->index);
}

void editNote(Session& session, const QString& description, std::size_t index, const std::function<void(Note&)>& change)
{
    Settings settings = session.settings();
    if (index >= settings.annotations.notes.size())
        return;
    change(settings.annotations.notes[index]);
    session.edit(description, std::move(settings));
}

} // namespace

void addNote(Session& session, const Anchor& anchor, const std::string& text, std::optional<std::size_t> graph)
{
    Settings settings = session.settings();
    const std::size_t index = settings.annotations.notes.size();
    if (index >= limits::Notes)
        return emit session.failed(toQt(concat("A workspace holds at most ", counted(limits::Notes, "note"), ".")));
    settings.annotations.notes.push_back(
        {graph ? graphKey(*session.model()->document, *graph) : keyOf(session), anchor, text});
    session.edit("Add Note", std::move(settings));
    session.selectNote(index, Session::Reveal::Yes);
}

void setNoteText(Session& session, std::size_t index, const std::string& text)
{
    editNote(session, "Edit Note", index, [&](Note& note) { note.text = text; });
}

void moveNote(Session& session, std::size_t index, std::optional<Note::Offset> offset)
{
    editNote(session, "Move Note", index, [&](Note& note) { note.offset = offset; });
}

void removeNote(Session& session, std::size_t index)
{
    Settings settings = session.settings();
    std::vector<Note>& notes = settings.annotations.notes;
    if (index >= notes.size())
        return;
    notes.erase(notes.begin() + static_cast<std::ptrdiff_t>(index));
    session.edit("Delete Note", std::move(settings));
}

void highlightSelection(Session& session, std::optional<Hue> hue)
{
    std::vector<std::string> names;
    for (const NodeId node : session.selectedNodes())
        names.emplace_back(session.model()->graph.name(node));
    Settings settings = session.settings();
    highlightNodes(settings.annotations, keyOf(session), names, hue);
    session.edit(hue ? "Highlight" : "Remove Highlight", std::move(settings));
}

void setDiagramTitle(Session& session, const std::string& title)
{
    Settings settings = session.settings();
    settings.annotations.title = title;
    session.edit("Set Title", std::move(settings), Session::Merge::Yes);
}

} // namespace fxlens
