#pragma once

class QWidget;

namespace fxlens {

class Session;

/// The two graphs of the session's comparison, their totals, and the list of differences.
[[nodiscard]] QWidget* makeComparisonPanel(Session& session);

/// Selects and reveals the difference after the selection, or the one before it. The ends wrap around.
void goToDifference(Session& session, bool forward);

} // namespace fxlens
