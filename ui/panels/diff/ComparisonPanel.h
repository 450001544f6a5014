#pragma once

class QWidget;

namespace fxlens {

class OpenDocument;
class View;

/// The two graphs of the open comparison, their totals, and the list of differences.
[[nodiscard]] QWidget* makeComparisonPanel(OpenDocument& document, View& view);

/// Selects and reveals the difference after the selection, or the one before it. The ends wrap around.
void goToDifference(OpenDocument& document, View& view, bool forward);

} // namespace fxlens
