#pragma once

#include "core/lenses/Analysis.h"
#include "core/workspace/SavedView.h"

namespace fxlens {

/// What a page is to show.
struct PageRequest {
    std::shared_ptr<const Document> document; ///< It may have no graph.
    std::vector<std::string> paths;           ///< Without a title, their last parts name the page.
    Settings settings;
    SavedView view; ///< Its lens, its kind of layout and its options for pictures count.
    std::size_t runsAgo = 0;
    std::optional<std::size_t> onlyGraph = {};
    std::optional<bool> dark = {}; ///< Without it, as the reader's browser is.
    bool startsWithDiagram = false;

    /// The first picture: of a graph of the document, or of its training step. Null without graphs.
    std::shared_ptr<const GraphModel> model = {};
    std::shared_ptr<const Analysis> analysis = {};
    LayoutRequest layout = {};
};

struct Page {
    std::string html;
    std::size_t graphCount = 0;
    std::vector<std::string> leftOut; ///< Sentences, which the page shows too.
};

[[nodiscard]] bool isPageName(const std::string& path);

/// One HTML file about a whole program, which needs nothing else. Its size, and the time beyond one run of the lenses,
/// are bounded. Needs a QGuiApplication, and may be used on any thread. Throws Cancelled when stopped.
[[nodiscard]] Page makePage(const PageRequest& request, compute::Engine& engine, const std::stop_token& stop = {});

} // namespace fxlens
