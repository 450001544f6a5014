#include "core/torch/dtensor/rules/Operations.h"

#include "core/torch/dtensor/LocalShard.h"
#include "core/torch/dtensor/planner/Nesting.h"

#include <cmath>
#include <numeric>

namespace fxlens::dtensor {
namespace {

/// The dimensions that a call reduces, which are all unless it names some.
std::vector<int> reducedDims(const Dispatch& call, const Tensor& self)
{
    if (!call.has("dim|dims"))
        return firstDims(self.dims());
    const std::vector<int> dims = call.dims("dim|dims", self);
    if (dims.empty() && !isReplicated(self.placements))
        giveUp("DTensor misreads an empty list of dimensions");
    return dims.empty() ? firstDims(self.dims()) : dims;
}

/// Lists the ways to shard a reduction, and returns the shape of its result.
Shape addShards(Strategies& ways, const Tensor& self, const std::vector<int>& dims, bool keepDims,
                std::optional<Placement> partial)
{
    Shape shape;
    for (int dim = 0; dim < self.dims(); ++dim) {
        const bool isReduced = std::ranges::count(dims, dim) != 0;
        if (!isReduced || partial)
            ways.add({isReduced ? *partial : S(static_cast<int>(shape.size()))}, {S(dim)});
        if (!isReduced || keepDims)
            shape.push_back(isReduced ? 1 : self.shape[dim]);
    }
    return shape;
}

void reduceCall(Dispatch& call, std::optional<Placement> partial)
{
    const Tensor self = call.tensor();
    call.returns(reduce(call, self, reducedDims(call, self), call.flag("keepdim"), partial));
}

template <Reduction Kind>
void linearReductionRule(Dispatch& call)
{
    reduceCall(call, P(Kind));
}

void wholeRule(Dispatch& call)
{
    reduceCall(call, std::nullopt);
}

/// Values and their indices, or a variance and a mean.
void pairRule(Dispatch& call)
{
    wholeRule(call);
    call.returns({call.outcome.outputs[0], call.outcome.outputs[0]});
}

/// `max` and `min` take another tensor, a dimension or nothing.
void extremeRule(Dispatch& call)
{
    const bool isMax = call.name == "max";
    if (call.isTensor(call["other"]))
        call.returns(pointwise(call, isMax ? "maximum" : "minimum", call.tensors()));
    else if (call.has("other"))
        giveUp("the value of an argument is not known");
    else if (call.has("dim"))
        pairRule(call);
    else
        reduceCall(call, P(isMax ? Reduction::Max : Reduction::Min));
}

void normRule(Dispatch& call)
{
    const double order = call.text("ord|p") == "fro" ? 2 : call.real("ord|p", 2);
    if (std::isinf(order))
        return reduceCall(call, P(order > 0 ? Reduction::Max : Reduction::Min));
    const Tensor self = call.tensor();
    Placement partial = P();
    partial.origin = order == 0 ? Placement::Origin::Plain : Placement::Origin::Norm;
    Strategies ways(call, {self});
    Shape shape = addShards(ways, self, reducedDims(call, self), call.flag("keepdim"), partial);
    call.returns(ways.allowSmall().choose(std::move(shape)));
}

/// Each rank finds its own winner. Then the ranks gather those values and their indices, and not the tensor.
void argumentRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    const std::vector<int> dims = reducedDims(call, self);
    if (hasStrided(self.placements))
        refuse("DTensor cannot find the index of an extreme in a strided shard");

    Placements complete = self.placements;
    std::ranges::replace_if(complete, &Placement::isPartial, R);
    call.move(self, complete);
    Placements gathered = complete;
    std::ranges::replace_if(
        gathered, [&](const Placement& at) { return at.isSharded() && std::ranges::count(dims, at.dim) != 0; }, R);

    Shape winners = localShard(self.shape, call.mesh, complete, 0).shape;
    for (int dim = 0; dim < self.dims(); ++dim)
        winners[dim] = std::ranges::count(dims, dim) != 0 ? 1 : winners[dim];
    Redistribution gathers;
    for (int meshDim = 0; meshDim < std::ssize(gathered); ++meshDim) {
        if (gathered[meshDim] == complete[meshDim])
            continue;
        for (const int bytes : {self.elementBytes(), int{sizeof(std::int64_t)}})
            gathers.collectives.push_back({Collective::Kind::AllGather, meshDim, product(winners) * bytes});
        winners.push_back(call.mesh.sizes[meshDim]);
    }
    call.record(self.derived(self.shape, complete), gathered, std::move(gathers));

