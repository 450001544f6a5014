#include "ui/panels/LensPanel.h"

#include "ui/session/Session.h"

namespace fxlens {

LensPanel::LensPanel(Session& session)
    : m_session(session)
{
    connect(&session, &Session::analysisChanged, this, [this] {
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
    if (m_current || !isVisible() || !m_session.analysis())
        return;
    m_current = true;
    refresh();
}

} // namespace fxlens
