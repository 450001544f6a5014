#pragma once

#include "core/graph/Document.h"
#include "core/io/InputFile.h"

namespace fxlens {

class Twins;

/// Finds every graph in a text, in whichever text formats they are and whatever lies around them.
/// Throws NoGraph if there is none, and no graph break or recompilation either. Traces and graph files share graphs
/// with earlier ones through `twins`, if given.
[[nodiscard]] Document readText(InputFile& file, const ReadJob& job, Twins* twins);

} // namespace fxlens
