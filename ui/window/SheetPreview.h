#pragma once

#include <QImage>
#include <QWidget>
#include <functional>

namespace fxlens {

/// Shows an image in the middle of a backdrop, with a chequerboard where it is transparent.
class SheetPreview : public QWidget
{
public:
    SheetPreview();

    void setImage(const QImage& image);
    [[nodiscard]] const QImage& image() const { return m_image; }
    /// The largest image that fits.
    [[nodiscard]] QSizeF room() const;

    std::function<void()> onResize;

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    QImage m_image;
};

} // namespace fxlens
