#pragma once

#include "core/diff/matching/Pairing.h"

#include <optional>
#include <stop_token>

namespace fxlens::matching {

/// The longest list of pairs with equal labels that keeps the order of both files. Nodes without inputs are left out,
/// since rows of equal parameters line up in many ways. Nullopt if the files differ too much to find it quickly.
[[nodiscard]] std::optional<std::vector<Pair>> alignInFileOrder(const Sides& sides);

/// The aligned nodes of A that are at either end of an edge which only one graph has.
[[nodiscard]] Column<NodeId, bool> findDoubted(const Sides& sides, const std::vector<Pair>& aligned);

/// Hashes of the labels around each node, without its own.
struct Surroundings {
    static constexpr std::size_t Reach = 3;
    /// By direction, then by the number of steps less one.
    using Rings = std::array<std::array<Hash, Reach>, 2>;

    explicit Surroundings(const Sides& sides);

    std::array<Column<NodeId, Rings>, 2> rings;
};

/// Starts from those of the aligned pairs whose wiring agrees, and spreads along the edges, the surest pair first.
[[nodiscard]] Pairing growFromAlignment(const Sides& sides, const Surroundings& surroundings,
                                        const std::vector<Pair>& aligned, const std::stop_token& stop);

/// The same from the nodes that are one of a kind in both graphs, wherever they stand in the files.
[[nodiscard]] Pairing growFromLandmarks(const Sides& sides, const Surroundings& surroundings,
                                        const std::stop_token& stop);

/// Tries other partners for the nodes that cost something, and keeps what is cheaper. Its work is capped to be linear.
void refine(Pairing& pairing, const std::stop_token& stop);

/// Matches the nodes of two graphs.
[[nodiscard]] Pairing match(const Sides& sides, const std::stop_token& stop);

} // namespace fxlens::matching
