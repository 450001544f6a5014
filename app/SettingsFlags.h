#pragma once

#include "app/Commands.h"

namespace fxlens {

/// `settings` with the flags applied on top. Throws Error for a flag that names what the document lacks.
/// `graph` is the one that `--graph` chose.
[[nodiscard]] Settings withFlags(Settings settings, const Options& options, const Document& document,
                                 std::optional<std::size_t> graph);

} // namespace fxlens
