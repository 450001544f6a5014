#pragma once

#include "core/graph/Document.h"
#include "core/io/InputFile.h"

namespace fxlens {

/// Reads the exported programs in a zip archive that `torch.export.save` wrote, and none of its other members.
/// Throws NoGraph, saying what it is, for an archive of another kind, such as a checkpoint.
[[nodiscard]] Document readArchive(File file, const ReadJob& job);

} // namespace fxlens
