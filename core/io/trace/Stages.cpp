#include "core/io/trace/Stages.h"

namespace fxlens {

std::string stageOfRecord(std::string_view kind)
{
    // TORCH_LOGS, and the traces of older versions, call an inference graph a forward graph.
    constexpr std::pair<std::string_view, std::string_view> Stages[] = {
        {"dynamo_output_graph", "dynamo"},       {"before_pre_grad_graph", "pre-grad"},
        {"inductor_pre_grad_graph", "pre-grad"}, {"aot_joint_graph", "joint"},
        {"aot_forward_graph", "forward"},        {"aot_inference_graph", "forward"},
        {"aot_backward_graph", "backward"},      {"inductor_post_grad_graph", "post-grad"},
        {"after_post_grad_graph", "post-grad"}};
    for (const auto& [known, stage] : Stages) {
        if (kind == known)
            return std::string(stage);
    }
    return std::string(kind);
}

std::string stageOfTitle(std::string_view title)
{
    constexpr std::pair<std::string_view, std::string_view> Stages[] = {
        {"__compiled_fn", "dynamo"},
        {"Forward graph", "forward"},
        {"Backward graph", "backward"},
        {"Joint graph", "joint"},
        {"AFTER POST GRAD", "post-grad"},
        {"BEFORE PRE GRAD", "pre-grad"},
        {"pre insert_deferred", "dynamo, before asserts"}};
    for (const auto& [start, stage] : Stages) {
        if (title.starts_with(start))
            return std::string(stage);
    }
    return {};
}

} // namespace fxlens
