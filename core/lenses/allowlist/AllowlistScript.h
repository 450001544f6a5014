#pragma once

#include "core/torch/dynamo/Allowlist.h"

namespace fxlens {

/// A part of a Python script.
struct AllowlistScript {
    std::vector<std::string> imports; ///< Whole lines such as `import torch`, sorted and distinct.
    std::string statements;           ///< Lines that each end in a newline. Empty if there are no edits.
};

/// The Python that applies the edits. Disabled modules become a function `disable_modules(model)` for the user to
/// call, and rejected edits become comments. Only dotted identifiers are written as code; all else is escaped.
[[nodiscard]] AllowlistScript allowlistScript(const Allowlist& allowlist);

} // namespace fxlens
