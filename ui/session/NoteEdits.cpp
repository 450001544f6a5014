#include "ui/session/NoteEdits.h"

#include "core/settings/AnnotationEdits.h"
#include "ui/scene/QtText.h"
#include "ui/session/Edits.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

namespace fxlens {
namespace {

std::string keyOf(const OpenDocument& document)
{
    return graphKey(*document.model()->document, document.model()->index);
}

void editNote(Edits& edits, const QString& description, std::size_t index, const std::function<void(Note&)>& change)
{
    Settings settings = edits.settings();
    if (index >= settings.annotations.notes.size())
        return;
    change(settings.annotations.notes[index]);
    edits.edit(description, std::move(settings));
}

} // namespace

void addNote(OpenDocument& document, Edits& edits, View& view, const Anchor& anchor, const std::string& text,
             std::optional<std::size_t> graph)
{
    Settings settings = edits.settings();
    const std::size_t index = settings.annotations.notes.size();
    if (index >= limits::Notes)
        return emit edits.failed(toQt(concat("A workspace holds at most ", counted(limits::Notes, "note"), ".")));
    settings.annotations.notes.push_back(
        {graph ? graphKey(*document.model()->document, *graph) : keyOf(document), anchor, text});
    edits.edit("Add Note", std::move(settings));
    view.selectNote(index, View::Reveal::Yes);
}

void setNoteText(Edits& edits, std::size_t index, const std::string& text)
{
    editNote(edits, "Edit Note", index, [&](Note& note) { note.text = text; });
}

void moveNote(Edits& edits, std::size_t index, std::optional<Note::Offset> offset)
{
    editNote(edits, "Move Note", index, [&](Note& note) { note.offset = offset; });
}

void removeNote(Edits& edits, std::size_t index)
{
    Settings settings = edits.settings();
    std::vector<Note>& notes = settings.annotations.notes;
    if (index >= notes.size())
        return;
    notes.erase(notes.begin() + static_cast<std::ptrdiff_t>(index));
    edits.edit("Delete Note", std::move(settings));
}

void highlightSelection(OpenDocument& document, Edits& edits, View& view, std::optional<Hue> hue)
{
    std::vector<std::string> names;
    for (const NodeId node : view.selectedNodes())
        names.emplace_back(document.model()->graph.name(node));
    Settings settings = edits.settings();
    highlightNodes(settings.annotations, keyOf(document), names, hue);
    edits.edit(hue ? "Highlight" : "Remove Highlight", std::move(settings));
}

void setDiagramTitle(Edits& edits, const std::string& title)
{
    Settings settings = edits.settings();
    settings.annotations.title = title;
    edits.edit("Set Title", std::move(settings), Edits::Merge::Yes);
}

} // namespace fxlens
