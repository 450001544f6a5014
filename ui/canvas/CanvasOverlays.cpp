#include "ui/canvas/CanvasOverlays.h"

#include "ui/canvas/Canvas.h"
#include "ui/canvas/Minimap.h"
#include "ui/scene/Legend.h"
#include "ui/scene/QtText.h"
#include "ui/session/Edits.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QCheckBox>
#include <QLabel>
#include <QPainter>

namespace fxlens {
namespace {

constexpr int Inset = 14;

class LegendOverlay : public QWidget
{
public:
    explicit LegendOverlay(Canvas& canvas)
        : QWidget(&canvas)
        , m_canvas(canvas)
    {
        setObjectName("legend");
        setAttribute(Qt::WA_TransparentForMouseEvents);
        for (const auto signal : {&Canvas::pictureChanged, &Canvas::cameraChanged})
            connect(&canvas, signal, this, &LegendOverlay::place);
    }

protected:
    void paintEvent(QPaintEvent*) override
    {
        QPainter painter(this);
        if (m_canvas.scene())
            paintLegend(painter, {}, m_canvas.scene()->marks(), m_canvas.theme());
    }

private:
    void place()
    {
        const QSize size = m_canvas.scene() ? legendSize(m_canvas.scene()->marks()).toSize() : QSize();
        setVisible(!size.isEmpty());
        setGeometry({{Inset, m_canvas.height() - size.height() - Inset}, size});
    }

    Canvas& m_canvas;
};

/// The diagram's title, the groups around the selection, each a link, and the focus if there is one.
class Breadcrumb : public QLabel
{
public:
    explicit Breadcrumb(Canvas& canvas)
        : QLabel(&canvas)
        , m_canvas(canvas)
        , m_view(canvas.view())
    {
        setObjectName("breadcrumb");
        setAccessibleName("Breadcrumb");
        setTextFormat(Qt::RichText);
        setFont(shaped(font()));
        setAttribute(Qt::WA_NoMousePropagation);
        move(Inset - 6, Inset - 6);
        hide();
        connect(&m_view, &View::selectionChanged, this, &Breadcrumb::refresh);
        connect(&m_view, &View::viewChanged, this, &Breadcrumb::refresh);
        connect(&canvas, &Canvas::pictureChanged, this, &Breadcrumb::refresh);
        connect(this, &QLabel::linkActivated, this, [this](const QString& target) {
            if (target == "everything")
                m_view.setFocus({});
            else
                m_view.select(Entry::of(GroupId(target.toUInt())), View::Reveal::Yes);
        });
    }

private:
    static QString link(const QString& target, std::string_view text, const QColor& colour)
    {
        return QString("<a href='%1' style='color:%2;text-decoration:none'>%3</a>")
            .arg(target, colour.name(), displayed(text, 32).toHtmlEscaped());
    }

    void refresh()
    {
        constexpr qsizetype MostCrumbs = 6;
        if (!m_canvas.document().model())
            return;
        const GraphModel& model = *m_canvas.document().model();
        const Entry& selection = m_view.selection();
        QStringList crumbs;
        GroupId group = !selection.valid()                              ? GroupId()
                        : selection.node.valid() || selection.isStack() ? model.parentOf(selection)
                                                                        : selection.first;
        for (; group.valid() && group != GroupTree::Root && crumbs.size() < MostCrumbs;
             group = model.tree.groups[group].parent)
            crumbs.prepend(
                link(QString::number(group.index), model.tree.groups[group].name, m_canvas.theme().faintText));

        QStringList rows{crumbs.join(" &nbsp;›&nbsp; ")};
        if (const Focus& focus = m_view.state().focus; focus != Focus()) {
            rows.prepend("Only " + displayed(describeFocus(model, focus), 80).toHtmlEscaped() + " &nbsp;·&nbsp; " +
                         link("everything", "Show everything", m_canvas.theme().accent));
        }
        rows.removeAll(QString());
        if (const std::string& title = m_canvas.edits().settings().annotations.title; !title.empty())
            rows.prepend(
                QString("<b style='color:%1'>%2</b>")
                    .arg(m_canvas.theme().text.name(), displayed(split(title, '\n').front(), 70).toHtmlEscaped()));
        setText(rows.join("<br>"));
        adjustSize();
        setVisible(!rows.isEmpty());
    }

    Canvas& m_canvas;
    View& m_view;
};

/// It is there only while the lens has outlines.
void addFoldSwitch(Canvas& canvas)
{
    View& view = canvas.view();
    auto* fold = new QCheckBox("Fold kernels", &canvas);
    fold->setObjectName("foldKernels");
    fold->setToolTip("Draw each group of fused nodes as one box");
    fold->setAttribute(Qt::WA_NoMousePropagation);
    fold->hide();
    QObject::connect(fold, &QCheckBox::clicked, &view, &View::setFoldsKernels);
    for (const auto signal : {&Canvas::pictureChanged, &Canvas::cameraChanged}) {
        QObject::connect(&canvas, signal, fold, [fold, &canvas, &view] {
            fold->setVisible(canvas.scene() && !canvas.scene()->marks().outlines.empty());
            fold->setChecked(view.foldsKernels());
            fold->setGeometry({{canvas.width() - fold->sizeHint().width() - Inset, Inset - 6}, fold->sizeHint()});
        });
    }
}

} // namespace

void addOverlays(Canvas& canvas)
{
    addFoldSwitch(canvas);
    new Breadcrumb(canvas);
    new LegendOverlay(canvas);
    new Minimap(canvas);
}

} // namespace fxlens
