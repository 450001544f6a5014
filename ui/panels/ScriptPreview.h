#pragma once

#include "ui/panels/LensPanel.h"

class QPlainTextEdit;

namespace fxlens {

/// A window with the Python that applies the settings. It follows each edit, and has a Copy button.
class ScriptPreview : public LensPanel
{
public:
    ScriptPreview(OpenDocument& document, QWidget* parent);

protected:
    void refresh() override;

private:
    QPlainTextEdit* m_text;
};

/// Shows the one preview of the window that `widget` is in.
void showScriptPreview(OpenDocument& document, QWidget& widget);

} // namespace fxlens
