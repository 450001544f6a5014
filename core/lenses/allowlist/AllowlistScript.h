#pragma once

#include "core/lenses/LensRow.h"
#include "core/torch/dynamo/Allowlist.h"

namespace fxlens {

/// The Python that applies the edits. Disabled modules become a function `disable_modules(model)` for the user to
/// call, and rejected edits become comments. Only dotted identifiers are written as code; all else is escaped.
[[nodiscard]] ScriptPart allowlistScript(const Allowlist& allowlist);

} // namespace fxlens
