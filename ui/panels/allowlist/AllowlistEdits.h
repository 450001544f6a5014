#pragma once

#include "core/settings/AllowlistSettings.h"
#include "ui/panels/LensPanels.h"

/// The allowlist actions that the panel and the context menu share.
namespace fxlens {

/// What the selected node calls. Empty if it calls nothing that Python can name.
[[nodiscard]] std::string selectedCallable(const OpenDocument& document, const View& view);
/// The path of the selected module, or of the one that the selected node is in. Empty if there is none.
[[nodiscard]] std::string selectedModule(const OpenDocument& document, const View& view);

/// Applies one action as a step that can be undone, and switches to the lens that shows it.
void editAllowlist(OpenDocument& document, Edits& edits, View& view, const AllowlistEdit& edit);

void addAllowlistEntries(QMenu& menu, const LensHost& host, const Entry& entry);

} // namespace fxlens
