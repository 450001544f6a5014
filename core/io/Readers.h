#pragma once

#include "core/graph/Document.h"
#include "core/io/InputFile.h"

namespace fxlens {

class Twins;

/// Reads a file with the reader that its first bytes call for. Throws NoGraph, saying what the file is, if it is of a
/// format that holds nothing for fxlens. `twins` may be null.
[[nodiscard]] Document readByContent(InputFile& file, const ReadJob& job, Twins* twins);

} // namespace fxlens
