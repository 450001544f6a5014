#include "core/torch/dtensor/rules/Operations.h"

#include "core/torch/dtensor/LocalShard.h"

namespace fxlens::dtensor {
namespace {

std::int64_t lastOf(const Dispatch& call, std::string_view parameter, std::int64_t byDefault)
{
    const std::vector<Item> values = call.list(parameter);
    return values.empty() ? byDefault : call.integer(values.back());
}

/// Whether the kernel's windows tile the last dimension, so that a shard of it needs nothing from its neighbours.
bool tilesWidth(const Dispatch& call, const Tensor& input, const Tensor& weight)
{
    if (contains(call.name, "transpose"))
        return false;
    const bool pads = call.text("padding").empty() ? lastOf(call, "padding", 0) != 0 : call.text("padding") != "valid";
    return input.dims() == weight.dims() && input.dims() >= 3 && !call.flag("transposed") && !pads &&
           lastOf(call, "dilation", 1) == 1 && lastOf(call, "stride", 1) == weight.shape.back() &&
           weight.shape.back() > 0;
}

/// Convolutions shard by batch, and sometimes by width. The first `images` inputs are sharded, as is the first output.
std::vector<Placements> convolve(Dispatch& call, const Tensors& inputs, std::size_t images, std::size_t outputs)
{
    const Tensor& input = inputs[images - 1];
    const Tensor& weight = inputs[images];
    const int width = input.dims() - 1;
    if (input.dims() != weight.dims())
        giveUp("a convolution without a batch is not modelled");
    const auto shardedOn = [&](int dim) {
        Placements wanted(images, S(dim));
        wanted.push_back(R);
        return wanted;
    };

    Trace choice{call.mesh};
    Strategies ways(choice, inputs, outputs);
    ways.add({S(0), P()}, shardedOn(0));
    if (tilesWidth(call, input, weight)) {
        ways.addExactly({S(width), P()}, shardedOn(width)).require(images - 1, [&](PlacementSpan to) {
            const std::int64_t shards = shardCount(call.mesh, to, width);
            const auto cuts = std::ranges::count(to, S(width));
            return cuts == 0 || (cuts == 1 && input.shape[width] % shards == 0 &&
                                 input.shape[width] / shards % weight.shape[width] == 0);
        });
    }
    std::vector<Placements> results = ways.choose();
    if (!choice.outcome.moves.empty())
        giveUp("DTensor does not move the inputs of a convolution, so with these placements it fails or computes "
               "wrong values");
    if (std::ranges::count_if(input.placements, [](const Placement& at) { return at.shards(0); }) > 1)
        refuse("a convolution cannot have its batch sharded by two mesh dimensions");
    return results;
}

void convolutionRule(Dispatch& call)
{
    Tensors inputs{call.tensor(), call.tensor("weight")};
    if (call.has("bias"))
        inputs.push_back(call.tensor("bias"));
    call.returns(convolve(call, inputs, 1, 1));
}

void convolutionBackwardRule(Dispatch& call)
{
    const Tensor input = call.tensor();
    Tensor gradient = call.tensor("grad_output");
    call.record(
        gradient, input.placements,
        redistribute(gradient.shape, gradient.elementBytes(), call.mesh, gradient.placements, input.placements));
    gradient.placements = input.placements;
    call.returns(convolve(call, {gradient, input, call.tensor("weight")}, 2, 3));
    call.maskResults("output_mask");
}

/// The 2 of `max_pool2d`.
int spatialDims(const Dispatch& call)
{
    return call.name[call.name.find("pool") + 4] - '0';
}

void poolRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    const bool isAverage = contains(call.name, "avg");
    const bool isAdaptive = call.name.starts_with("adaptive");
    const bool hasIndices = call.name.ends_with("indices") || call.flag("return_indices") ||
                            (isAdaptive && !isAverage && !contains(call.target(), "functional"));
    Strategies ways(call, {self}, hasIndices ? 2 : 1);
    ways.add({S(0)}, {S(0)});
    if (isAverage)
        ways.addPartials(LinearReductions);
    if (self.dims() >= spatialDims(call) + 2)
        ways.add({S(1)}, {S(1)});
    call.returns(ways.allowSmall().choose());
}

/// Pooling down to one element is a mean.
void adaptiveAverageRule(Dispatch& call)
{
    const auto isOne = [&](Item size) { return !size.is(Argument::Kind::None) && call.integer(size) == 1; };
    if (!std::ranges::all_of(call.list("output_size"), isOne))
        return poolRule(call);
    const Tensor self = call.tensor();
    std::vector<int> dims;
    for (int back = 1; back <= spatialDims(call); ++back)
        dims.push_back(self.wrap(-back));
    call.returns(reduce(call, self, dims, true, P(Reduction::Avg)));
}

void poolBackwardRule(Dispatch& call)
{
    const Tensors inputs = call.tensors();
    const bool isMax = call.name.starts_with("max");
    Strategies ways(call, inputs);
    ways.add({S(0)}, {S(0)});
    if (!isMax || inputs[0].dims() >= 4)
        ways.add({S(1)}, {S(1)});
    for (const Reduction reduction : isMax ? Reductions(LinearReductions) : Reductions())
        ways.add({P(reduction)}, {P(reduction), R});
    call.returns(ways.choose());
}

void upsampleRule(Dispatch& call)
{
    if (call.text("mode") == "area")
        giveUp("interpolation by area is not modelled");
    call.returns(Strategies(call, {call.tensor()})
                     .add({S(0)}, {S(0)})
                     .add({S(1)}, {S(1)})
                     .addPartials(LinearReductions)
                     .choose());
}

} // namespace

void addConvolutionRules(Registry& registry)
{
    registry.add("convolution _convolution conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d",
                 convolutionRule);
    registry.add("convolution_backward", convolutionBackwardRule);

    registry.add("avg_pool1d avg_pool2d avg_pool3d _adaptive_avg_pool2d _adaptive_avg_pool3d adaptive_max_pool1d "
                 "adaptive_max_pool2d adaptive_max_pool3d max_pool1d max_pool2d max_pool3d max_pool1d_with_indices "
                 "max_pool2d_with_indices max_pool3d_with_indices",
                 poolRule);
    registry.add("adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d", adaptiveAverageRule);
    registry.add("max_pool2d_with_indices_backward _adaptive_avg_pool2d_backward", poolBackwardRule);

    registry.add("upsample_nearest1d upsample_nearest2d upsample_nearest3d upsample_linear1d upsample_bilinear2d "
                 "upsample_bicubic2d upsample_trilinear3d _upsample_nearest_exact2d _upsample_bilinear2d_aa "
                 "upsample_nearest1d_backward upsample_nearest2d_backward upsample_nearest3d_backward "
                 "upsample_linear1d_backward upsample_bilinear2d_backward upsample_bicubic2d_backward "
                 "upsample_trilinear3d_backward interpolate",
                 upsampleRule);
}

} // namespace fxlens::dtensor
