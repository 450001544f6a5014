#include "ui/panels/LensPanel.h"

#include "ui/session/OpenDocument.h"

namespace fxlens {

LensPanel::LensPanel(OpenDocument& document)
    : m_document(document)
{
    connect(&document, &OpenDocument::analysisChanged, this, [this] {
        m_current = false;
        refreshIfSeen();
    });
}

void LensPanel::showEvent(QShowEvent*)
{
    refreshIfSeen();
}

void LensPanel::refreshIfSeen()
{
    if (m_current || !isVisible() || !m_document.analysis())
        return;
    m_current = true;
    refresh();
}

} // namespace fxlens
