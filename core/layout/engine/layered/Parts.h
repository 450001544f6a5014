#pragma once

#include "core/layout/engine/layered/FlatGraph.h"

#include <stop_token>

namespace fxlens::layered {

/// Draws each connected part of a scope and packs them: those with ports side by side, the rest on shelves.
[[nodiscard]] FlatDrawing drawParts(const FlatGraph& graph, const std::stop_token& stop);

} // namespace fxlens::layered
