#include "ui/window/SheetPreview.h"

#include "ui/panels/Parts.h"

#include <QPainter>

namespace fxlens {

SheetPreview::SheetPreview()
{
    setObjectName("exportPreview");
    setAccessibleName("Preview");
    setMinimumSize(240, 200);
}

void SheetPreview::setImage(const QImage& image)
{
    m_image = image;
    update();
}

QSizeF SheetPreview::room() const
{
    return size() - QSize(24, 24);
}

void SheetPreview::paintEvent(QPaintEvent*)
{
    constexpr int Square = 8;
    const Theme& theme = themeOf(*this);
    QPainter painter(this);
    painter.fillRect(rect(), theme.inset);
    if (m_image.isNull())
        return;
    QRect place({}, m_image.deviceIndependentSize().toSize());
    place.moveCenter(rect().center());

    QPixmap chequers(2 * Square, 2 * Square);
    chequers.fill(Qt::white);
    for (const int corner : {0, Square})
        QPainter(&chequers).fillRect(corner, corner, Square, Square, Theme::of(false).divider);
    painter.drawTiledPixmap(place, chequers);
    painter.drawImage(place.topLeft(), m_image);
    painter.setPen(theme.border);
    painter.drawRect(place.adjusted(-1, -1, 0, 0));
}

void SheetPreview::resizeEvent(QResizeEvent*)
{
    if (onResize)
        onResize();
}

} // namespace fxlens
