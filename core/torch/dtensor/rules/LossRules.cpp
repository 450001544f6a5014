#include "core/torch/dtensor/rules/Operations.h"

namespace fxlens::dtensor {
namespace {

/// In the order of ATen's numbers.
enum class LossReduction : std::uint8_t { None, Mean, Sum };

LossReduction reductionOf(const Dispatch& call)
{
    if (call.has("size_average") || call.has("reduce"))
        giveUp("the deprecated arguments of losses are not modelled");
    const std::string_view name = call.text("reduction");
    const std::int64_t number = name == "none"   ? 0
                                : name == "mean" ? 1
                                : name == "sum"  ? 2
                                                 : call.integer("reduction", 1);
    if (number < 0 || number > 2)
        refuse("the reduction is not valid");
    return static_cast<LossReduction>(number);
}

/// Calls `add(input, target)` with the shards of each dimension but the classes.
template <typename Add>
void forEachSampleDim(const Tensor& input, Add add)
{
    for (int dim = 0; input.dims() > 1 && dim < input.dims(); ++dim) {
        if (dim != 1)
            add(S(dim), S(std::max(dim - 1, 0)));
    }
}

/// The loss and the total weight. A mean needs the weights of all samples, so it does not shard.
std::vector<Placements> nllForward(Dispatch& call, const Tensor& input, const Tensor& target)
{
    Tensors inputs{input, target};
    if (call.has("weight"))
        inputs.push_back(call.tensor("weight"));
    const LossReduction reduction = reductionOf(call);
    Strategies ways(call, inputs, 2);
    forEachSampleDim(input, [&](Placement ofInput, Placement ofTarget) {
        if (reduction != LossReduction::Mean)
            ways.add(reduction == LossReduction::Sum ? Placements{P()} : Placements{ofTarget, R},
                     {ofInput, ofTarget, R});
    });
    return ways.choose();
}

void nllBackwardRule(Dispatch& call)
{
    const Tensors inputs = call.tensors();
    const LossReduction reduction = reductionOf(call);
    Strategies ways(call, inputs);
    // The total weight comes last. Only a mean reads it.
    const auto add = [&](Placement output, Placements wanted, Placement totalWeight) {
        wanted.resize(inputs.size(), R);
        wanted.back() = totalWeight;
        ways.add({output}, std::move(wanted));
    };
    forEachSampleDim(call.tensor(), [&](Placement ofInput, Placement ofTarget) {
        add(ofInput, {reduction == LossReduction::None ? ofTarget : R, ofInput, ofTarget}, R);
        if (reduction == LossReduction::Sum)
            add(ofInput, {R, ofInput, ofTarget}, P());
    });
    if (reduction != LossReduction::Mean)
        add(R, {R}, P());
    call.returns(ways.choose());
}

/// `nll_loss` and `cross_entropy`, for any number of dimensions.
void classLossRule(Dispatch& call)
{
    Tensor input = call.tensor();
    const Tensor target = call.tensor("target");
    if (input.dims() == 0 || target.dims() != input.dims() - 1 || call.real("label_smoothing", 0) != 0)
        giveUp("class probabilities and label smoothing are not modelled");
    if (call.name.starts_with("cross_entropy"))
        input = softmax(call, input, input.dims() == 1 ? 0 : 1);
    if (input.dims() <= 2 || input.dims() == 4)
        return call.returns({nllForward(call, input, target)[0]});

    const Tensor image = view(call, input, {input.shape[0], input.shape[1], 1, -1});
    const Tensor classes = view(call, target, {input.shape[0], 1, -1});
    const Tensor loss = classes.derived(classes.shape, nllForward(call, image, classes)[0]);
    call.returns(
        {reductionOf(call) == LossReduction::None ? view(call, loss, target.shape).placements : loss.placements});
}

Tensor reduceLoss(Trace& trace, const Tensor& losses, LossReduction reduction)
{
    if (reduction == LossReduction::None)
        return losses;
    const Placement partial = P(reduction == LossReduction::Mean ? Reduction::Avg : Reduction::Sum);
    return reduce(trace, losses, firstDims(losses.dims()), false, partial);
}

/// A function of each element and its target. DTensor looks at the decomposition.
void elementLossRule(Dispatch& call)
{
    const LossReduction reduction = reductionOf(call);
    call.returns(chooseByDecomposition(call, call.tensors(), [&](Trace& trace, const Tensors& inputs) {
        return Tensors{reduceLoss(trace, pointwise(trace, "", inputs), reduction)};
    }));
}

void l1Rule(Dispatch& call)
{
    const Tensor difference = pointwise(call, "sub", {call.tensor(), call.tensor("target")});
    call.returns(reduceLoss(call, pointwise(call, "abs", {difference}), reductionOf(call)));
}

void mseBackwardRule(Dispatch& call)
{
    const Tensors operands{call.tensor("grad_output"), call.tensor(), call.tensor("target")};
    call.returns(chooseByDecomposition(call, operands, [](Trace& trace, const Tensors& inputs) {
        const Tensor scaled = pointwise(trace, "mul", {pointwise(trace, "sub", {inputs[1], inputs[2]})});
        return Tensors{pointwise(trace, "mul", {scaled, inputs[0]})};
    }));
}

} // namespace

void addLossRules(Registry& registry)
{
    registry.add("nll_loss_forward nll_loss2d_forward",
                 [](Dispatch& call) { call.returns(nllForward(call, call.tensor(), call.tensor("target"))); });
    registry.add("nll_loss_backward nll_loss2d_backward", nllBackwardRule);
    registry.add("nll_loss nll_loss2d nll_loss_nd cross_entropy cross_entropy_loss", classLossRule);
    registry.add("mse_loss smooth_l1_loss huber_loss binary_cross_entropy_with_logits", elementLossRule);
    registry.add("l1_loss", l1Rule);
    registry.add("mse_loss_backward", mseBackwardRule);
}

} // namespace fxlens::dtensor
