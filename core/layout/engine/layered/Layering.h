#pragma once

#include "core/layout/engine/layered/FlatGraph.h"

namespace fxlens::layered {

using HopId = Id<struct HopTag>;
/// Names a rank, and also the gap below it.
using RankId = Id<struct RankTag>;

/// Each vertex's place in one left-to-right order of them all. It matters only between vertices that share a rank.
using Positions = Column<VertexId, std::uint32_t>;

/// A ranked graph in which every hop joins neighbouring ranks (after Eiglsperger, Siebenhaller and Kaufmann).
struct Layering {
    struct Vertex {
        double width = 0;
        std::uint32_t top = 0;    ///< The first rank.
        std::uint32_t bottom = 0; ///< The last rank. Only segments have more than one.
        Kind kind = Kind::Box;

        /// A segment that passes more than a layer of a typical model.
        [[nodiscard]] bool isLongHaul() const { return bottom - top >= 48; }
    };

    struct Hop {
        VertexId upper;
        VertexId lower;
        double upperOffset = 0;
        double lowerOffset = 0;
    };

    /// The hops of one arc, which follow one another. A back arc has four: from its source and from its segment to
    /// the lower turn, then from the upper turn to its segment and to its target.
    struct Path {
        HopId first;
        HopId last;
        [[nodiscard]] bool runsBack() const { return last.index - first.index == 3; }
    };

    Column<VertexId, Vertex> vertices; ///< Those of the flat graph, then segments and turns.
    Column<HopId, Hop> hops;           ///< The hops into one box are in argument order.
    Column<ArcId, Path> paths;
    Rows<VertexId, HopId> above;
    Rows<VertexId, HopId> below;
    Rows<RankId, VertexId> starting; ///< The vertices by first rank.
    Rows<RankId, VertexId> ending;   ///< The vertices by last rank.

    [[nodiscard]] std::size_t rankCount() const { return starting.rowCount(); }
    [[nodiscard]] IdRange<RankId> ranks() const { return {0, rankCount()}; }
};

/// Cuts the arcs into hops. Entries get the first rank to themselves, and exits the last. O(V + E).
[[nodiscard]] Layering makeLayering(const FlatGraph& graph, const Column<ArcId, bool>& back,
                                    const Column<VertexId, int>& ranks);

} // namespace fxlens::layered
