#include "core/torch/ops/Companions.h"

#include "core/base/Text.h"

#include <algorithm>

namespace fxlens::memory {
namespace {

using Type = Parameter::Type;

/// A list of results has one for each item of the first list among the arguments.
std::size_t resultCount(const Call& call)
{
    const FunctionSchema* schema = call.schema();
    if (!schema || schema->results.size() != 1)
        return schema ? schema->results.size() : 0;
    for (const Parameter& parameter : schema->parameters) {
        if (parameter.type == Type::Tensors || parameter.name == "split_sizes")
            return call.list(parameter.name).size();
    }
    return 0;
}

bool isTensor(const Call& call, std::uint32_t position)
{
    const auto results = call.schema() ? call.schema()->results : std::span<const Parameter>();
    if (position < results.size() && results[position].type != Type::Tensor && results[position].type != Type::Tensors)
        return false;
    const auto mask = call.integers(call.has("output_mask") ? "output_mask" : "grad_input_mask");
    return !mask || position >= mask->size() || (*mask)[position] != 0;
}

/// Statistics of 16-bit numbers are kept in float32 on a GPU, and on the CPU if the parameters are.
std::string statisticsDtype(const Call& call, const Value& result, bool onAccelerator)
{
    const Value* parameter = call.value(call.has("weight") ? "weight" : "running_mean");
    return !result.dtype.ends_with("16") ? result.dtype
           : onAccelerator               ? "float32"
           : parameter                   ? parameter->dtype
                                         : result.dtype;
}

/// The result at `position`, given the first.
std::optional<Value> companion(const Call& call, Companions rule, bool onAccelerator, const Value& first,
                               std::uint32_t position)
{
    Value value{.dtype = first.dtype, .shape = first.shape, .device = first.device, .placements = first.placements};
    Extents& shape = *value.shape;
    switch (rule) {
    case Companions::None:
        return std::nullopt;
    case Companions::Twin:
        break;
    case Companions::Indices:
    case Companions::Mask:
        value.dtype = rule == Companions::Indices ? "int64" : "bool";
        break;
    case Companions::Scalar:
        shape.clear();
        value.placements.clear();
        break;
    case Companions::LayerStatistics:
        shape.resize(shape.size() - std::min(shape.size(), call.list("normalized_shape").size()));
        value.dtype = statisticsDtype(call, first, onAccelerator);
        break;
    case Companions::GroupStatistics:
        shape.resize(2);
        shape[1] = call.integer("group").value_or(-1);
        value.dtype = statisticsDtype(call, first, onAccelerator);
        break;
    case Companions::BatchStatistics: // Outside training the CPU's are empty. New running statistics may follow.
        if (position > 2)
            return call.value("running_mean") ? std::optional(*call.value("running_mean")) : std::nullopt;
        shape.resize(2);
        shape = {onAccelerator || call.flag("training") ? shape[1] : std::int64_t{0}};
        value.dtype = statisticsDtype(call, first, onAccelerator);
        value.placements.clear();
        break;
    case Companions::Attention: // The others are empty, or a few bytes of random state.
        if (call.flag("return_debug_mask") || shape.empty())
            return std::nullopt;
        if (position > 1 || call.integer("compute_log_sumexp") == 0)
            return Value();
        shape.pop_back();
        value.dtype = first.dtype == "float64" ? "float64" : "float32";
        if (contains(call.op.name, "efficient") && !shape.empty()) { // which pads the sequence
            const std::string length = extentsText({shape.back()});
            shape.back() = concat("32*((", length.substr(1, length.size() - 2), " + 31)//32)");
        }
        break;
    }
    return value;
}

} // namespace

void completeItems(const Call& call, Companions rule, bool onAccelerator, Items& items, std::deque<Value>& pool)
{
    static const Value noTensor;
    const auto shaped = [&](std::uint32_t position) {
        const auto found = items.find(position);
        return found != items.end() && found->second->shape ? found->second : nullptr;
    };
    const Value* first = shaped(0);
    const Value* operand = call.value("self");
    const bool isPair = rule == Companions::Indices || rule == Companions::Mask || rule == Companions::Twin;
    if (!first && isPair && shaped(1) && operand) {
        first = &pool.emplace_back(*shaped(1));
        pool.back().dtype = operand->dtype;
        items.emplace(0, first);
    }
    const std::size_t count = std::max<std::size_t>(resultCount(call), isPair ? 2 : 0);
    for (std::uint32_t position = 0; position < count; ++position) {
        if (items.contains(position))
            continue;
        if (!isTensor(call, position)) {
            items[position] = &noTensor;
            continue;
        }
        auto value = first ? companion(call, rule, onAccelerator, *first, position) : std::nullopt;
        items[position] = value ? &pool.emplace_back(std::move(*value)) : nullptr;
    }
    // One stands for all that are missing before the last, or may follow it in a list of unknown length.
    const FunctionSchema* schema = call.schema();
    const bool mayGoOn = count == 0 && schema && schema->results.size() == 1 && schema->results[0].aliasSet == 0;
    std::uint32_t gap = 0;
    while (items.contains(gap))
        ++gap;
    if (mayGoOn || gap < items.rbegin()->first)
        items[gap] = nullptr;
}

} // namespace fxlens::memory
