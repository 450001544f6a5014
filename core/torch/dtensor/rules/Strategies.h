#pragma once

#include "core/torch/dtensor/rules/Tensor.h"

#include <array>

namespace fxlens::dtensor {

constexpr Placement R = Placement::replicate();
constexpr Placement S(int dim)
{
    return Placement::shard(dim);
}
constexpr Placement P(Reduction reduction = Reduction::Sum)
{
    return Placement::partial(reduction);
}

using Reductions = std::span<const Reduction>;
/// The reductions that pass through a linear operator, one that keeps order, and one that only moves elements.
constexpr std::array<Reduction, 2> LinearReductions{Reduction::Sum, Reduction::Avg};
constexpr std::array<Reduction, 2> OrderReductions{Reduction::Max, Reduction::Min};
constexpr std::array<Reduction, 4> CommonReductions{Reduction::Sum, Reduction::Avg, Reduction::Max, Reduction::Min};

/// One way to run an operator on one mesh dimension.
struct Strategy {
    Placements outputs;
    Placements inputs;
};

/// The ways to run an operator, and DTensor's choice among them: each mesh dimension takes one way. The last
/// combination that moves nothing wins, and otherwise the first of the cheapest.
class Strategies
{
public:
    /// The list starts with the way that replicates everything. `inputs` must not be empty.
    Strategies(Trace& trace, Tensors inputs, std::size_t outputs = 1);

    /// Adds a way. The last placement of each list stands for all that follow, and extra ones are dropped. A shard
    /// stands for each kind of shard that the inputs have, so that the way does not count if none is sharded.
    Strategies& add(Placements outputs, Placements inputs);
    /// Adds a way whose shards are plain, and which always counts.
    Strategies& addExactly(Placements outputs, Placements inputs);
    /// Shards every input and output alike, on each dimension of the first input in turn but those in `kept`.
    Strategies& addShardsExcept(const std::vector<int>& kept = {});
    /// Makes every input and output partial alike.
    Strategies& addPartials(Reductions reductions = CommonReductions);
    /// Moves the way that replicates everything to the end.
    Strategies& replicateLast();

    /// Lets an input that has fewer rows than shards stay as it is.
    Strategies& allowSmall();
    /// With true, the first input must stay as it is, and be placed like the first output.
    Strategies& inPlace(bool writesFirst);
    /// Drops the combinations in which `accepts` is false for the placements of one input.
    Strategies& require(std::size_t input, std::function<bool(PlacementSpan)> accepts);

    /// Makes the moves, and returns the placements of each output. Throws Failure.
    std::vector<Placements> choose();
    /// The same for the one output, which has this shape.
    [[nodiscard]] Tensor choose(Shape shape);

private:
    class Search;

    Trace& m_trace;
    Tensors m_inputs;
    std::size_t m_outputs;
    Placements m_shardKinds;
    std::vector<Strategy> m_ways;
    bool m_allowSmall = false;
    bool m_inPlace = false;
    std::size_t m_checkedInput = 0;
    std::function<bool(PlacementSpan)> m_accepts;
};

/// A composite of operators that have rules. It returns its results.
using Decomposition = std::function<Tensors(Trace&, const Tensors&)>;

/// How DTensor treats an operator that has a decomposition and no rule: its ways are the placements of the inputs with
/// which the decomposition moves nothing. Returns the placements of each output.
std::vector<Placements> chooseByDecomposition(Trace& trace, const Tensors& inputs, const Decomposition& decomposition,
                                              bool inPlace = false);

} // namespace fxlens::dtensor
