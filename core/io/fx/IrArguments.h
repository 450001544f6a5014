#pragma once

#include "core/graph/GraphBuilder.h"

namespace fxlens {

/// Takes one argument as `print(graph)` writes it from the front of `text`: `(%x, [1, 2], reflect)`, `{dim: -1}`.
///
/// This form writes strings without quotes, so it is not Python and not always unambiguous. Whatever is no node,
/// container or literal is taken as a string. Throws Error, with `line`, if a bracket is not closed.
[[nodiscard]] Argument takeIrArgument(std::string_view& text, GraphBuilder& builder, std::size_t line);

} // namespace fxlens
