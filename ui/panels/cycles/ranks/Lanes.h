#pragma once

#include "core/lenses/cycles/ranks/Ranks.h"

namespace fxlens {

/// A collective in a lane, or the gap after its last one.
struct Cell {
    int lane = 0;
    int column = 0;
    friend auto operator<=>(const Cell&, const Cell&) = default;
};

/// What the lanes show for a report and one of its findings: a lane for each class of ranks, those of the finding
/// first. A class has more than one if the finding gives its ranks different parts.
struct Lanes {
    struct Lane {
        std::size_t rankClass = 0;
        ranks::Index rank = 0;   ///< The one that stands for the class.
        std::optional<int> stop; ///< The first column that the rank never reaches.
    };
    /// `from` cannot end, or start, before `to` has.
    struct Arrow {
        Cell from;
        Cell to;
    };

    Lanes() = default;
    /// `finding` may be null.
    Lanes(const ranks::RankReport& report, const ranks::RankFinding* finding);

    std::vector<Lane> lanes;
    std::vector<Cell> marked; ///< The finding's collectives, and gaps for those that a rank lacks.
    std::vector<Arrow> arrows;
    std::map<ranks::Index, std::size_t> groupNumbers; ///< From 0, in the order in which the lanes use the groups.
    int columns = 0;
};

} // namespace fxlens
