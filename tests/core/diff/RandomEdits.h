#pragma once

#include "core/diff/Diff.h"

#include <random>

namespace fxlens::test {

struct EditOptions {
    std::size_t count = 1;
    bool apart = true;     ///< No edit is on a neighbour of another, and none deletes one of two equal calls in a row.
    bool strips = false;   ///< Both graphs lose their modules, parameter paths and sources.
    bool shuffles = false; ///< The edited graph comes in another topological order.
};

/// A graph before and after random edits, with every node renamed.
struct Trial {
    Graph a;
    Graph b;
    std::vector<std::string> edits; ///< As `editsOf` spells them.
};

/// Inserts and deletes nodes, and changes operators, arguments, shapes, dtypes, devices and placements. Each edit has a
/// node of its own. A graph that is too small gets fewer edits.
[[nodiscard]] Trial randomTrial(const Graph& graph, const EditOptions& options, std::mt19937& random);

/// `+ b`, `- a` and `~ a b aspects`, sorted.
[[nodiscard]] std::vector<std::string> editsOf(const Diff& diff, const Graph& a, const Graph& b);

/// Of the trials with the seeds from `firstSeed`, and with 1 to 20 edits in turn, how many are reported exactly.
[[nodiscard]] unsigned exactTrials(const Graph& graph, EditOptions options, unsigned trials, unsigned firstSeed = 0);

} // namespace fxlens::test
