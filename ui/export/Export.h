#pragma once

#include "core/workspace/FileKind.h"
#include "ui/export/Sheet.h"

#include <QImage>

namespace fxlens {

/// The kind of picture that a file name's ending asks for. Throws Error if it is none.
[[nodiscard]] FileKind pictureKindOf(const std::string& path);

/// The pixels of a PNG for each unit of the sheet. Throws Error, with the scale that fits, if it would be too large.
[[nodiscard]] double pngScale(const Sheet& sheet);
/// Unless `exact`, it drops what is too small to see. Throws Error if memory runs out.
[[nodiscard]] QImage imageOf(const Sheet& sheet, double scale, bool exact = true);

/// The parts of the sheet that a PDF's pages show, row by row. They overlap a little, and empty ones are left out.
[[nodiscard]] std::vector<QRectF> pdfPages(const Sheet& sheet);

/// These two give the contents of a file, or throw Error.
[[nodiscard]] std::string pngBytes(const QImage& image);
[[nodiscard]] std::string pictureBytes(const Sheet& sheet, FileKind kind);

} // namespace fxlens
