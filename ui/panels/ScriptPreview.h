#pragma once

class QPushButton;
class QWidget;

namespace fxlens {

class OpenDocument;

/// Shows the one preview of the window that `widget` is in.
void showScriptPreview(OpenDocument& document, QWidget& widget);
/// A button that shows it.
[[nodiscard]] QPushButton* makeScriptLink(OpenDocument& document);

} // namespace fxlens
