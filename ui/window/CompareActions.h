#pragma once

class QMenu;

namespace fxlens {

class Session;

/// Adds the entries that start a comparison, step through it and leave it.
void addCompareActions(QMenu& menu, Session& session);

} // namespace fxlens
