#include "core/torch/dtensor/rules/Operations.h"

namespace fxlens::dtensor {
namespace {

/// Attention shards by head or by batch, and by nothing else. `results` has a letter for each result: `s` if it is
/// sharded with the query, `r` if it is always replicated, and `-` if it is no DTensor. The inputs in `whole` are
/// always replicated, and come after the others.
std::vector<Placements> attend(Trace& trace, Tensors inputs, std::string_view results, const Tensors& whole = {})
{
    const std::size_t sharded = inputs.size();
    inputs.insert(inputs.end(), whole.begin(), whole.end());
    Strategies ways(trace, inputs, results.size());
    for (const int dim : {1, 0}) {
        Placements outputs;
        for (const char result : results)
            outputs.push_back(result == 's' ? S(dim) : R);
        Placements wanted(sharded, S(dim));
        wanted.push_back(R);
        ways.add(std::move(outputs), std::move(wanted));
    }
    std::vector<Placements> outputs = ways.choose();
    for (std::size_t i = 0; i < results.size(); ++i) {
        if (results[i] == '-')
            outputs[i].clear();
    }
    return outputs;
}

/// Those of the named arguments that are given.
Tensors given(const Dispatch& call, std::string_view parameters)
{
    Tensors tensors;
    for (const std::string_view parameter : split(parameters, ' ')) {
        if (call.has(parameter))
            tensors.push_back(call.tensor(parameter));
    }
    return tensors;
}

/// Plain tensors, such as the state of the random number generator, have no placements and need none.
Tensors placedAmong(const Dispatch& call, std::string_view parameters)
{
    Tensors tensors;
    for (const std::string_view parameter : split(parameters, ' ')) {
        if (call.isPlaced(call[parameter]))
            tensors.push_back(call.tensor(parameter));
    }
    return tensors;
}

void cudnnRule(Dispatch& call)
{
    std::string results = call.flag("compute_log_sumexp") ? "ss------" : "sr------";
    results += call.flag("return_debug_mask") ? 's' : '-';
    call.returns(attend(call, given(call, "query key value attn_bias"), results));
}

/// The kernel that takes a mask wants it in the full shape of the scores.
Tensors withMask(Dispatch& call)
{
    Tensors inputs{call.tensor("query"), call.tensor("key"), call.tensor("value")};
    if (inputs[0].dims() != 4 || inputs[1].dims() != 4)
        giveUp("attention is modelled only for inputs of four dimensions");
    if (call.has("attn_mask")) {
        Tensor mask = call.tensor("attn_mask");
        if (mask.isBool())
            mask = pointwise(call, "where", {mask});
        mask.dtype = inputs[0].dtype;
        Shape scores = inputs[0].shape;
        scores[3] = inputs[1].shape[2];
        inputs.push_back(expand(mask, std::move(scores)));
    }
    return inputs;
}

/// DTensor has no rule for the CPU's kernel. A graph that was recorded with it would use a GPU's on a real mesh.
void cpuRule(Dispatch& call)
{
    call.returns(attend(call, withMask(call), "ss"));
}

void backwardRule(Dispatch& call)
{
    const bool hasBiasGradient = contains(call.name, "efficient");
    const std::string_view results = !hasBiasGradient ? "sss" : call.has("attn_bias") ? "ssss" : "sss-";
    call.returns(attend(call, given(call, "grad_out|grad_out_ query key value attn_bias out logsumexp"), results,
                        placedAmong(call, "philox_seed philox_offset")));
    call.maskResults("grad_input_mask");
}

} // namespace

void addAttentionRules(Registry& registry)
{
    registry.add("scaled_dot_product_attention",
                 [](Dispatch& call) { call.returns(attend(call, withMask(call), "s")); });
    registry.add("_scaled_dot_product_flash_attention_for_cpu", cpuRule);
    registry.add("_scaled_dot_product_flash_attention", [](Dispatch& call) {
        call.returns(
            attend(call, given(call, "query key value"), call.flag("return_debug_mask") ? "ss----r-s" : "ss----r-r"));
    });
    registry.add("_scaled_dot_product_efficient_attention", [](Dispatch& call) {
        call.returns(
            attend(call, given(call, "query key value attn_bias"), call.flag("compute_log_sumexp") ? "ss--" : "sr--"));
    });
    registry.add("_scaled_dot_product_cudnn_attention", cudnnRule);

    registry.add("_scaled_dot_product_flash_attention_for_cpu_backward _scaled_dot_product_flash_attention_backward "
                 "_scaled_dot_product_efficient_attention_backward _scaled_dot_product_cudnn_attention_backward",
                 backwardRule);
}

} // namespace fxlens::dtensor
