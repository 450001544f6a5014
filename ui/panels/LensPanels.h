#pragma once

#include "core/layout/view/GraphModel.h"
#include "core/lenses/Analysis.h"

#include <QString>
#include <functional>

class QMenu;
class QWidget;

namespace fxlens {

class Edits;
class OpenDocument;
class View;
namespace ranks {
struct RankReport;
}
namespace step {
struct Attempt;
}

/// What a window offers to the rows below. Each hands on the parts that its widgets need.
struct LensHost {
    OpenDocument& document;
    Edits& edits;
    View& view;
    /// Has the user click a node.
    std::function<void(const QString& prompt, std::function<void(NodeId)> use)> pickNode;
};

/// One figure about the whole program, for the top of the Overview. All of it is plain text.
struct OverviewCard {
    std::string title;
    std::string figure;
    std::string note;
    Hue hue = Hue::Grey;
};

/// What the cards are made from. The first two may be null.
struct ProgramFacts {
    const Analysis* analysis;
    const ranks::RankReport* ranks;
    const step::Attempt& step;
};
[[nodiscard]] ProgramFacts factsOf(const OpenDocument& document);

/// All that the window knows of one lens. Only the id and the panel are needed.
struct LensUi {
    std::string_view id;
    QWidget* (*makePanel)(const LensHost&) = nullptr;
    /// A pane under the canvas, which shows and hides itself.
    QWidget* (*makePane)(const LensHost&) = nullptr;
    int paneHeight = 0;
    /// Adds what it can do with the selected entry, which may be empty, whichever lens is shown.
    void (*addMenuEntries)(QMenu&, const LensHost&, const Entry&) = nullptr;
    /// A row in the details of a node, which is left out if its text is empty.
    const char* detailLabel = "";
    std::string (*detailText)(const Analysis&, NodeId) = nullptr;
    /// Whether a document that has just been opened is to be seen in this lens first.
    bool (*opensWith)(const OpenDocument&) = nullptr;
    /// Asked again after each analysis. A click on the card leads to the lens.
    std::optional<OverviewCard> (*card)(const ProgramFacts&) = nullptr;
};

/// For a panel that needs all three.
template <typename Panel>
QWidget* makeWithAll(const LensHost& host)
{
    return new Panel(host.document, host.edits, host.view);
}

/// In the order of their panes and menu entries.
[[nodiscard]] std::span<const LensUi> allLensUis();

/// Shows the panel of the current lens, or of the comparison.
[[nodiscard]] QWidget* makeLensPanels(const LensHost& host);

} // namespace fxlens
