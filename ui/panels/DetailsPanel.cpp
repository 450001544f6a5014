#include "ui/panels/DetailsPanel.h"

#include "core/lenses/sharding/ShardingLens.h"
#include "ui/panels/DetailsText.h"
#include "ui/panels/Parts.h"
#include "ui/panels/SourceFiles.h"
#include "ui/session/Session.h"

#include <QEvent>

namespace fxlens {
namespace {

std::string plannedPlacements(const Session& session)
{
    const auto& result = session.analysis()->result<ShardingResult>();
    return result.run.isPlanned ? result.placementText(session.selection().node) : "";
}

} // namespace

DetailsPanel::DetailsPanel(Session& session)
    : m_session(session)
{
    setObjectName("details");
    setAccessibleName("Details");
    setFrameShape(QFrame::NoFrame);
    setFont(shaped(font()));
    setOpenLinks(false);
    setWordWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    document()->setDocumentMargin(14);
    connect(&session, &Session::selectionChanged, this, &DetailsPanel::refresh);
    connect(&session, &Session::analysisChanged, this, [this] {
        if (plannedPlacements(m_session) != m_planned)
            refresh();
    });
    connect(this, &QTextBrowser::anchorClicked, this, &DetailsPanel::follow);
}

void DetailsPanel::changeEvent(QEvent* event)
{
    QTextBrowser::changeEvent(event);
    if (event->type() == QEvent::PaletteChange)
        refresh();
}

void DetailsPanel::refresh()
{
    if (!m_session.model())
        return;
    m_planned = plannedPlacements(m_session);
    setHtml(detailsHtml(*m_session.model(), m_session.selection(), themeOf(*this), m_planned));
}

void DetailsPanel::follow(const QUrl& link)
{
    const std::uint32_t number = link.path().toUInt();
    if (link.scheme() == "node")
        return m_session.select(Entry::of(NodeId(number)), Session::Reveal::Yes);
    const Graph& graph = m_session.model()->graph;
    const Frame& frame = graph.stack(m_session.selection().node)[number];
    if (const QString path = sourcePathOf(frame, graph.info); !path.isEmpty())
        openInEditor(path, frame.line, this);
}

} // namespace fxlens
