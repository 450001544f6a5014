#include "ui/canvas/Canvas.h"

#include "core/layout/view/BoxText.h"
#include "ui/canvas/CanvasInput.h"
#include "ui/canvas/NoteInput.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/Search.h"
#include "ui/session/View.h"

#include <QMenu>
#include <QPainter>

namespace fxlens {
namespace {

using Kind = FoldedView::Box::Kind;

constexpr double Margin = 40;
constexpr double ReadableScale = 0.7;
/// A drawing that fits at this scale is shown whole, since its titles can still be read.
constexpr double LeastWholeScale = 0.55;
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
        m_revealWaiting = true;
        settle();
    });
}

const Scene* Canvas::scene() const
{
    return m_scene && m_scene->layout().model == m_document.model() ? m_scene.get() : nullptr;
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
    m_revealWaiting = false;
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
    if (!sameLayout && !startsAfresh)
        pin = m_pin ? std::exchange(m_pin, std::nullopt) : steadiestPin();
    m_scene = next;
    m_highlight = {};
    if (!sameLayout)
        m_drawnFocus = m_view.state().focus;

    if (const BoxId box = pin ? next->layout().view.boxOf(pin->entry) : BoxId(); box.valid()) {
        const Rect& rect = next->layout().drawing.boxes[box];
        const Point point = pin->centred ? rect.centre() : Point{rect.left, rect.top};
        moveCamera({point.x - pin->pixel.x() / m_camera.scale, point.y - pin->pixel.y() / m_camera.scale},
                   m_camera.scale);
    } else if (!sameLayout) {
        showStart();
        m_revealWaiting = m_revealWaiting || m_view.selection().valid();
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
    const bool reveals = std::exchange(m_revealWaiting, false);
    if (std::exchange(m_startWaiting, false))
        showStart();
    if (const auto camera = std::exchange(m_cameraWaiting, std::nullopt)) {
        moveCamera({}, camera->second);
        centreOn(camera->first);
    } else if (reveals) {
        revealSelection();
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
    const Rect area = m_camera.area();
    picture.area.reset();
    if (picture.scope == PictureOptions::Scope::View)
        picture.area = {std::round(area.left), std::round(area.top), std::round(area.right), std::round(area.bottom)};
    return picture;
}

double Canvas::fittingScale() const
{
    const Size size{m_scene->bounds().width(), m_scene->bounds().height()};
    return std::min({1.0, (width() - 2 * Margin) / std::max(size.width, 1.0),
                     (height() - 2 * Margin) / std::max(size.height, 1.0)});
}

/// The whole graph if it is readable like that, and otherwise its beginning.
void Canvas::showStart()
{
    fit();
    if (m_camera.scale < LeastWholeScale) {
        const Layout& layout = m_scene->layout();
        const Size size = layout.drawing.size;
        const double scale = std::clamp((width() - 2 * Margin) / size.width, ReadableScale, 0.9);
        double middle = size.width / 2;
        if (size.width * scale > width()) { // then show where most of the first screen's nodes are
            std::vector<std::pair<double, std::size_t>> columns;
            std::size_t total = 0;
            layout.boxIndex.query({0, 0, size.width, height() / scale}, 0, [&](const SpatialIndex::Item& item) {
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
        }
        const double top = std::min(-Margin / scale, (size.height - height() / scale) / 2);
        moveCamera({middle - width() / scale / 2, top}, scale);
    }
    m_atStart = true;
}

void Canvas::fit()
{
    if (!m_scene)
        return;
    m_camera.scale = fittingScale();
    centreOn(m_scene->bounds().centre());
}

void Canvas::moveCamera(Point origin, double scale)
{
    if (!m_scene)
        return;
    // The drawing never leaves the view altogether.
    const Rect& bounds = m_scene->bounds();
    const double keep = Margin / 2 / scale;
    m_camera = {{std::clamp(origin.x, bounds.left + keep - width() / scale, bounds.right - keep),
                 std::clamp(origin.y, bounds.top + keep - height() / scale, bounds.bottom - keep)},
                scale,
                QSizeF(this->size())};
    m_atStart = false;
    update();
    emit cameraChanged();
}

void Canvas::panBy(QPointF pixels)
{
    moveCamera(m_camera.toDrawing(-pixels), m_camera.scale);
}

void Canvas::zoomAt(QPointF pixel, double factor)
{
    if (!m_scene)
        return;
    const Point fixed = m_camera.toDrawing(pixel);
    const double scale =
        std::clamp(m_camera.scale * factor, std::min(m_camera.scale, fittingScale() / 2), LargestScale);
    moveCamera({fixed.x - pixel.x() / scale, fixed.y - pixel.y() / scale}, scale);
}

void Canvas::centreOn(Point point)
{
    moveCamera({point.x - width() / m_camera.scale / 2, point.y - height() / m_camera.scale / 2}, m_camera.scale);
}

void Canvas::revealSelection()
{
    const PlacedNote* note = selectedNote();
    if (!scene() || (!note && !m_highlight.selected.valid()))
        return;
    Rect target = note ? united(note->anchor, note->bounds) : m_scene->layout().drawing.boxes[m_highlight.selected];
    if (m_camera.scale < 0.5)
        moveCamera(m_camera.origin, 0.9);
    // Of a large frame, the title is what counts.
    target.right = std::min(target.right, target.left + (width() - 2 * Margin) / m_camera.scale);
    target.bottom = std::min(target.bottom, target.top + (height() - 2 * Margin) / m_camera.scale);
    const QRectF box(m_camera.toPixel({target.left, target.top}), m_camera.toPixel({target.right, target.bottom}));
    const QRectF view = QRectF(rect()).adjusted(Margin, Margin, -Margin, -Margin);
    if (!view.adjusted(-3 * Margin, -3 * Margin, 3 * Margin, 3 * Margin).contains(box))
        centreOn(target.centre());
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
    if (!box.valid())
        return {};
    const Rect& rect = m_scene->layout().drawing.boxes[box];
    return {m_camera.toPixel({rect.left, rect.top}), m_camera.toPixel({rect.right, rect.bottom})};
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
    const QRectF title(pixels.topLeft(), QSizeF(200, metrics::TitleHeight) * m_camera.scale);
    if (box.kind == Kind::Folded || (pointer ? title.contains(*pointer) : QRectF(rect()).contains(title)))
        m_pin = {group, pixels.topLeft()};
    else
        m_pin = {group, pointer.value_or(QRectF(rect()).center()), true};
    m_view.setOpen(group.first, box.kind == Kind::Folded);
    m_view.select(group);
    m_revealWaiting = !pointer; // with no pointer to stay under, it is better wholly in view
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
}

void Canvas::resizeEvent(QResizeEvent*)
{
    m_camera.size = size();
    if (m_scene && m_atStart)
        showStart();
    emit cameraChanged();
}

} // namespace fxlens
