#include "ui/canvas/Canvas.h"

#include "core/layout/view/BoxText.h"
#include "ui/canvas/CanvasInput.h"
#include "ui/canvas/NoteInput.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/Search.h"
#include "ui/session/View.h"

#include <QMenu>
#include <QPainter>
#include <algorithm>
#include <cmath>

namespace fxlens {
namespace {

using Kind = FoldedView::Box::Kind;

constexpr double Margin = 12;
/// How far a revealed box stays from the edges, so that its neighbours show.
constexpr double Lookahead = 40;
/// Below this a box has hardly more than its name, and a jump to it zooms in.
constexpr double DetailScale = 0.5;
constexpr double CloseScale = 0.9;
/// A first picture that is not whole shows this much from the top, about a dozen rows, even on a low canvas.
constexpr double StartDepth = 1000;
constexpr double LargestStretch = 4;
constexpr double LargestScale = 4;

} // namespace

Canvas::Canvas(OpenDocument& document, Edits& edits, View& view, Search& search, QWidget* parent)
    : QWidget(parent)
    , m_document(document)
    , m_edits(edits)
    , m_view(view)
    , m_search(search)
{
    setObjectName("canvas");
    setAccessibleName("Graph");
    setAttribute(Qt::WA_OpaquePaintEvent);
    setFocusPolicy(Qt::StrongFocus);
    setMinimumSize(320, 200);
    new CanvasInput(*this);
    new NoteInput(*this);

    connect(&document, &OpenDocument::modelChanged, this, &Canvas::forgetModel);
    connect(&view, &View::sceneChanged, this, &Canvas::takeScene);
    connect(&view, &View::selectionChanged, this, &Canvas::updateHighlight);
    connect(&search, &Search::changed, this, &Canvas::updateHighlight);
    connect(&view, &View::busyChanged, this, &Canvas::settle);
    connect(&view, &View::revealRequested, this, [this] {
        m_revealWaiting = DetailScale;
        settle();
    });
}

const Scene* Canvas::scene() const
{
    return m_scene && m_scene->layout().model == m_document.model() ? m_scene.get() : nullptr;
}

QPoint Canvas::menuPoint() const
{
    const PlacedNote* note = selectedNote();
    const QRectF shown =
        (note ? m_camera.toPixels(note->bounds) : pixelRectOf(m_view.selection())).intersected(stage());
    return mapToGlobal(shown.isEmpty()
                           ? stage().center().toPoint()
                           : QPointF(shown.center().x(), std::min(shown.bottom(), shown.top() + Lookahead)).toPoint());
}

void Canvas::popUp(QPoint point, const std::function<void(QMenu&)>& fill)
{
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    fill(*menu);
    menu->popup(point);
}

void Canvas::setTheme(const Theme& theme)
{
    m_theme = &theme;
    update();
    emit pictureChanged();
}

void Canvas::forgetModel(bool sameGraph)
{
    m_pin.reset();
    m_cameraWaiting.reset();
    m_revealWaiting.reset();
    if (sameGraph)
        return;
    m_scene.reset();
    update();
    emit pictureChanged();
}

/// The selection if it is in view, otherwise the box nearest the middle.
std::optional<Canvas::Pin> Canvas::steadiestPin() const
{
    const Layout& layout = m_scene->layout();
    const Rect area = m_camera.area();
    BoxId best = m_highlight.selected;
    if (!best.valid() || !area.contains({layout.drawing.boxes[best].left, layout.drawing.boxes[best].top})) {
        best = {};
        double least = 0;
        layout.boxIndex.query(area, 4 / m_camera.scale, [&](const SpatialIndex::Item& item) {
            const double distance =
                std::hypot(item.bounds.centre().x - area.centre().x, item.bounds.centre().y - area.centre().y);
            if (!layout.view.boxes[BoxId(item.id)].isStub() && (!best.valid() || distance < least))
                std::tie(best, least) = std::pair(BoxId(item.id), distance);
        });
    }
    if (!best.valid())
        return std::nullopt;
    const Rect& rect = layout.drawing.boxes[best];
    return Pin{restoreEntry(saveEntry(*layout.model, layout.view.boxes[best].entry), *m_document.model()),
               m_camera.toPixel({rect.left, rect.top})};
}

void Canvas::takeScene()
{
    const std::shared_ptr<const Scene>& next = m_view.scene();
    const bool sameLayout = m_scene && &m_scene->layout() == &next->layout();
    const bool startsAfresh = !m_scene || (!sameLayout && m_view.state().focus != m_drawnFocus);
    std::optional<Pin> pin;
    const bool onlyRedrawn = m_scene && !m_pin && m_scene->layout().model == next->layout().model &&
                             m_scene->layout().request.view == next->layout().request.view &&
                             m_scene->layout().request.addedDependencies == next->layout().request.addedDependencies;
    const bool rests = onlyRedrawn && m_resting != Resting::No;
    if (!sameLayout && !startsAfresh && !rests)
        pin = m_pin ? std::exchange(m_pin, std::nullopt) : steadiestPin();
    m_scene = next;
    m_highlight = {};
    if (!sameLayout)
        m_drawnFocus = m_view.state().focus;

    if (const BoxId box = pin ? next->layout().view.boxOf(pin->entry) : BoxId(); box.valid()) {
        const Rect& rect = next->layout().drawing.boxes[box];
        place(pin->centred ? rect.centre() : Point{rect.left, rect.top}, pin->pixel, m_camera.scale);
    } else if (!sameLayout && rests) {
        followStage();
    } else if (!sameLayout) {
        showStart();
        if (!m_revealWaiting && m_view.selection().valid())
            m_revealWaiting = 0;
    }
    updateHighlight();
    emit pictureChanged();
    settle();
}

/// Does what had to wait for the layout.
void Canvas::settle()
{
    if (!m_view.isBusy() && !scene())
        update(); // to say that there is no picture
    if (m_view.isBusy() || !scene())
        return;
    m_pin.reset();
    const auto reveals = std::exchange(m_revealWaiting, std::nullopt);
    if (std::exchange(m_startWaiting, false))
        showStart();
    if (const auto camera = std::exchange(m_cameraWaiting, std::nullopt)) {
        moveCamera({}, camera->second);
        centreOn(camera->first);
    } else if (reveals) {
        revealSelection(*reveals);
    }
}

void Canvas::restoreCamera(Point centre, double scale)
{
    m_cameraWaiting = {centre, scale};
    settle();
}

void Canvas::returnToStart()
{
    m_startWaiting = true;
    settle();
}

void Canvas::updateHighlight()
{
    if (!scene())
        return;
    const FoldedView& view = m_scene->layout().view;
    const Entry& selection = m_view.selection();
    m_highlight.selected = view.boxOf(selection);
    m_highlight.selectedChip = selection.node;
    m_highlight.selectedNote = m_view.selectedNote();
    m_highlight.alsoSelected.clear();
    for (const Entry& entry : m_view.selected())
        m_highlight.alsoSelected.push_back(view.boxOf(entry));
    std::sort(m_highlight.alsoSelected.begin(), m_highlight.alsoSelected.end());
    m_highlight.searchHits.assign(m_search.hits().empty() ? 0 : view.boxes.size(), 0);
    for (const NodeId hit : m_search.hits()) {
        if (view.boxOfNode[hit].valid())
            ++m_highlight.searchHits[view.boxOfNode[hit]];
    }
    update();
}

void Canvas::setHovered(BoxId box)
{
    if (std::exchange(m_highlight.hovered, box) != box)
        update();
}

const PlacedNote* Canvas::selectedNote() const
{
    if (!scene() || !m_view.selectedNote())
        return nullptr;
    const auto found = std::ranges::find(m_scene->notes(), m_view.selectedNote(),
                                         [](const PlacedNote& note) { return std::optional(note.index); });
    return found == m_scene->notes().end() ? nullptr : &*found;
}

void Canvas::shiftSelectedNote(Point shift)
{
    m_highlight.noteShift = shift;
    update();
}

PictureOptions Canvas::picture() const
{
    PictureOptions picture = m_view.picture();
    const Rect area = areaInView();
    picture.area.reset();
    if (picture.scope == PictureOptions::Scope::View)
        picture.area = {std::round(area.left), std::round(area.top), std::round(area.right), std::round(area.bottom)};
    return picture;
}

int Canvas::gutterWidth() const
{
    return std::clamp(width() / 11, 60, 130);
}

QRect Canvas::gutter() const
{
    const Size size = scene() ? m_scene->layout().drawing.size : Size();
    const QRect below(0, m_bandHeight, width(), height() - m_bandHeight);
    if (size.width <= 0 || QRectF(below).contains(m_camera.toPixels({0, 0, size.width, size.height})))
        return {};
    return below.adjusted(width() - gutterWidth(), 0, 0, 0);
}

QRectF Canvas::stage() const
{
    return QRectF(rect()).adjusted(0, m_bandHeight, -gutter().width(), 0);
}

Rect Canvas::areaInView() const
{
    const Point first = m_camera.toDrawing(stage().topLeft());
    const Point last = m_camera.toDrawing(stage().bottomRight());
    return {first.x, first.y, last.x, last.y};
}

void Canvas::setBandHeight(int height)
{
    if (std::exchange(m_bandHeight, height) != height)
        followStage();
}

void Canvas::followStage()
{
    if (!m_scene)
        return;
    if (m_resting == Resting::AtStart)
        showStart();
    else if (m_resting == Resting::OnWhole)
        fit();
    else
        moveCamera(m_camera.origin, m_camera.scale);
}

/// A small drawing is enlarged only on a large canvas.
double Canvas::fittingScale() const
{
    const double room = std::max(height() - m_bandHeight - 2 * Margin, Margin);
    return std::min({std::clamp(room / 800, 1.0, 1.5),
                     (width() - 2 * Margin) / std::max(m_scene->bounds().width(), 1.0),
                     room / std::max(m_scene->bounds().height(), 1.0)});
}

/// Once its text is too small, a drawing gets narrower only as far as it must to fit.
double Canvas::stretchAt(double scale) const
{
    const bool isDeep = m_scene->bounds().height() * scale > height() - m_bandHeight;
    const double across =
        (width() - (isDeep ? gutterWidth() : 0) - 2 * Margin) / std::max(m_scene->bounds().width(), 1.0);
    return std::clamp(std::min(across, Camera::TextScale) / scale, 1.0, LargestStretch);
}

/// The whole graph if its names can be read like that, and otherwise its beginning.
void Canvas::showStart()
{
    fit();
    if (!m_camera.showsNames()) {
        const Layout& layout = m_scene->layout();
        const Rect& bounds = m_scene->bounds();
        const QRectF room = QRectF(rect()).adjusted(Margin, m_bandHeight + Margin, -gutterWidth() - Margin, -Margin);
        const double scale = std::min(std::clamp(room.width() / bounds.width(), DetailScale, CloseScale),
                                      std::max(room.height() / StartDepth, Camera::NameScale));
        double middle = bounds.centre().x;
        if (bounds.width() * scale > room.width() + 1) { // then show where most of the first screen's nodes are
            std::vector<std::pair<double, std::size_t>> columns;
            std::size_t total = 0;
            layout.boxIndex.query(
                {bounds.left, 0, bounds.right, room.height() / scale}, 0, [&](const SpatialIndex::Item& item) {
                    total += columns
                                 .emplace_back(item.bounds.centre().x,
                                               layout.model->nodeCountOf(layout.view.boxes[BoxId(item.id)].entry))
                                 .second;
                });
            std::sort(columns.begin(), columns.end());
            std::size_t passed = 0;
            for (auto column = columns.begin(); column != columns.end() && 2 * passed <= total;
                 passed += column++->second)
                middle = column->first;
            const double half = room.width() / scale / 2;
            middle = std::clamp(middle, bounds.left + half, bounds.right - half);
        }
        const double spare = std::max(room.height() - bounds.height() * scale, 0.0);
        place({middle, bounds.top}, {room.center().x(), room.top() + spare / 2}, scale);
    }
    m_resting = Resting::AtStart;
}

void Canvas::fit()
{
    if (!m_scene)
        return;
    place(m_scene->bounds().centre(), {width() / 2.0, (height() + m_bandHeight) / 2.0}, fittingScale());
    m_resting = Resting::OnWhole;
}

void Canvas::moveCamera(Point origin, double scale)
{
    if (!m_scene)
        return;
    // The drawing never leaves the view altogether.
    const Rect& bounds = m_scene->bounds();
    const double stretch = stretchAt(scale);
    const double across = scale * stretch;
    const auto within = [](double value, double low, double high) { return std::max(low, std::min(value, high)); };
    m_camera = {
        {within(origin.x, bounds.left - (width() - gutterWidth() - Margin) / across, bounds.right - Margin / across),
         within(origin.y, bounds.top - (height() - Margin) / scale, bounds.bottom - (m_bandHeight + Margin) / scale)},
        scale,
        QSizeF(this->size()),
        stretch};
    m_resting = Resting::No;
    update();
    emit cameraChanged();
}

void Canvas::place(Point point, QPointF pixel, double scale)
{
    if (m_scene)
        moveCamera({point.x - pixel.x() / scale / stretchAt(scale), point.y - pixel.y() / scale}, scale);
}

void Canvas::panBy(QPointF pixels)
{
    place(m_camera.origin, pixels, m_camera.scale);
}

void Canvas::zoomAt(QPointF pixel, double factor)
{
    if (m_scene)
        place(m_camera.toDrawing(pixel), pixel,
              std::clamp(m_camera.scale * factor, std::min(m_camera.scale, fittingScale() / 2), LargestScale));
}

void Canvas::centreOn(Point point)
{
    place(point, QRectF(rect()).center(), m_camera.scale);
}

void Canvas::revealSelection(double leastScale)
{
    const PlacedNote* note = selectedNote();
    if (!scene() || (!note && !m_highlight.selected.valid()))
        return;
    const Rect target =
        note ? united(note->anchor, note->bounds) : m_scene->layout().drawing.boxes[m_highlight.selected];
    if (m_camera.scale < leastScale || !m_camera.showsNames())
        place(target.centre(), stage().center(), CloseScale);
    QRectF box = m_camera.toPixels(target);
    if (gutter().isEmpty() && stage().contains(box))
        return;
    const QRectF view = QRectF(rect()).adjusted(Margin, m_bandHeight + Lookahead, -gutterWidth() - Margin, -Lookahead);
    box.setSize(box.size().boundedTo(view.size())); // of a large frame, the title is what counts
    if (!view.marginsAdded(QMarginsF() + 3 * Lookahead).contains(box))
        panBy(view.center() - box.center());
    else if (!view.contains(box))
        panBy(
            {std::clamp(0.0, view.left() - box.left(), std::max(view.left() - box.left(), view.right() - box.right())),
             std::clamp(0.0, view.top() - box.top(), std::max(view.top() - box.top(), view.bottom() - box.bottom()))});
}

BoxId Canvas::boxAt(QPointF pixel) const
{
    return scene() ? m_scene->layout().boxAt(m_camera.toDrawing(pixel)) : BoxId();
}

QRectF Canvas::pixelRectOf(const Entry& entry) const
{
    const BoxId box = scene() ? m_scene->layout().view.boxOf(entry) : BoxId();
    return box.valid() ? m_camera.toPixels(m_scene->layout().drawing.boxes[box]) : QRectF();
}

void Canvas::toggle(BoxId id, std::optional<QPointF> pointer)
{
    const FoldedView::Box box = m_scene->layout().view.boxes[id];
    if (box.isBundle())
        return m_view.setFoldsKernels(false);
    if (box.kind != Kind::Folded && box.kind != Kind::Frame)
        return;
    const Entry group = Entry::of(box.entry.first);
    const QRectF pixels = pixelRectOf(group);
    const QRectF title(pixels.topLeft(), QSizeF(200 * m_camera.stretch, metrics::TitleHeight) * m_camera.scale);
    if (box.kind == Kind::Folded || (pointer ? title.contains(*pointer) : stage().contains(title)))
        m_pin = {group, pixels.topLeft()};
    else
        m_pin = {group, pointer.value_or(stage().center()), true};
    m_view.setOpen(group.first, box.kind == Kind::Folded);
    m_view.select(group);
    m_revealWaiting =
        pointer ? std::nullopt : std::optional(0.0); // with no pointer to stay under, it is better wholly in view
}

/// A drawing that goes on below the stage fades out. The keyboard's focus is a line around the stage.
void Canvas::paintEdges(QPainter& painter) const
{
    constexpr double Fade = 28;
    const QRectF area = stage();
    if (m_scene && m_camera.toPixels(m_scene->bounds()).bottom() > area.bottom()) {
        QColor clear = m_theme->canvas;
        clear.setAlpha(0);
        QLinearGradient gradient(0, area.bottom() - Fade, 0, area.bottom());
        gradient.setStops({{0, clear}, {1, m_theme->canvas}});
        painter.fillRect(QRectF(area.left(), area.bottom() - Fade, area.width(), Fade), gradient);
    }
    if (hasFocus() && window()->testAttribute(Qt::WA_KeyboardFocusChange)) {
        painter.setPen(QPen(m_theme->accent, 2, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
        painter.setBrush(Qt::NoBrush);
        painter.drawRect(area.adjusted(1, 1, -1, -1));
    }
}

void Canvas::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    painter.fillRect(rect(), m_theme->canvas);
    if (m_scene && !m_scene->layout().view.boxes.empty()) {
        paintScene({painter, *m_scene, *m_theme, m_camera, m_highlight, false});
    } else if (!m_view.isBusy()) {
        painter.setPen(m_theme->faintText);
        painter.drawText(rect(), Qt::AlignCenter,
                         m_scene ? "This graph has no nodes."
                                 : "The layout did not finish.\nChoose an engine under View ▸ Layout to try again.");
    }
    paintEdges(painter);
}

void Canvas::resizeEvent(QResizeEvent*)
{
    m_camera.size = size();
    followStage();
    emit cameraChanged();
}

} // namespace fxlens
