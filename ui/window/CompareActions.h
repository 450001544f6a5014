#pragma once

class QMenu;

namespace fxlens {

class OpenDocument;
class View;

/// Adds the entries that start a comparison, step through it and leave it.
void addCompareActions(QMenu& menu, OpenDocument& document, View& view);

} // namespace fxlens
