#pragma once

#include "core/settings/Annotations.h"

namespace fxlens {

class Session;

// The edits of annotations, each one step that can be undone. An index is one into the settings' notes.

/// Adds the note to the open graph, or else to the one with index `graph`, and selects it. At the limit of notes, the
/// session reports a failure instead.
void addNote(Session& session, const Anchor& anchor, const std::string& text, std::optional<std::size_t> graph = {});
void setNoteText(Session& session, std::size_t index, const std::string& text);
/// Without an offset, the note finds its own place again.
void moveNote(Session& session, std::size_t index, std::optional<Note::Offset> offset);
void removeNote(Session& session, std::size_t index);

/// Without a hue, it takes the highlight off.
void highlightSelection(Session& session, std::optional<Hue> hue);
void setDiagramTitle(Session& session, const std::string& title);

} // namespace fxlens
