#pragma once

#include "core/torch/c10d/Program.h"

namespace fxlens::ranks {

/// The graphs that one rank runs.
struct RankRuns {
    std::int64_t rank = 0;
    std::vector<std::size_t> graphs;      ///< In the order in which they run, once for each run.
    std::optional<RecordedRuns::End> end; ///< Nullopt if that order is assumed.
    bool tracedTwice = false;             ///< Two files have the same compilation, so they are not of one job.
};

/// The runs of each rank that has a graph, in order of rank.
///
/// One stage stands for each compilation: the last that every rank has. Without a record of the runs, forward graphs
/// run once each in the order of the file, and then their backward graphs in reverse. Recompilations follow as further
/// such steps, in which a rank that did not recompile runs again what it has.
[[nodiscard]] std::vector<RankRuns> findRuns(const Document& document, std::size_t runsAgo, Programs& programs);

} // namespace fxlens::ranks
