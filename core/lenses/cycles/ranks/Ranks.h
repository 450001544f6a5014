#pragma once

#include "core/lenses/cycles/ranks/Classes.h"
#include "core/lenses/cycles/ranks/WaitFor.h"

#include <nlohmann/json_fwd.hpp>

namespace fxlens::ranks {

/// Something wrong between ranks, or a warning of what could not be checked.
struct RankFinding {
    /// Ranks that do the same thing.
    struct Party {
        std::vector<Index> ranks;
        Index group = 0;
        Index issue = NoIndex; ///< Of the first of the ranks. None if they lack the collective.
    };

    std::string code;
    Severity severity = Severity::Warning;
    std::string message;
    std::size_t assumptionAt = std::string::npos; ///< Where the message turns to what was assumed.
    std::vector<Party> parties; ///< Of a deadlock, each rank on the cycle with the collective that it waits for.
    std::vector<Place> places;  ///< The one to look at comes first.
    std::vector<Hop> cycle;
};

/// How the ranks of a job fit together. It points into its document.
struct RankReport {
    Schedule schedule;
    std::vector<Index> blockedAt; ///< As in Verdict.
    std::vector<RankClass> classes;
    std::string summary; ///< `ranks 0–510 agree; rank 511 differs at add_3 (model.py:12)`
    std::vector<RankFinding> findings;
};

/// Null unless that run of the job has graphs of several ranks.
[[nodiscard]] std::shared_ptr<const RankReport> checkRanks(const Document& document, compute::Engine& engine,
                                                           std::size_t runsAgo = 0);

/// Adds the findings to the top-level ones of `--json` output, and the classes beside them.
void writeJson(const Document& document, const RankReport& report, nlohmann::ordered_json& results);

/// Puts a verdict into words: deadlocks, then mismatches, then notes on what was not checked.
[[nodiscard]] std::vector<RankFinding> findingsOf(const Document& document, const Schedule& schedule,
                                                  const Verdict& verdict);

} // namespace fxlens::ranks
