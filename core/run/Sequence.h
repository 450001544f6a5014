#pragma once

#include "core/graph/Document.h"

namespace fxlens {

/// The graphs that one rank runs, as indices into their document.
struct Sequence {
    /// Graphs that run one after another, `count` times over.
    struct Stretch {
        std::vector<std::size_t> graphs;
        std::size_t count = 1;
        bool operator==(const Stretch&) const = default;
    };

    std::int64_t rank = 0;                ///< 0 for a process without ranks.
    std::vector<std::size_t> graphs;      ///< In the order in which they run, once for each run.
    std::optional<RecordedRuns::End> end; ///< Nullopt if that order is assumed.
    bool tracedTwice = false;             ///< Two files have the same compilation, so they are not of one job.

    /// The same runs, with those that repeat as a count. No stretch has a graph twice. Linear but for a logarithm.
    [[nodiscard]] std::vector<Stretch> stretches() const;
};

/// The `sequence` pass: the runs of each rank that has a graph, in order of rank. Graphs without a rank are one
/// process, and count only if no graph has one.
///
/// One stage stands for each compilation: the last that every rank has. Without a record of the runs, forward graphs
/// run once each in the order of the file, and then their backward graphs in reverse. Recompilations follow as further
/// such steps, in which a rank that did not recompile runs again what it has.
[[nodiscard]] std::vector<Sequence> findSequences(const Document& document, std::size_t runsAgo = 0);

} // namespace fxlens
