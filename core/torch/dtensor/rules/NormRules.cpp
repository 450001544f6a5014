#include "core/torch/dtensor/rules/Operations.h"

namespace fxlens::dtensor {
namespace {

/// How many leading dimensions a layer norm leaves alone.
int outerDims(const Dispatch& call)
{
    return call.tensor().dims() - static_cast<int>(call.list("normalized_shape").size());
}

void layerNormRule(Dispatch& call)
{
    const std::size_t outputs = call.name == "native_layer_norm" ? 3 : call.name == "_fused_rms_norm" ? 2 : 1;
    Strategies ways(call, call.tensors(), outputs);
    for (int dim = 0, outer = outerDims(call); dim < outer; ++dim)
        ways.add({S(dim)}, {S(dim), R});
    call.returns(ways.allowSmall().choose());
}

void layerNormBackwardRule(Dispatch& call)
{
    const bool hasMean = call.name == "native_layer_norm_backward";
    Strategies ways(call, call.tensors(), hasMean ? 3 : 2);
    for (int dim = 0, outer = outerDims(call); dim < outer; ++dim) {
        Placements inputs(hasMean ? 4 : 3, S(dim));
        inputs.push_back(R);
        ways.add({S(dim), P()}, std::move(inputs));
    }
    call.returns(ways.choose());
    call.maskResults("output_mask");
    if (!call.has("weight"))
        call.outcome.outputs[1].clear();
    if (hasMean && !call.has("bias"))
        call.outcome.outputs[2].clear();
}

/// Statistics span the batch, so only channels shard.
void batchNormRule(Dispatch& call)
{
    Tensors inputs{call.tensor()};
    for (const std::string_view parameter : {"weight", "bias", "running_mean", "running_var"}) {
        if (call.isTensor(call[parameter]))
            inputs.push_back(call.tensor(parameter));
    }
    Placements outputs{S(1)};
    if (call.name != "batch_norm")
        outputs.resize(3, S(0));
    if (call.name.starts_with("_batch_norm_with_update"))
        outputs.push_back(R);
    if (call.name.ends_with("_functional"))
        outputs.insert(outputs.end(), 2, S(0));
    call.returns(Strategies(call, inputs, outputs.size()).add(outputs, {S(1), S(0)}).choose());
}

void batchNormBackwardRule(Dispatch& call)
{
    call.returns(Strategies(call, call.tensors(), 3).add({S(1), S(0)}, {S(1), S(1), S(0)}).choose());
    call.maskResults("output_mask");
}

void groupNormRule(Dispatch& call)
{
    const std::size_t outputs = call.name == "native_group_norm" ? 3 : 1;
    call.returns(Strategies(call, call.tensors(), outputs).add({S(0)}, {S(0), R}).choose());
}

} // namespace

void addNormRules(Registry& registry)
{
    registry.add("layer_norm native_layer_norm rms_norm _fused_rms_norm", layerNormRule);
    registry.add("native_layer_norm_backward _fused_rms_norm_backward", layerNormBackwardRule);
    registry.add("batch_norm native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training "
                 "_native_batch_norm_legit_functional _batch_norm_with_update _batch_norm_with_update_functional",
                 batchNormRule);
    registry.add("native_batch_norm_backward", batchNormBackwardRule);
    registry.add("group_norm native_group_norm", groupNormRule);
}

} // namespace fxlens::dtensor
