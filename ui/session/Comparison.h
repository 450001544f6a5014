#pragma once

#include "core/comparison/MergedGraph.h"
#include "core/comparison/Totals.h"

namespace fxlens {

/// What to compare the open graph with.
struct ComparisonRequest {
    std::vector<std::string> paths;   ///< Empty for the open document.
    std::optional<std::size_t> graph; ///< Without one, the open graph's counterpart.
    bool swapped = false;             ///< The open graph is A, and not B.
};

/// A comparison that is shown in the place of the open graph.
struct Comparison {
    ComparisonRequest request;
    std::array<std::string, 2> names; ///< Of A and B.
    std::vector<TotalRow> totals;
    MergedGraph merged;
};

} // namespace fxlens
