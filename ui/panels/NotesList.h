#pragma once

class QWidget;

namespace fxlens {

class Session;

/// Every note of the workspace, those without a place in the picture too. It is hidden while there is none.
[[nodiscard]] QWidget* makeNotesList(Session& session);

} // namespace fxlens
