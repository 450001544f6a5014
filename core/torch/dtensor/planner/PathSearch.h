#pragma once

#include "core/torch/dtensor/Redistribution.h"
#include "core/torch/dtensor/planner/Nesting.h"

#include <queue>
#include <unordered_map>

namespace fxlens::dtensor {

/// Dijkstra's search over the ways that a tensor can lie on a mesh, by which DTensor plans moves that involve a strided
/// shard. One search serves many targets. As in DTensor, a path may pass through the strided shards and partial values
/// of earlier targets, and of equal paths the one found first wins.
class PathSearch
{
public:
    PathSearch(const Mesh& mesh, int tensorDims, std::int64_t bytes, const Nesting& source);

    /// Nullopt if the path costs more than `limit`. Gives up if the search grows too large.
    [[nodiscard]] std::optional<std::vector<Step>> stepsTo(const Nesting& target, double limit);

private:
    struct State {
        Nesting nesting;
        std::uint64_t key = 0;
        std::size_t previous = 0;
        int changedDim = 0;
        double cost = 0;
        bool settled = false;
    };
    struct Entry {
        double cost = 0;
        std::uint64_t ticket = 0; ///< Counts entries, so that the older of two equals comes first.
        std::size_t state = 0;
        auto operator<=>(const Entry&) const = default;
    };

    /// Lets paths use what `target` has. True if that opens new ways.
    bool admit(const Nesting& target);
    void restart();
    void expand(std::size_t state);
    void reach(std::size_t from, double gibibytes, int meshDim, const Placement& placement);
    [[nodiscard]] std::uint64_t digitOf(const Placement& placement, int depth);
    [[nodiscard]] std::uint64_t keyOf(const Nesting& nesting);

    const Mesh& m_mesh;
    int m_tensorDims;
    std::int64_t m_bytes;
    Nesting m_source;
    Placements m_partials;
    Placements m_strided;
    unsigned m_shardToSum = 0; ///< A bit for each mesh dimension on which a shard may become a partial sum.

    Placements m_numbered; ///< The partial values and strided shards that keys have numbers for.
    std::vector<State> m_states;
    std::unordered_map<std::uint64_t, std::size_t> m_statesByKey;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> m_queue;
    std::uint64_t m_tickets = 0;
    std::size_t m_expansions = 0;
};

} // namespace fxlens::dtensor
