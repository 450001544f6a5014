#include "core/torch/dtensor/rules/Strategies.h"

#include <algorithm>

namespace fxlens::dtensor {
namespace {

constexpr std::size_t MaxTrials = 20'000;

/// What DTensor tries for one input: each kind of placement that any input has, on each of its dimensions.
Placements candidatesFor(const Tensor& tensor, const Tensors& inputs)
{
    Placements candidates;
    const auto add = [&](const Placement& placement) {
        if (std::ranges::find(candidates, placement) == candidates.end())
            candidates.push_back(placement);
    };
    for (const Tensor& input : inputs) {
        for (Placement placement : input.placements) {
            if (placement.isPartial())
                add(placement);
            for (placement.dim = 0; placement.isSharded() && placement.dim < tensor.dims(); ++placement.dim)
                add(placement);
        }
    }
    std::ranges::stable_partition(candidates, &Placement::isSharded);
    add(R);
    return candidates;
}

/// Runs the decomposition on a mesh of one rank. Nullopt if it moves something.
std::optional<Placements> attempt(const Decomposition& decomposition, const Tensors& inputs)
{
    const Mesh single{{1}};
    Trace trial{single};
    try {
        Placements outputs;
        for (const Tensor& output : decomposition(trial, inputs))
            outputs.push_back(output.placements[0]);
        return trial.outcome.moves.empty() ? std::optional(outputs) : std::nullopt;
    } catch (const Failure& failure) {
        if (failure.status != Status::Refused)
            throw;
        return std::nullopt;
    }
}

} // namespace

std::vector<Placements> chooseByDecomposition(Trace& trace, const Tensors& inputs, const Decomposition& decomposition,
                                              bool inPlace)
{
    std::vector<Placements> candidates;
    std::size_t trials = 1;
    Tensors placed = inputs;
    for (Tensor& input : placed) {
        trials *= candidates.emplace_back(candidatesFor(input, inputs)).size();
        if (trials > MaxTrials)
            giveUp("the operator has too many inputs to try every strategy");
        input.placements = {R};
    }
    const auto replicated = attempt(decomposition, placed);
    if (!replicated)
        refuse("the arguments do not fit the operator");

    // The last trial would replicate everything.
    Strategies strategies(trace, inputs, replicated->size());
    Placements tried(inputs.size());
    for (std::size_t trial = 0; trial + 1 < trials; ++trial) {
        std::size_t rest = trial;
        for (std::size_t input = inputs.size(); input-- > 0; rest /= candidates[input].size()) {
            tried[input] = candidates[input][rest % candidates[input].size()];
            placed[input].placements = {tried[input]};
        }
        if (const auto outputs = attempt(decomposition, placed))
            strategies.addExactly(*outputs, tried);
    }
    return strategies.replicateLast().inPlace(inPlace).choose();
}

} // namespace fxlens::dtensor
