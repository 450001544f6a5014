#pragma once

#include "core/compute/Engine.h"
#include "core/groups/GraphCache.h"
#include "core/lenses/report/Report.h"

#include <stop_token>

namespace fxlens {

struct LensInput {
    const Document& document;
    std::size_t graphIndex;
    const Settings& settings;
    compute::Engine& engine;
    GraphCache& cache;
    std::stop_token stop = {}; ///< Once it is stopped, a lens throws Cancelled.

    [[nodiscard]] const Graph& graph() const { return document.graphs[graphIndex]; }
};

/// A pure function from a graph and the settings to a report.
struct Lens {
    std::string_view id; ///< Its subcommand.
    std::string_view title;
    std::string_view purpose;
    Report (*run)(const LensInput& input);
    /// Whether two settings are the same to this lens, so that its report need not be made again.
    bool (*sameTo)(const Settings& a, const Settings& b);
    bool shapesLayout = false;  ///< Its reports have `backEdges`, so it runs for every drawing.
    bool foldsOutlines = false; ///< Its outlines are the kernels that a view can fold.
    bool spansGraphs = false;   ///< It also has findings between the graphs of a document.
};

/// Every lens, in the order of the window's tabs.
[[nodiscard]] std::span<const Lens> allLenses();
/// Null if no lens has this id.
[[nodiscard]] const Lens* findLens(std::string_view id);
/// The first that has a trait, such as `&Lens::foldsOutlines`.
[[nodiscard]] const Lens* lensThat(bool Lens::*trait);

} // namespace fxlens