    // The result is labelled by a strategy whose moves are never made.
    Trace unused{call.mesh};
    Strategies ways(unused, {self});
    Shape shape = addShards(ways, self, dims, call.flag("keepdim"), std::nullopt);
    ways.allowSmall().require(0, [&](PlacementSpan to) {
        for (std::size_t meshDim = 0; meshDim < to.size(); ++meshDim) {
            if (gathered[meshDim] != self.placements[meshDim] && to[meshDim] != R)
                return false;
        }
        return true;
    });
    call.returns(ways.choose(std::move(shape)));
    call.outcome.tie = unused.outcome.tie;
}

/// Works along one dimension, which must be whole, and keeps the number of dimensions.
void alongRule(Dispatch& call)
{
    const Tensors inputs = call.tensors();
    const int dim = inputs[0].wrap(call.integer("dim", -1));
    Strategies ways(call, inputs, isOneOf(call.name, "topk sort cummax cummin") ? 2 : 1);
    ways.addShardsExcept({dim}).allowSmall().inPlace(call.inPlace);
    if (call.name == "cumsum")
        ways.addPartials(LinearReductions);
    call.returns(ways.choose());
}

/// Ranks can count their own elements only if they are told the range. Trailing defaults do not reach DTensor.
void histogramRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    Strategies ways(call, {self});
    for (int dim = 0; dim < self.dims() && call.real("max", 0) != 0; ++dim)
        ways.add({P()}, {S(dim)});
    call.returns(ways.allowSmall().choose({call.integer("bins", 100)}));
}

void argsortRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    const int dim = self.wrap(call.integer("dim", -1));
    call.returns(Strategies(call, {self}).addShardsExcept({dim}).allowSmall().choose(self.shape));
}

void softmaxRule(Dispatch& call)
{
    const Tensor self = call.name.starts_with('_') ? call.tensor() : cast(call, call.tensor(), call.dtype());
    call.returns(softmax(call, self, self.wrap(call.integer("dim"))));
}

} // namespace

std::vector<int> firstDims(int count)
{
    std::vector<int> dims(count);
    std::iota(dims.begin(), dims.end(), 0);
    return dims;
}

Tensor reduce(Trace& trace, const Tensor& self, const std::vector<int>& dims, bool keepDims,
              std::optional<Placement> partial)
{
    Strategies ways(trace, {self});
    Shape shape = addShards(ways, self, dims, keepDims, partial);
    if (partial)
        ways.add({*partial}, {*partial});
    if (partial != P(Reduction::Avg))
        return ways.allowSmall().choose(std::move(shape));

    // The mean of the ranks' means is right only if they hold equally much.
    ways.require(0, [&](PlacementSpan to) {
        Placements reduced(to.begin(), to.end());
        std::ranges::replace_if(
            reduced, [&](const Placement& at) { return std::ranges::count(dims, at.dim) == 0; }, R);
        return isEvenlySharded(self.shape, trace.mesh, reduced);
    });
    return ways.choose(std::move(shape));
}

Tensor softmax(Trace& trace, const Tensor& self, int dim)
{
    return Strategies(trace, {self}).addShardsExcept({dim}).allowSmall().choose(self.shape);
}

void addReductionRules(Registry& registry)
{
    registry.add("sum nansum", linearReductionRule<Reduction::Sum>);
    registry.add("mean", linearReductionRule<Reduction::Avg>);
    registry.add("prod", linearReductionRule<Reduction::Product>);
    registry.add("amax", linearReductionRule<Reduction::Max>);
    registry.add("amin", linearReductionRule<Reduction::Min>);
    registry.add("max min", extremeRule);
    registry.add("all any logsumexp var std", wholeRule);
    registry.add("var_mean", pairRule);
    registry.add("linalg_vector_norm norm", normRule);
    registry.add("argmax argmin", argumentRule);

    registry.add(
        "cumsum cumprod logcumsumexp cummax cummin sort topk _softmax_backward_data _log_softmax_backward_data",
        alongRule);
    registry.add("histc", histogramRule);
    registry.add("argsort", argsortRule);
    registry.add("softmax log_softmax _softmax _log_softmax _safe_softmax", softmaxRule);
}

} // namespace fxlens::dtensor
