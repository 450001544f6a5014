#pragma once

#include "core/lenses/memory/Sweep.h"

#include <QWidget>

namespace fxlens {

/// The peak against the value of a symbol, until it is well past the GPU's capacity and today's peak.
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
    [[nodiscard]] double bytesAt(double value) const;
    void chooseRange();

    std::vector<SweepPoint> m_points;
    std::optional<std::int64_t> m_capacity;
    std::optional<std::int64_t> m_current;
    double m_lastValue = 1; ///< These two end the axes, which start at zero.
    double m_mostBytes = 1;
};

} // namespace fxlens
