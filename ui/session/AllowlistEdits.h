#pragma once

#include "core/settings/AllowlistSettings.h"

/// The allowlist actions that the panel and the context menu share.
namespace fxlens {

class Session;

/// What the selected node calls. Empty if it calls nothing that Python can name.
[[nodiscard]] std::string selectedCallable(const Session& session);
/// The path of the selected module, or of the one that the selected node is in. Empty if there is none.
[[nodiscard]] std::string selectedModule(const Session& session);

/// Applies one action as a step that can be undone, and switches to the lens that shows it.
void editAllowlist(Session& session, const AllowlistEdit& edit);

} // namespace fxlens
