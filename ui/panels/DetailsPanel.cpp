#include "ui/panels/DetailsText.h"
#include "ui/panels/Panels.h"
#include "ui/panels/Parts.h"
#include "ui/panels/SourceFiles.h"
#include "ui/session/Blank.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QAbstractTextDocumentLayout>
#include <QEvent>
#include <QScrollBar>
#include <QTextBrowser>
#include <algorithm>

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
        connect(&view, &View::lensChanged, this, &DetailsPanel::showIfNeeded);
        connect(this, &QTextBrowser::anchorClicked, this, &DetailsPanel::follow);
        connect(this->document()->documentLayout(), &QAbstractTextDocumentLayout::documentSizeChanged, this,
                &QWidget::updateGeometry);
    }

    [[nodiscard]] QSize sizeHint() const override
    {
        return {0, std::max(m_leastHeight, static_cast<int>(document()->size().height()) + 1)};
    }

protected:
    void changeEvent(QEvent* event) override
    {
        QTextBrowser::changeEvent(event);
        if (event->type() == QEvent::PaletteChange)
            refresh();
    }

private:
    /// The facts of the whole graph are for the view without a lens.
    void showIfNeeded()
    {
        const bool isPlain = !m_view.lens() && !m_document.comparison();
        setVisible(m_document.model() && !isBlank(*m_document.model()) && (isPlain || m_view.selection().valid()));
    }

    void refresh()
    {
        if (!m_document.model())
            return;
        m_leastHeight = isVisible() && m_view.selection().valid() ? height() : 0;
        showIfNeeded();
        m_ofLenses = lensDetails(*m_document.analysis(), m_view.selection().node);
        setHtml(detailsHtml(*m_document.model(), m_view.selection(), themeOf(*this), m_ofLenses));
        verticalScrollBar()->setValue(0); // before it has its height, Qt scrolls to the cursor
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
    int m_leastHeight = 0;  ///< From node to node it only grows, so that its title stays in place.
    LensDetails m_ofLenses; ///< Those on show.
};

} // namespace

QWidget* makeDetailsPanel(OpenDocument& document, View& view)
{
    return new DetailsPanel(document, view);
}

} // namespace fxlens
