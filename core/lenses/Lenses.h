#pragma once

#include "core/compute/Engine.h"
#include "core/groups/GraphCache.h"
#include "core/lenses/report/Report.h"

namespace fxlens {

struct LensInput {
    const Document& document;
    std::size_t graphIndex;
    const Settings& settings;
    compute::Engine& engine;
    GraphCache& cache;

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
};

/// Every lens, in the order of the window's tabs.
[[nodiscard]] std::span<const Lens> allLenses();
/// Null if no lens has this id.
[[nodiscard]] const Lens* findLens(std::string_view id);

} // namespace fxlens
