#pragma once

#include "core/lenses/memory/MemoryLens.h"
#include "ui/panels/LensPanel.h"

class QComboBox;

namespace fxlens {

/// The live bytes along the run, stacked by kind. It marks the selection, and clicking or dragging in it selects.
class MemoryTimeline : public LensPanel
{
public:
    MemoryTimeline(OpenDocument& document, View& view);

    /// Where the chart shows a node, in the widget's coordinates.
    [[nodiscard]] double xOf(NodeId node) const;

protected:
    void refresh() override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override { mouseMoveEvent(event); }
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    [[nodiscard]] QRectF plot() const;
    [[nodiscard]] double yOf(double bytes) const;
    /// The node with the most alive among those that a column of pixels stands for.
    [[nodiscard]] NodeId nodeAt(double x) const;
    void paintAreas(QPainter& painter) const;
    void paintLegend(QPainter& painter) const;
    void paintMarker(QPainter& painter, NodeId node, const QColor& colour) const;

    View& m_view;
    QComboBox* m_device;
    Column<NodeId, BytesByKind> m_bytes;
    NodeId m_first; ///< The first call. Inputs before it would only add a flat stretch.
    NodeId m_peak;
    double m_top = 1;
    std::optional<double> m_capacity;
};

} // namespace fxlens
