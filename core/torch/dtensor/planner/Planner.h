#pragma once

#include "core/torch/dtensor/Redistribution.h"
#include "core/torch/dtensor/planner/PathSearch.h"

#include <memory>

namespace fxlens::dtensor {

/// Plans and prices the moves of one tensor. Its functions throw Failure. What it is given must outlive it.
class Planner
{
public:
    Planner(const Mesh& mesh, Sizes shape, int elementBytes, PlacementSpan from);

    /// What an operator weighs a move by. Infinite for a move that it never chooses while there is another.
    /// With `onlyFree`, it may also be infinite for any other move that is not free, which can save a long search.
    [[nodiscard]] double cost(PlacementSpan to, bool onlyFree);
    /// No move that takes this placement on this mesh dimension costs less there.
    [[nodiscard]] double leastCost(int meshDim, const Placement& to, bool amongStrided) const;
    [[nodiscard]] Redistribution plan(PlacementSpan to);

private:
    /// How steps were found: straight through the mesh dimensions, by a search, or not within the limit.
    enum class Route : std::uint8_t { Greedy, Searched, TooDear };

    /// Fills `m_steps`.
    Route findSteps(PlacementSpan to, double limit);
    void findGreedySteps(PlacementSpan to);
    [[nodiscard]] double costOfSteps(PlacementSpan to) const;
    [[nodiscard]] std::vector<Collective> collectivesOfSteps(bool searched) const;

    const Mesh& m_mesh;
    Sizes m_shape;
    int m_elementBytes;
    std::int64_t m_bytes;
    PlacementSpan m_from;
    std::vector<Step> m_steps;
    std::unique_ptr<PathSearch> m_search;
};

} // namespace fxlens::dtensor
