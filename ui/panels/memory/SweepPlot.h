#pragma once

#include "core/lenses/memory/Sweep.h"

#include <QWidget>

namespace fxlens {

/// The peak against the value of a symbol, both on logarithmic axes, with a line for the GPU's capacity.
class SweepPlot : public QWidget
{
public:
    SweepPlot();

    /// In rising order of value.
    void setPoints(std::vector<SweepPoint> points, std::optional<std::int64_t> capacity);
    void setCurrent(std::optional<std::int64_t> value);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    std::vector<SweepPoint> m_points;
    std::optional<std::int64_t> m_capacity;
    std::optional<std::int64_t> m_current;
};

} // namespace fxlens
