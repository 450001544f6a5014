#pragma once

class QWidget;

namespace fxlens {

class Edits;
class OpenDocument;
class View;

/// The notes and the operators: the panel of looking through no lens.
[[nodiscard]] QWidget* makeStructurePanel(OpenDocument& document, Edits& edits, View& view);

} // namespace fxlens
