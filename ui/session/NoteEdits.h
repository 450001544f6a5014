#pragma once

#include "core/settings/Annotations.h"

namespace fxlens {

class Edits;
class OpenDocument;
class View;

// The edits of annotations, each one step that can be undone. An index is one into the settings' notes.

/// Adds the note to the open graph, or else to the one with index `graph`, and selects it. At the limit of notes, the
/// edits report a failure instead.
void addNote(OpenDocument& document, Edits& edits, View& view, const Anchor& anchor, const std::string& text,
             std::optional<std::size_t> graph = {});
void setNoteText(Edits& edits, std::size_t index, const std::string& text);
/// Without an offset, the note finds its own place again.
void moveNote(Edits& edits, std::size_t index, std::optional<Note::Offset> offset);
void removeNote(Edits& edits, std::size_t index);

/// Without a hue, it takes the highlight off.
void highlightSelection(OpenDocument& document, Edits& edits, View& view, std::optional<Hue> hue);
void setDiagramTitle(Edits& edits, const std::string& title);

} // namespace fxlens
