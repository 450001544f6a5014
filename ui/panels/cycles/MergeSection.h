#pragma once

class QWidget;

namespace fxlens {

class Edits;
class OpenDocument;
class View;

/// The part of the cycles panel that lists the nodes tried as one kernel, and says whether they can be.
[[nodiscard]] QWidget* makeMergeSection(OpenDocument& document, Edits& edits, View& view);

} // namespace fxlens
