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
#include <QtMath>

namespace fxlens {
namespace {

class LegendStrip : public QWidget
{
public:
    LegendStrip(const Canvas& canvas, QWidget* parent)
        : QWidget(parent)
        , m_canvas(canvas)
    {
        setObjectName("legend");
    }

protected:
    void paintEvent(QPaintEvent*) override
    {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        if (m_canvas.scene())
            paintLegendStrip(painter, {}, width(), m_canvas.scene()->marks(), m_canvas.theme());
    }

private:
    const Canvas& m_canvas;
};

/// The diagram's title, the focus if there is one, and the groups around the selection or else the view, each a link.
class Breadcrumb : public QLabel
{
public:
    Breadcrumb(Canvas& canvas, QWidget* parent)
        : QLabel(parent)
        , m_canvas(canvas)
        , m_view(canvas.view())
    {
        setObjectName("breadcrumb");
        setAccessibleName("Breadcrumb");
        setTextFormat(Qt::RichText);
        setFont(shaped(font()));
        connect(&m_view, &View::selectionChanged, this, &Breadcrumb::refresh);
        connect(&m_view, &View::viewChanged, this, &Breadcrumb::refresh);
        connect(&canvas, &Canvas::pictureChanged, this, &Breadcrumb::refresh);
        connect(&canvas, &Canvas::cameraChanged, this, [this] {
            if (innermost() != m_group)
                refresh();
        });
        connect(this, &QLabel::linkActivated, this, [this](const QString& target) {
            if (target == "everything")
                m_view.setFocus({});
            else
                m_view.select(Entry::of(GroupId(target.toUInt())), View::Reveal::Yes);
        });
    }

    /// Whether it has something to say, or will once a box is selected.
    [[nodiscard]] bool needsRoom() const
    {
        return !text().isEmpty() || (m_canvas.scene() && m_canvas.scene()->model().tree.groups.size() > 1);
    }

protected:
    void resizeEvent(QResizeEvent*) override { refresh(); }

private:
    static QString link(const QString& target, std::string_view text, const QColor& colour)
    {
        return QString("<a href='%1' style='color:%2;text-decoration:none'>%3</a>")
            .arg(target, colour.name(), displayed(text, 32).toHtmlEscaped());
    }

    /// Without a selection, the innermost open group across the top of the view whose title has gone out of it.
    [[nodiscard]] GroupId innermost() const
    {
        if (!m_canvas.document().model())
            return {};
        if (const Entry& selection = m_view.selection(); selection.valid())
            return selection.node.valid() || selection.isStack() ? m_canvas.document().model()->parentOf(selection)
                                                                 : selection.first;
        GroupId group = GroupTree::Root;
        if (const Scene* scene = m_canvas.scene()) {
            const Rect area = m_canvas.areaInView();
            scene->layout().frameIndex.query(
                {area.left, area.top, area.right, area.top}, 0, [&](const SpatialIndex::Item& item) {
                    group = std::max(group, scene->layout().view.boxes[BoxId(item.id)].entry.first);
                });
        }
        return group;
    }

    void refresh()
    {
        constexpr qsizetype MostCrumbs = 6;
        if (!m_canvas.document().model())
            return;
        const GraphModel& model = *m_canvas.document().model();
        const Theme& theme = m_canvas.theme();
        QStringList parts;
        if (const std::string& title = m_canvas.edits().settings().annotations.title; !title.empty())
            parts << QString("<b style='color:%1'>%2</b>")
                         .arg(theme.text.name(), displayed(split(title, '\n').front(), 70).toHtmlEscaped());
        if (const Focus& focus = m_view.state().focus; focus != Focus()) {
            parts << link("everything", "Show everything", theme.accent)
                  << "Only " + displayed(describeFocus(model, focus), 80).toHtmlEscaped();
        }
        m_group = innermost();
        QStringList crumbs;
        for (GroupId group = m_group; group.valid() && group != GroupTree::Root && crumbs.size() < MostCrumbs;
             group = model.tree.groups[group].parent)
            crumbs.prepend(link(QString::number(group.index), model.tree.groups[group].name, theme.faintText));

        // The outer groups give way first.
        for (qsizetype dropped = 0; dropped == 0 || (dropped < crumbs.size() && sizeHint().width() > width());
             ++dropped) {
            const QStringList path = (dropped > 0 ? QStringList("…") : QStringList()) + crumbs.mid(dropped);
            setText(
                (path.isEmpty() ? parts : parts + QStringList(path.join(" &nbsp;›&nbsp; "))).join(" &nbsp;·&nbsp; "));
        }
    }

