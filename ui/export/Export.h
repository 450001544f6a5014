#pragma once

#include "ui/export/Sheet.h"

#include <QImage>

namespace fxlens {

enum class ExportFormat : std::uint8_t { Svg, Png, Pdf, Dot };

/// The format that a file name's ending asks for. Throws Error if it is none of them.
[[nodiscard]] ExportFormat exportFormatOf(const QString& path);

/// The pixels of a PNG for each unit of the sheet. Throws Error, with the scale that fits, if it would be too large.
[[nodiscard]] double pngScale(const Sheet& sheet);
/// Unless `exact`, it drops what is too small to see. Throws Error if memory runs out.
[[nodiscard]] QImage imageOf(const Sheet& sheet, double scale, bool exact = true);

/// The parts of the sheet that a PDF's pages show, row by row. They overlap a little, and empty ones are left out.
[[nodiscard]] std::vector<QRectF> pdfPages(const Sheet& sheet);

/// The file is replaced whole or left alone. Throws Error.
void exportSheet(const Sheet& sheet, const QString& path);

} // namespace fxlens
