#pragma once

#include <string_view>

class QWidget;

/// The sections of the fusion panel.
namespace fxlens {

class Edits;
class OpenDocument;

/// The preset, the device, and the preset to compare with.
[[nodiscard]] QWidget* makeFuserPicker(OpenDocument& document, Edits& edits);

/// A control and an explanation for each switch of the fuser in use.
[[nodiscard]] QWidget* makeFuserSwitches(OpenDocument& document, Edits& edits);

/// One undoable step. An empty name chooses the default.
void choosePreset(Edits& edits, std::string_view name);

/// The launches and the memory traffic of no fusion and of each preset, as a table with a bar under each figure.
/// It works nothing out until the user asks, and then does so off the UI thread.
[[nodiscard]] QWidget* makeFuserComparison(OpenDocument& document, Edits& edits);

} // namespace fxlens