    Canvas& m_canvas;
    View& m_view;
    GroupId m_group;
};

/// The top of the canvas, which the picture leaves free. Its height does not depend on the selection or the camera.
class Band : public QWidget
{
public:
    explicit Band(Canvas& canvas)
        : QWidget(&canvas)
        , m_canvas(canvas)
        , m_breadcrumb(new Breadcrumb(canvas, this))
        , m_legend(new LegendStrip(canvas, this))
        , m_fold(new QCheckBox("Fold kernels", this))
    {
        setObjectName("band");
        setAttribute(Qt::WA_NoMousePropagation);
        setCursor(Qt::ArrowCursor);
        m_fold->setObjectName("foldKernels");
        m_fold->setToolTip("Draw each group of fused nodes as one box");
        connect(m_fold, &QCheckBox::clicked, &canvas.view(), &View::setFoldsKernels);
        connect(&canvas, &Canvas::pictureChanged, this, &Band::arrange);
        connect(&canvas, &Canvas::cameraChanged, this, [this] {
            if (width() != m_canvas.width())
                arrange();
        });
        arrange();
    }

protected:
    void paintEvent(QPaintEvent*) override
    {
        QPainter painter(this);
        painter.fillRect(rect(), m_canvas.theme().canvas);
        if (!m_canvas.gutter().isEmpty())
            painter.fillRect(0, height() - 1, width(), 1, m_canvas.theme().divider);
    }

private:
    /// One row if it can: the breadcrumb, the legend, the switch. Otherwise the legend goes above the other two.
    void arrange()
    {
        constexpr int Inset = 10;
        constexpr int Row = 20;
        constexpr int Padding = 3;
        constexpr int LeastBreadcrumb = 150;
        static const Marks None;
        const Marks& marks = m_canvas.scene() ? m_canvas.scene()->marks() : None;
        const int room = m_canvas.width() - 2 * Inset;
        const int fold = marks.outlines.empty() ? 0 : m_fold->sizeHint().width() + Inset;
        const int crumbs = !m_breadcrumb->needsRoom()                 ? 0
                           : m_canvas.view().state().focus == Focus() ? LeastBreadcrumb
                                                                      : 2 * LeastBreadcrumb;
        const int legend = qCeil(legendStripWidth(marks)) + 1;
        const bool shares = crumbs + legend + fold <= room;
        const int legendHeight = qCeil(legendStripHeight(marks, shares ? legend : room));
        const int top = Padding + (shares ? 0 : legendHeight);
        const int bottom = top + (shares || crumbs + fold > 0 ? Row : 0);

        m_legend->setGeometry(shares ? Inset + room - fold - legend : Inset, Padding, shares ? legend : room,
                              legendHeight);
        m_legend->setVisible(legendHeight > 0);
        m_breadcrumb->setGeometry(Inset, top, room - fold - (shares ? legend + Inset : 0), bottom - top);
        m_fold->setGeometry(2 * Inset + room - fold, top, std::max(fold - Inset, 0), Row);
        m_fold->setVisible(fold > 0);
        m_fold->setChecked(m_canvas.view().foldsKernels());
        resize(m_canvas.width(), bottom + Padding);
        update();
        m_canvas.setBandHeight(height());
    }

    Canvas& m_canvas;
    Breadcrumb* m_breadcrumb;
    LegendStrip* m_legend;
    QCheckBox* m_fold;
};

} // namespace

void addOverlays(Canvas& canvas)
{
    new Band(canvas);
    new Minimap(canvas);
}

} // namespace fxlens
