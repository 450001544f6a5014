#pragma once

#include <QPaintDevice>
#include <memory>

class QIODevice;

namespace fxlens {

class SvgEngine;

/// Paint on it to write SVG. Unlike QSvgGenerator, which keeps six digits, it writes each coordinate to a hundredth
/// of a pixel at any size. It also keeps tooltips, and gives each text its width, so that a browser with other
/// fonts shows the same picture. It knows what scenes use: solid colours, paths, `paintLabel`, and a rectangular clip.
class SvgDevice : public QPaintDevice
{
public:
    SvgDevice(QIODevice& file, QSizeF size, const QString& title);
    ~SvgDevice() override;

    [[nodiscard]] QPaintEngine* paintEngine() const override;

protected:
    [[nodiscard]] int metric(PaintDeviceMetric metric) const override;

private:
    QSizeF m_size;
    std::unique_ptr<SvgEngine> m_engine;
};

} // namespace fxlens
