#pragma once

#include "core/lenses/profile/ProfileLens.h"

/// The sentences and tables that the command line and the window both show.
namespace fxlens::profile {

constexpr std::size_t MostTableRows = 200;

struct Table {
    struct Row {
        std::vector<std::string> cells;
        // What it is about, if anything:
        kineto::EventId event;
        const kineto::Gap* gap = nullptr;
        NodeId node;
        std::string module;
    };

    std::string title;
    std::vector<std::string> columns; ///< The first holds a name, and the others figures.
    std::vector<Row> rows;            ///< The heaviest, in order.
};

/// `12.5 ms`
[[nodiscard]] std::string timeText(double nanoseconds);

/// The first sentence of each is its verdict. Tables without rows are left out.
[[nodiscard]] Lines sentencesOf(const kineto::Trace& trace);
[[nodiscard]] std::vector<Table> tablesOf(const kineto::Trace& trace);
[[nodiscard]] Lines sentencesOf(const snapshot::Snapshot& snapshot);
[[nodiscard]] std::vector<Table> tablesOf(const snapshot::Snapshot& snapshot);
/// What the graph adds to those: the share that was placed, its modules and nodes, and the predicted step.
[[nodiscard]] Lines sentencesOf(const ProfileResult& result);
[[nodiscard]] std::vector<Table> tablesOf(const ProfileResult& result, const Graph& graph);

/// The traces of a document by rank.
[[nodiscard]] std::vector<const kineto::Trace*> tracesOf(const Document& document);

struct Straggler {
    std::optional<std::int64_t> rank;
    std::string sentence; ///< Empty unless there are several ranks.
    Table table;
};
/// A collective's kernel runs until the last rank joins it, so the straggler is the rank with the least time in them.
[[nodiscard]] Straggler stragglerOf(const Document& document);

/// The bytes alive at the peak by source line outside PyTorch, largest first. Null stands for those without one.
[[nodiscard]] std::vector<std::pair<const Frame*, std::int64_t>> linesAtPeak(const snapshot::Snapshot& snapshot);
/// What was asked for, and why the allocator could not give it.
[[nodiscard]] std::string describeFailure(const snapshot::Snapshot& snapshot, const snapshot::Device& device,
                                          const snapshot::Failure& failure);

/// The findings about a document's measurements. `measured` may be null.
[[nodiscard]] std::vector<Notice> noticesOf(const Document& document, const profiler::Measured* measured);

} // namespace fxlens::profile
