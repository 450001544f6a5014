#pragma once

class QDialog;

namespace fxlens {

class Canvas;
class PictureActions;

/// Chooses what an exported picture shows, with a preview. The choices are the view's, so a workspace keeps them.
[[nodiscard]] QDialog* makeExportDialog(Canvas& canvas, PictureActions& pictures);

} // namespace fxlens
