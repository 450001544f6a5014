#include "ui/panels/memory/MemoryTimeline.h"

#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QComboBox>
#include <QMouseEvent>
#include <QPainter>
#include <numeric>

namespace fxlens {
namespace {

/// Indexed by StorageKind. Parameters, activations and gradients look as they do in the step's chart.
constexpr std::array<Hue, StorageKindCount> KindHues{Hue::Grey, Hue::Sky, Hue::Blue, Hue::Purple, Hue::Green};

double totalOf(const BytesByKind& bytes)
{
    return std::accumulate(bytes.begin(), bytes.end(), 0.0);
}

} // namespace

MemoryTimeline::MemoryTimeline(OpenDocument& document, View& view)
    : LensPanel(document)
    , m_view(view)
    , m_device(new QComboBox(this))
{
    setObjectName("timeline");
    setAccessibleName("Live memory along the run");
    setFocusPolicy(Qt::StrongFocus);
    setMinimumHeight(120);
    m_device->setAccessibleName("Device of the timeline");
    connect(m_device, &QComboBox::activated, this, &MemoryTimeline::refresh);
    hide();
    const auto showIfNeeded = [this] {
        setVisible(m_view.lens() == findLens("memory") && !m_document.showsStep() && !m_document.comparison() &&
                   m_document.analysis() && m_document.analysis()->result<MemoryResult>().peakBytes);
    };
    connect(&view, &View::lensChanged, this, showIfNeeded);
    connect(&document, &OpenDocument::analysisChanged, this, showIfNeeded);
    connect(&view, &View::selectionChanged, this, qOverload<>(&QWidget::update));
}

void MemoryTimeline::refresh()
{
    const auto& result = m_document.analysis()->result<MemoryResult>();
    const QString chosen = m_device->currentText();
    m_device->clear();
    m_device->addItem("All devices");
    for (const DeviceMemory& device : result.devices)
        m_device->addItem(device.name.empty() ? "Unknown device" : displayed(device.name, 20));
    m_device->setCurrentText(chosen);
    m_device->setVisible(result.devices.size() > 1);

    const int device = m_device->currentIndex() - 1;
    m_bytes = result.timeline(device < 0 ? std::nullopt : std::optional<std::size_t>(device));
    m_peak = device < 0 ? result.peakNode : result.devices[static_cast<std::size_t>(device)].peakNode;
    const Graph& graph = m_document.model()->graph;
    for (m_first = NodeId(0); m_first.index + 1 < m_bytes.size() && !isCall(graph.op(m_first));)
        ++m_first.index;
    m_top = 1;
    for (const BytesByKind& bytes : m_bytes)
        m_top = std::max(m_top, totalOf(bytes));

    // The line for the capacity is drawn where it can be compared, and would not flatten the chart.
    m_capacity.reset();
    const bool onOneGpu = result.devices.size() == 1 || (device >= 0 && m_device->currentText() != "cpu");
    if (result.gpu && result.gpu->capacity && onOneGpu && static_cast<double>(*result.gpu->capacity) < 2 * m_top)
        m_capacity = *result.gpu->capacity;
    m_top = std::max(m_top, m_capacity.value_or(0));
    update();
}

QRectF MemoryTimeline::plot() const
{
    return QRectF(rect()).adjusted(76, 50, -14, -8);
}

double MemoryTimeline::xOf(NodeId node) const
{
    const double steps = std::max(1.0, static_cast<double>(m_bytes.size()) - m_first.index);
    return plot().left() + plot().width() * (std::max(node, m_first).index - m_first.index + 0.5) / steps;
}

double MemoryTimeline::yOf(double bytes) const
{
    return plot().bottom() - plot().height() * bytes / m_top;
}

NodeId MemoryTimeline::nodeAt(double x) const
{
    const auto indexAt = [this](double pixel) {
        const double step =
            (pixel - plot().left()) / plot().width() * static_cast<double>(m_bytes.size() - m_first.index);
        return std::min(m_first.index + static_cast<std::size_t>(std::max(step, 0.0)), m_bytes.size() - 1);
    };
    NodeId highest(indexAt(x));
    for (const NodeId node : IdRange<NodeId>{highest.index, indexAt(x + 1)})
        highest = totalOf(m_bytes[node]) > totalOf(m_bytes[highest]) ? node : highest;
    return highest;
}

void MemoryTimeline::paintAreas(QPainter& painter) const
{
    const Theme& theme = themeOf(*this);
    // Setting the pixels is several times faster than asking QPainter for thousands of thin rectangles.
    const QRect area = plot().toRect();
    QImage image(area.size().expandedTo({1, 1}), QImage::Format_RGB32);
    image.fill(theme.surface);
    auto* pixels = reinterpret_cast<QRgb*>(image.bits());
    for (int x = 0; x < area.width(); ++x) {
        const BytesByKind& bytes = m_bytes[nodeAt(area.left() + x)];
        double below = 0;
        int y = area.height();
        for (std::size_t kind = 0; kind < StorageKindCount; ++kind) {
            below += static_cast<double>(bytes[kind]);
            const QRgb colour = theme.colour(KindHues[kind]).rgb();
            for (const int top = std::max(0, qRound(area.height() * (1 - below / m_top))); y > top;)
                pixels[--y * image.width() + x] = colour;
        }
    }
    painter.drawImage(area.topLeft(), image);
}

void MemoryTimeline::paintLegend(QPainter& painter) const
{
    const Theme& theme = themeOf(*this);
    const bool hasTitle = width() >= (m_device->isVisible() ? 680 : 520);
    painter.setFont(sansFont(11, QFont::DemiBold));
    painter.drawText(QPointF(14, 22), hasTitle ? "LIVE MEMORY" : "");
    painter.setFont(sansFont(11));
    double x = hasTitle ? 116 : 14;
    for (std::size_t kind = 0; kind < StorageKindCount; ++kind) {
        if (std::none_of(m_bytes.begin(), m_bytes.end(), [kind](const BytesByKind& bytes) { return bytes[kind] > 0; }))
            continue;
        const QString name = toQt(storageKindName(static_cast<StorageKind>(kind)));
        painter.fillRect(QRectF(x, 13, 9, 9), theme.colour(KindHues[kind]));
        painter.drawText(QPointF(x + 14, 22), name);
        x += 28 + painter.fontMetrics().horizontalAdvance(name);
    }
}

void MemoryTimeline::paintMarker(QPainter& painter, NodeId node, const QColor& colour) const
{
    const double x = xOf(node);
    painter.setPen(QPen(colour, 1.5));
    painter.drawLine(QPointF(x, plot().top() - 3), QPointF(x, plot().bottom()));
    constexpr double LabelReach = 240;
    const NodeId selected = m_view.selection().node;
    if (selected.valid() && node != selected && std::abs(xOf(selected) - x) < LabelReach)
        return; // the selection's label takes the room
    const QString text = displayed(concat(node == m_peak ? "Peak: " : "", formatBytes(totalOf(m_bytes[node])), " at ",
                                          m_document.model()->graph.name(node)),
                                   60);
    const double width = painter.fontMetrics().horizontalAdvance(text) + 8;
    const QRectF label(std::max(0.0, std::min(x - width / 2, plot().right() - width)), plot().top() - 19, width, 15);
    painter.fillRect(label, themeOf(*this).surface);
    painter.drawText(label, Qt::AlignCenter, text);
}

void MemoryTimeline::paintEvent(QPaintEvent*)
{
    const Theme& theme = themeOf(*this);
    QPainter painter(this);
    painter.setPen(theme.faintText);
    painter.setFont(sansFont(11));
    if (!isCurrent() || m_bytes.empty())
        return;
    paintLegend(painter);
    paintAreas(painter);
    const QRectF axis(0, plot().top() - 4, plot().left() - 8, plot().height() + 6);
    painter.drawText(axis, Qt::AlignRight | Qt::AlignTop, toQt(formatBytes(m_top)));
    painter.drawText(axis, Qt::AlignRight | Qt::AlignBottom, "0");

    painter.setRenderHint(QPainter::Antialiasing);
    if (m_capacity) {
        painter.setPen(QPen(theme.colour(Hue::Red), 1.5, Qt::DashLine));
        painter.drawLine(QPointF(plot().left(), yOf(*m_capacity)), QPointF(plot().right(), yOf(*m_capacity)));
    }
    if (m_peak.valid())
        paintMarker(painter, m_peak, theme.ink(Hue::Red));
    if (const NodeId selected = m_view.selection().node; selected.valid())
        paintMarker(painter, selected, theme.text);
}

void MemoryTimeline::resizeEvent(QResizeEvent*)
{
    m_device->setGeometry(width() - 144, 4, 130, 26);
}

void MemoryTimeline::mouseMoveEvent(QMouseEvent* event)
{
    if (!m_bytes.empty() && event->buttons() & Qt::LeftButton)
        m_view.select(Entry::of(nodeAt(event->position().x())));
}

/// Groups open only at the end of a drag, and not for every node that it passes.
void MemoryTimeline::mouseReleaseEvent(QMouseEvent*)
{
    m_view.select(m_view.selection(), View::Reveal::Yes);
}

void MemoryTimeline::keyPressEvent(QKeyEvent* event)
{
    if (m_bytes.empty() || (event->key() != Qt::Key_Left && event->key() != Qt::Key_Right))
        return LensPanel::keyPressEvent(event);
    const NodeId from = m_view.selection().node.valid() ? m_view.selection().node : m_first;
    const std::size_t next = event->key() == Qt::Key_Left ? std::max(from.index, 1U) - 1 : from.index + 1;
    m_view.reveal(NodeId(std::min(next, m_bytes.size() - 1)));
}

} // namespace fxlens
