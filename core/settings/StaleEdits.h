#pragma once

#include "core/settings/Settings.h"

namespace fxlens {

/// A warning for each dependency, symbol value and note that matches nothing in the document, as after a source has
/// changed. Such edits are kept, and apply again when their nodes are back. The allowlist lens reports its own.
[[nodiscard]] std::vector<Notice> staleEdits(const Settings& settings, const Document& document);

} // namespace fxlens
