#pragma once

class QWidget;

namespace fxlens {

class Edits;
class OpenDocument;
class View;

/// Every note of the workspace, those without a place in the picture too. It is hidden while there is none.
[[nodiscard]] QWidget* makeNotesList(OpenDocument& document, Edits& edits, View& view);

} // namespace fxlens
