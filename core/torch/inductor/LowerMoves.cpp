// Operators that move elements about: padding, lookups, scatters and concatenation.

#include "core/torch/inductor/NodeLowering.h"

#include <algorithm>

namespace fxlens::inductor {
namespace {

/// A formula of `shape` that reads each operand somewhere near its own position, under a mask.
Tensor remap(const NodeLowering& call, std::span<const Tensor> sources, IndexId shape, Cost cost)
{
    Program& program = call.program;
    const Index& to = program.indices[shape];
    Sizes masked(to.rank(), 0);
    std::vector<Tensor> operands;
    for (const Tensor& source : sources) {
        const Index& from = program.shapeOf(source);
        if (from.shape == shape && sources.size() > 1) {
            operands.push_back(source);
            continue;
        }
        Sizes strides(to.rank(), 0);
        std::uint32_t changed = 0;
        for (std::size_t back = 1; back <= std::min(from.rank(), to.rank()); ++back) {
            strides[to.rank() - back] = from.strides[from.rank() - back];
            if (from.sizes[from.rank() - back] != to.sizes[to.rank() - back]) {
                masked[to.rank() - back] = Irregular;
                changed |= 1U << (from.rank() - back);
            }
        }
        const std::uint64_t twist = twistAlong(from.shape, changed == 0 ? ~0U : changed);
        operands.push_back(program.reindexed(source, program.indices.strided(shape, strides, 0, twist)));
    }
    return program.pointwise(operands, shape, cost, program.indices.strided(shape, masked));
}

/// Looks `table` up by the other operands. Its first `before` and last `after` dimensions pass through.
Tensor lookUp(const NodeLowering& call, std::size_t table, std::size_t before, std::size_t after)
{
    Program& program = call.program;
    const IndexId shape = call.shape();
    const std::size_t rank = program.indices[shape].rank();
    const Index& from = program.shapeOf(call.operands[table]);
    Sizes strides(rank, 0);
    after = std::min({after, rank, from.rank()});
    before = std::min({before, rank, from.rank()});
    const std::uint64_t twist = twistAlong(from.shape, (~0U << before) & ~(~0U << (from.rank() - after)));
    std::copy_n(from.strides.begin(), before, strides.begin());
    std::copy_n(from.strides.rbegin(), after, strides.rbegin());

    std::vector<Tensor> operands;
    for (std::size_t at = 0; at < call.operands.size(); ++at) {
        const Tensor& operand = call.operands[at];
        if (at == table) {
            operands.push_back(program.reindexed(operand, program.indices.strided(shape, strides, 0, twist)));
        } else {
            const bool whole = call.rule.way == Way::Gather;
            operands.push_back(program.reindexed(operand, program.broadcast(operand, shape, whole ? 0 : after)));
        }
    }
    Tensor result = program.pointwise(operands, shape, {.operations = 0});
    result.eager = shape;
    return result;
}

Tensor index(const NodeLowering& call)
{
    const std::vector<Argument> items = call.items("indices|index");
    const auto isTensor = [&](Argument item) { return call.tensor(item).valid(); };
    const auto first = static_cast<std::size_t>(std::ranges::find_if(items, isTensor) - items.begin());
    const auto end = static_cast<std::size_t>(items.rend() - std::find_if(items.rbegin(), items.rend(), isTensor));
    return lookUp(call, 0, first, call.inputShape().rank() - std::min(end, call.inputShape().rank()));
}

Tensor scatter(const NodeLowering& call)
{
    Program& program = call.program;
    Tensor target = call.operands.front();
    // In a post-grad graph the in-place form is there because it saves this copy.
    if (!call.op.has(Trait::InPlace))
        target = program.pointwise({&target, 1}, call.inputShape().shape, {.operations = 0});
    const auto rest = std::span(call.operands).subspan(1);
    const auto size = [&](const Tensor& operand) { return program.shapeOf(operand).count; };
    const IndexId loops =
        rest.empty() ? call.inputShape().shape : program.shapeOf(*std::ranges::max_element(rest, {}, size)).shape;
    std::vector<Tensor> operands;
    for (const Tensor& operand : rest) {
        const std::size_t trailing =
            program.indices[loops].rank() - std::min(program.shapeOf(operand).rank(), program.indices[loops].rank());
        operands.push_back(program.reindexed(operand, program.broadcast(operand, loops, trailing)));
    }
    return program.overwrite(target, program.pointwise(operands, loops, {.operations = 0}), true);
}

/// On a GPU a short list becomes one formula, unless its parts can be written into place as cheaply.
bool becomesFormula(const NodeLowering& call, std::span<const Tensor> parts)
{
    constexpr std::size_t MostParts = 8;
    const Program& program = call.program;
    const auto needsLoop = [&](const Tensor& part) {
        const Storage& storage = program.storages[part.storage];
        return !storage.stored || storage.layout.valid();
    };
    const auto isShared = [&](NodeId input) { return call.graph.users(input).size() > 1; };
    if (!program.currentElement.onGpu || parts.size() > MostParts ||
        std::ranges::any_of(call.graph.inputs(call.node), isShared))
        return false;
    return call.hasOnlyPointwiseUsers() ? std::ranges::any_of(parts, needsLoop) : std::ranges::all_of(parts, needsLoop);
}

Tensor concatenate(const NodeLowering& call)
{
    Program& program = call.program;
    const IndexId shape = call.shape();
    const Index& to = program.indices[shape];
    std::vector<Tensor> parts;
    for (const Tensor& operand : call.operands) {
        if (!program.storages[operand.storage].element.empty)
            parts.push_back(operand);
    }
    if (parts.size() == 1 && call.rule.way == Way::Cat)
        return program.pointwise(parts, shape, {.operations = 0});

    if (call.rule.way == Way::Stack && to.rank() > 0) {
        // Before the last dimension, a stack is a longer cat seen in another shape.
        const std::size_t dimension = wrapped(call.integer("dim").value_or(0), to.rank());
        Sizes sizes = to.sizes;
        sizes[dimension] = 1;
        if (dimension + 1 < to.rank() && !program.currentElement.onGpu) {
            sizes[dimension + 1] *= to.sizes[dimension];
            sizes.erase(sizes.begin() + static_cast<std::ptrdiff_t>(dimension));
            return program.reshape(program.join(parts, program.indices.shape(sizes)), shape);
        }
        for (Tensor& part : parts)
            part = program.view(part, program.indices.shape(sizes));
    }
    if (becomesFormula(call, parts))
        return remap(call, parts, shape, {.operations = 5 * std::ssize(parts)});

    const auto hasChannelsLast = [&](const Tensor& part) {
        const Index& layout = program.indices[program.addresses(part.storage, part.view)];
        return layout.rank() == 4 && layout.sizes[1] > 1 && layout.strides[1] == 1 && layout.reach == layout.count &&
               !layout.follows(plainOrder(4));
    };
    const bool turned = to.rank() == 4 && std::ranges::any_of(parts, hasChannelsLast);
    Tensor result = program.join(parts, turned ? program.indices.dense(shape, channelsLast()) : shape);
    result.eager = shape;
    return result;
}

} // namespace

Results lowerMove(const NodeLowering& call)
{
    const std::size_t rank = call.inputShape().rank();
    switch (call.rule.way) {
    case Way::Remap:
        return {remap(call, call.operands, call.shape(), call.rule.cost)};
    case Way::Embedding: {
        // ATen takes the table first, and torch.nn.functional the indices.
        const bool tableIsLast = !call.schema() || call.schema()->parameters.front().name != "weight";
        return {lookUp(call, tableIsLast ? call.operands.size() - 1 : 0, 0, 1)};
    }
    case Way::IndexSelect:
    case Way::Gather: {
        const std::size_t dimension = call.dimension("dim", 0);
        return {lookUp(call, 0, dimension, rank - std::min(dimension + 1, rank))};
    }
    case Way::Scatter:
        return {scatter(call)};
    case Way::Cat:
    case Way::Stack:
        return {concatenate(call)};
    default:
        return {index(call)};
    }
}

} // namespace fxlens::inductor
