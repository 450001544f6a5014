#pragma once

class QTreeView;

namespace fxlens {

/// Shows all of the text in a list's stretching column, on several lines: in every row of a short list, and in the
/// current row of a longer one. A list of thousands keeps rows of one line, which cost nothing to measure.
void wrapColumn(QTreeView& list, int column);

} // namespace fxlens
