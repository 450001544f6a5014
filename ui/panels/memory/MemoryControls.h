#pragma once

class QWidget;

/// The controls of the memory lens's settings.
namespace fxlens {

class Edits;
class OpenDocument;

enum class HeatMap : bool { No, Yes };

/// Chooses a GPU from the table or by the user's own figures, and what the heat map shows.
[[nodiscard]] QWidget* makeGpuPicker(OpenDocument& document, Edits& edits, HeatMap heatMap = HeatMap::Yes);

/// A slider for each symbolic size, the peak plotted against one of them, and its largest value that fits.
[[nodiscard]] QWidget* makeSymbolControls(OpenDocument& document, Edits& edits);

} // namespace fxlens
