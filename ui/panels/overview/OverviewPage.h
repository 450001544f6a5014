#pragma once

#include <functional>
#include <vector>

class QWidget;

namespace fxlens {

class OpenDocument;
class View;
struct OverviewCard;
namespace compiles {
struct Story;
}

/// Of a story that has a log: the breaks, the recompiles, and then what else it tells.
[[nodiscard]] std::vector<OverviewCard> storyCards(const compiles::Story& story);

/// What torch.compile did to the whole program, and what to fix first. `leave` puts the canvas in its place.
[[nodiscard]] QWidget* makeOverviewPage(OpenDocument& document, View& view, const std::function<void()>& leave);

} // namespace fxlens
