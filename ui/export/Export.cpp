#include "ui/export/Export.h"

#include "core/base/Error.h"
#include "ui/export/DotExport.h"
#include "ui/export/SvgDevice.h"
#include "ui/scene/Label.h"
#include "ui/scene/QtText.h"

#include <QBuffer>
#include <QFileInfo>
#include <QPainter>
#include <QPdfWriter>

namespace fxlens {
namespace {

constexpr double PointsPerUnit = 0.75;
/// Neighbouring pages share this much, so that a box that one page cuts is whole on the next.
constexpr double PdfOverlap = 300;

void writeSvg(const Sheet& sheet, QIODevice& file)
{
    SvgDevice svg(file, sheet.size(), displayed(sheet.title()));
    QPainter painter(&svg);
    sheet.paint(painter, {{}, sheet.size()}, 1);
}

void writePdf(const Sheet& sheet, QIODevice& file)
{
    const std::vector<QRectF> pages = pdfPages(sheet);
    QPdfWriter pdf(&file);
    pdf.setCreator("fxlens");
    pdf.setTitle(displayed(sheet.title()));
    pdf.setResolution(72);
    pdf.setPageSize(QPageSize(pages.front().size() * PointsPerUnit, QPageSize::Point, {}, QPageSize::ExactMatch));
    pdf.setPageMargins({});
    QPainter painter(&pdf);
    for (const QRectF& page : pages) {
        if (&page != &pages.front())
            pdf.newPage();
        sheet.paint(painter, page, PointsPerUnit);
        if (pages.size() > 1) {
            const auto place = [](double start, double length) { return std::lround(start / length) + 1; };
            paintLabel(painter, {4, 10},
                       QString("Row %1, column %2")
                           .arg(place(page.top(), page.height() - PdfOverlap))
                           .arg(place(page.left(), page.width() - PdfOverlap)),
                       sansFont(8), sheet.theme().faintText);
        }
    }
}

} // namespace

FileKind pictureKindOf(const std::string& path)
{
    const qsizetype index = QStringList{"svg", "png", "pdf", "dot"}.indexOf(QFileInfo(toQt(path)).suffix().toLower());
    if (index < 0)
        throw Error("a picture's name must end in .svg, .png, .pdf or .dot; export also writes .html", 0, path);
    return std::array{FileKind::Svg, FileKind::Png, FileKind::Pdf, FileKind::Dot}[static_cast<std::size_t>(index)];
}

double pngScale(const Sheet& sheet)
{
    // Qt's rasteriser works in 16-bit coordinates, and this many pixels take 1 GiB.
    constexpr double LongestSide = 32000;
    constexpr double MostPixels = 1 << 28;
    const QSizeF size = sheet.size();
    const double largest = std::min(LongestSide / std::max(size.width(), size.height()),
                                    std::sqrt(MostPixels / size.width() / size.height()));
    const double scale = sheet.options().scale.value_or(largest >= 2 ? 2 : 1);
    if (scale > largest) {
        throw Error(QString("a PNG of %1 × %2 pixels is too large. Use SVG or PDF, close some groups, or lower the "
                            "scale: --scale %3 fits")
                        .arg(size.width() * scale, 0, 'f', 0)
                        .arg(size.height() * scale, 0, 'f', 0)
                        .arg(largest * 0.95, 0, 'g', 2)
                        .toStdString());
    }
    return scale;
}

QImage imageOf(const Sheet& sheet, double scale, bool exact)
{
    QImage image((sheet.size() * scale).toSize().expandedTo({1, 1}),
                 sheet.background().isValid() ? QImage::Format_RGB32 : QImage::Format_ARGB32_Premultiplied);
    if (image.isNull())
        throw Error("there is not enough memory for a PNG of this size");
    image.fill(Qt::transparent);
    QPainter painter(&image);
    sheet.paint(painter, {{}, sheet.size()}, scale, exact);
    painter.end();
    return image;
}

std::vector<QRectF> pdfPages(const Sheet& sheet)
{
    // Viewers refuse a page of more than 200 inches.
    constexpr double LongestSide = 200 * 72 / PointsPerUnit;
    const auto countFor = [](double length) {
        return std::max(1, static_cast<int>(std::ceil((length - PdfOverlap) / (LongestSide - PdfOverlap))));
    };
    const int columns = countFor(sheet.size().width());
    const int rows = countFor(sheet.size().height());
    const QSizeF step((sheet.size().width() - PdfOverlap) / columns, (sheet.size().height() - PdfOverlap) / rows);
    std::vector<QRectF> pages;
    for (int row = 0; row < rows; ++row) {
        for (int column = 0; column < columns; ++column) {
            const QRectF page({column * step.width(), row * step.height()}, step + QSizeF(PdfOverlap, PdfOverlap));
            if (pages.empty() || sheet.hasContentIn(page))
                pages.push_back(page);
        }
    }
    return pages;
}

std::string pngBytes(const QImage& image)
{
    QBuffer buffer;
    if (!buffer.open(QIODevice::WriteOnly) || !image.save(&buffer, "PNG"))
        throw Error("there is not enough memory for a PNG of this size");
    return buffer.data().toStdString();
}

std::string pictureBytes(const Sheet& sheet, FileKind kind)
{
    if (kind == FileKind::Png)
        return pngBytes(imageOf(sheet, pngScale(sheet)));
    if (kind == FileKind::Dot)
        return sheetAsDot(sheet);
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    (kind == FileKind::Pdf ? writePdf : writeSvg)(sheet, buffer);
    return buffer.data().toStdString();
}

} // namespace fxlens
