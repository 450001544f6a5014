#include "ui/panels/DetailsText.h"
#include "ui/panels/Panels.h"
#include "ui/panels/Parts.h"
#include "ui/panels/SourceFiles.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QEvent>
#include <QTextBrowser>

namespace fxlens {
namespace {

class DetailsPanel : public QTextBrowser
{
public:
    DetailsPanel(OpenDocument& document, View& view)
        : m_document(document)
        , m_view(view)
    {
        setObjectName("details");
        setAccessibleName("Details");
        setFrameShape(QFrame::NoFrame);
        setFont(shaped(font()));
        setOpenLinks(false);
        setWordWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
        this->document()->setDocumentMargin(14);
        connect(&view, &View::selectionChanged, this, &DetailsPanel::refresh);
        connect(&document, &OpenDocument::analysisChanged, this, [this] {
            if (lensDetails(*m_document.analysis(), m_view.selection().node) != m_ofLenses)
                refresh();
        });
        connect(this, &QTextBrowser::anchorClicked, this, &DetailsPanel::follow);
    }

protected:
    void changeEvent(QEvent* event) override
    {
        QTextBrowser::changeEvent(event);
        if (event->type() == QEvent::PaletteChange)
            refresh();
    }

private:
    void refresh()
    {
        if (!m_document.model())
            return;
        m_ofLenses = lensDetails(*m_document.analysis(), m_view.selection().node);
        setHtml(detailsHtml(*m_document.model(), m_view.selection(), themeOf(*this), m_ofLenses));
    }

    void follow(const QUrl& link)
    {
        const std::uint32_t number = link.path().toUInt();
        if (link.scheme() == "node")
            return m_view.reveal(NodeId(number));
        const Graph& graph = m_document.model()->graph;
        const Frame& frame = graph.stack(m_view.selection().node)[number];
        if (const QString path = sourcePathOf(frame, graph.info); !path.isEmpty())
            openInEditor(path, frame.line, this);
    }

    OpenDocument& m_document;
    View& m_view;
    LensDetails m_ofLenses; ///< Those on show.
};

} // namespace

QWidget* makeDetailsPanel(OpenDocument& document, View& view)
{
    return new DetailsPanel(document, view);
}

} // namespace fxlens
