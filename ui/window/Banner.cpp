#include "ui/window/Banner.h"

#include "ui/panels/Parts.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QEvent>
#include <QProgressBar>
#include <QStyle>

namespace fxlens {

Banner::Banner(OpenDocument& document, View& view, QWidget* parent)
    : QFrame(parent)
    , m_document(document)
    , m_view(view)
    , m_label(named(new QLabel, "bannerText"))
    , m_progress(new QProgressBar)
    , m_button(named(new QPushButton, "bannerButton"))
{
    setObjectName("banner");
    m_label->setTextFormat(Qt::PlainText);
    m_label->setWordWrap(true);
    m_label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    m_progress->setTextVisible(false);
    m_progress->setFixedWidth(140);
    makeRow(this, {grown(m_label), m_progress, m_button}, QMargins(14, 8, 10, 8), 14);
    setAttribute(Qt::WA_NoMousePropagation);
    floatOver(*parent);

    m_slowTimer.setInterval(200);
    connect(&m_slowTimer, &QTimer::timeout, this, [this] {
        m_slow = true;
        refresh();
    });
    connect(&view, &View::busyChanged, this, [this] {
        m_slow = m_slow && m_view.isBusy();
        if (!m_view.isBusy())
            m_slowTimer.stop();
        else if (!m_slowTimer.isActive())
            m_slowTimer.start();
        refresh();
    });
    m_briefTimer.setSingleShot(true);
    connect(&m_briefTimer, &QTimer::timeout, this, [this] { showPrompt({}); });
    connect(&document, &OpenDocument::failed, this, &Banner::showProblem);
    connect(&view, &View::failed, this, &Banner::showProblem);
    connect(&document, &OpenDocument::modelChanged, this, [this] { showProblem({}); });
    connect(m_button, &QPushButton::clicked, this, [this] { m_slow ? m_view.cancel() : showProblem({}); });
}

void Banner::floatOver(QWidget& widget)
{
    setParent(&widget);
    widget.installEventFilter(this);
    refresh();
}

void Banner::showProblem(const QString& message)
{
    m_problem = message;
    refresh();
}

void Banner::showPrompt(const QString& prompt)
{
    m_briefTimer.stop();
    m_prompt = prompt;
    if (!prompt.isEmpty())
        m_problem.clear();
    refresh();
}

void Banner::showBriefly(const QString& message)
{
    showPrompt(message);
    m_briefTimer.start(4000);
}

bool Banner::eventFilter(QObject*, QEvent* event)
{
    if (event->type() == QEvent::Resize)
        refresh();
    return false;
}

QString Banner::activity() const
{
    if (m_document.isReading())
        return "Reading…";
    if (m_document.isAnalysing())
        return "Analysing…";
    return m_view.layoutEngine() == LayoutEngine::Dot ? "Waiting for Graphviz…" : "Laying out…";
}

void Banner::refresh()
{
    const bool problem = !m_slow && !m_problem.isEmpty();
    m_label->setText(m_slow ? activity() : problem ? m_problem : m_prompt);
    if (m_label->text().isEmpty())
        return hide();
    m_progress->setVisible(m_slow);
    m_progress->setRange(0, m_document.progress() < 0 ? 0 : 100);
    m_progress->setValue(static_cast<int>(m_document.progress() * 100));
    m_button->setVisible(m_slow || problem);
    m_button->setText(m_slow ? "Cancel" : "Dismiss");
    if (property("problem").toBool() != problem) {
        setProperty("problem", problem);
        style()->polish(this);
    }

    const int controls = m_slow ? 290 : problem ? 140 : 36;
    const int width = std::min(
        {m_label->fontMetrics().horizontalAdvance(m_label->text()) + controls, parentWidget()->width() - 40, 760});
    layout()->invalidate();
    const int belowBreadcrumb = m_document.model() ? 52 : 12;
    setGeometry((parentWidget()->width() - width) / 2, belowBreadcrumb, width, heightForWidth(width));
    raise();
    show();
}

} // namespace fxlens
