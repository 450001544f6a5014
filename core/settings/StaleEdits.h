#pragma once

#include "core/settings/Settings.h"

namespace fxlens {

/// An edit's node has this after its name once it is gone and the name means another node.
constexpr std::string_view GoneSuffix = " (gone)";

/// A warning for each edit that matches nothing in the document, as after a source has changed. Such edits are kept,
/// and apply again when their nodes are back. The allowlist and sharding lenses report their own patterns.
[[nodiscard]] std::vector<Notice> staleEdits(const Settings& settings, const Document& document);

} // namespace fxlens
