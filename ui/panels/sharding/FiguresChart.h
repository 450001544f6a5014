#pragma once

#include "core/lenses/sharding/ShardingLens.h"

#include <QWidget>

namespace fxlens {

/// Bars for what a rank sends, by mesh dimension and kind, and for its peak memory. Those of a pinned plan stand
/// beside them, to the same scale.
class FiguresChart : public QWidget
{
public:
    FiguresChart();

    void setFigures(const PlanFigures& figures, const std::optional<PlanFigures>& pinned);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    struct Bar {
        double share = 0;
        QString text;
    };
    struct Row {
        QString title;
        Hue hue = Hue::Red;
        std::array<Bar, 2> bars; ///< Of the plan, and of the pinned one.
    };

    std::vector<Row> m_rows;
    QStringList m_columns; ///< Their titles, if there are two.
};

} // namespace fxlens
