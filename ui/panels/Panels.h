#pragma once

class QWidget;

/// The panels that belong to no lens. Each follows what it is given for as long as it lives.
namespace fxlens {

class Edits;
class OpenDocument;
class View;

/// The tree of groups. Opening, closing and selecting here does the same on the canvas, and the other way round.
[[nodiscard]] QWidget* makeOutlinePanel(OpenDocument& document, View& view);

/// All that is known about the selection, with links to its inputs, users and source lines.
[[nodiscard]] QWidget* makeDetailsPanel(OpenDocument& document, View& view);

/// The notes and the operators: the panel of looking through no lens.
[[nodiscard]] QWidget* makeStructurePanel(OpenDocument& document, Edits& edits, View& view);

/// Every note of the workspace, those without a place in the picture too. It is hidden while there is none.
[[nodiscard]] QWidget* makeNotesList(OpenDocument& document, Edits& edits, View& view);

} // namespace fxlens
