#pragma once

#include "ui/scene/Label.h"

#include <QPaintEngine>
#include <QPainter>
#include <QPainterPath>

namespace fxlens {

/// A paint engine that is handed a scene as paths and whole strings. Each takes its look from the painter.
class PathEngine : public QPaintEngine, public Markup
{
public:
    PathEngine()
        : QPaintEngine(AllFeatures)
    {
    }

    [[nodiscard]] Type type() const override { return User; }
    void updateState(const QPaintEngineState&) override {}
    void drawPixmap(const QRectF&, const QPixmap&, const QRectF&) override { qFatal("a scene has no pixmaps"); }
    void drawPath(const QPainterPath& path) override { writePath(path, painter()->brush()); }

    using QPaintEngine::drawPolygon;
    void drawPolygon(const QPointF* points, int count, PolygonDrawMode mode) override
    {
        QPainterPath path;
        path.addPolygon(QList<QPointF>(points, points + count));
        if (mode != PolylineMode)
            path.closeSubpath();
        writePath(path, mode == PolylineMode ? QBrush() : painter()->brush());
    }

private:
    virtual void writePath(const QPainterPath& path, const QBrush& brush) = 0;
};

} // namespace fxlens
