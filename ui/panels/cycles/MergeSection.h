#pragma once

class QWidget;

namespace fxlens {

class Session;

/// The part of the cycles panel that lists the nodes tried as one kernel, and says whether they can be.
[[nodiscard]] QWidget* makeMergeSection(Session& session);

} // namespace fxlens
