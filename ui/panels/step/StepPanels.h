#pragma once

#include <functional>

class QWidget;

/// What the memory and sharding lenses show of a training step.
namespace fxlens {

class Edits;
class OpenDocument;
class View;

/// Whether the step is on show under one of those lenses.
[[nodiscard]] bool showsStepPanels(const OpenDocument& document, const View& view);

/// The verdict, and under it the controls.
[[nodiscard]] QWidget* makeStepPanel(OpenDocument& document, Edits& edits);
/// The hardware, every training setting, and the plan.
[[nodiscard]] QWidget* makeStepControls(OpenDocument& document, Edits& edits);
/// Live bytes by kind along the step, above the compute and network lanes. It shows and hides itself.
[[nodiscard]] QWidget* makeStepChart(OpenDocument& document, View& view);
/// The search's plans as a scatter plot and a table. It stays hidden until `findPlans`, and says
/// when it comes and goes.
[[nodiscard]] QWidget* makePlansPane(OpenDocument& document, Edits& edits, View& view, std::function<void()> onToggled);
/// Starts a search in that pane of the window that `widget` is in.
void findPlans(const QWidget& widget);
/// For the panel of a graph: its own verdict, and the step's with a link that shows the step. In a file of training the
/// step's comes first.
[[nodiscard]] QWidget* makeVerdicts(OpenDocument& document, QWidget* graphVerdict);

} // namespace fxlens
