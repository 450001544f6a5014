#include "core/torch/ops/Rules.h"

#include <algorithm>

namespace fxlens::memory {
namespace {

bool hasOnlyZeroStrides(const Value& value)
{
    const auto isZero = [](const Extent& stride) { return stride == Extent(std::int64_t{0}); };
    return value.stride && !value.stride->empty() && std::ranges::all_of(*value.stride, isZero) &&
           value.elementCount().value_or(2) > 1;
}

} // namespace

Column<NodeId, bool> findSparse(const Graph& graph, const Operators& operators, const Rules& rules)
{
    Column<NodeId, bool> sparse(graph.nodeCount(), false);
    const auto mark = [&](NodeId node) {
        const Value* value = graph.output(node);
        sparse[node] = !value || !value->stride || value->stride->empty() || hasOnlyZeroStrides(*value);
    };
    // What is computed from a sparse tensor element by element, or converted from it, is sparse if it can be.
    const auto source = [&](NodeId node) {
        const Operator& op = operators[node];
        const bool keeps = op.has(Trait::Pointwise) || op.has(Trait::View) || op.has(Trait::Converts) ||
                           rules[node].sharing == Sharing::IfUnconverted;
        const bool changes = rules[node].sparsity == Sparsity::Gives || rules[node].sparsity == Sparsity::Takes;
        return keeps && !changes && !graph.inputs(node).empty() ? graph.inputs(node).front() : NodeId();
    };

    for (std::size_t index = graph.nodeCount(); index-- > 0;) {
        const NodeId node(index);
        const auto inputs = graph.inputs(node);
        const Sparsity rule = rules[node].sparsity;
        const std::size_t position = rule == Sparsity::TakesSecond ? 1 : 0;
        if (rule != Sparsity::None && rule != Sparsity::Gives && position < inputs.size())
            mark(inputs[position]);
        else if (sparse[node] && source(node).valid())
            mark(source(node));
    }
    for (const NodeId node : graph.nodes()) {
        const Value* value = graph.output(node);
        const Sparsity rule = rules[node].sparsity;
        const auto inputs = graph.inputs(node);
        const auto isSparse = [&](NodeId input) { return static_cast<bool>(sparse[input]); };
        const bool multipliesTwo = inputs.size() == 2 && std::ranges::all_of(inputs, isSparse);
        if (value && !value->layout.empty())
            sparse[node] = sparse[node] || value->layout.starts_with("sparse");
        else if (rule == Sparsity::Gives || rule == Sparsity::Keeps || multipliesTwo ||
                 (source(node).valid() && sparse[source(node)]) ||
                 (value && hasOnlyZeroStrides(*value) && rules[node].sharing == Sharing::Never))
            mark(node);
    }
    return sparse;
}

} // namespace fxlens::memory
