// Operators that compute each element from those at the same position, or from nothing.

#include "core/torch/inductor/NodeLowering.h"

namespace fxlens::inductor {
namespace {

Tensor random(const NodeLowering& call, IndexId shape)
{
    Program& program = call.program;
    // The seed comes from a library call that a post-grad graph spells out.
    const std::span<const Tensor> seed = call.rule.composite ? std::span<const Tensor>() : call.operands;
    const Tensor result = program.pointwise(seed, shape, {.operations = 2}, shape);
    program.store(result);
    program.storages[result.storage].inlinesAnyway = false;
    return result;
}

Results dropout(const NodeLowering& call)
{
    const Tensor input = call.operands.front();
    if (call.real("p") == 0 || call.integer("train|training") == 0)
        return {input};
    const IndexId shape = call.inputShape().shape;
    const Tensor mask = call.program.pointwise(std::array{random(call, shape)}, shape, {.operations = 2});
    const Tensor result = call.program.pointwise(std::array{input, mask}, shape, {.operations = 4});
    return call.rule.way == Way::NativeDropout ? Results{result, mask} : Results{result};
}

Tensor convert(const NodeLowering& call)
{
    Program& program = call.program;
    const Tensor input = call.operands.front();
    const Element from = program.storages[input.storage].element;
    if (from.onGpu != program.currentElement.onGpu)
        return lowerLibraryCall(call).front();
    const NodeId source = call.graph.inputs(call.node).front();
    const Value* before = call.graph.output(source);
    const Value* after = call.graph.output(call.node);
    if (before && after && before->dtype == after->dtype)
        return input;
    return program.pointwise({&input, 1}, call.inputShape().shape);
}

} // namespace

Results lowerFormula(const NodeLowering& call)
{
    Program& program = call.program;
    const IndexId shape = call.shape();
    Cost cost = call.rule.cost;
    switch (call.rule.way) {
    case Way::Fill:
        return {program.pointwise({}, shape)};
    case Way::Empty:
        return {program.join({}, shape)};
    case Way::Range:
        return {program.pointwise({}, shape, cost, shape)};
    case Way::Random:
        return {random(call, shape)};
    case Way::Convert:
        return {convert(call)};
    case Way::Copy: {
        const Tensor target = call.operands.front();
        Tensor result = program.pointwise({&call.operands.back(), 1}, call.inputShape().shape, {.operations = 0});
        result.eager = target.eager;
        return {result};
    }
    case Way::Assert: {
        const Tensor check = program.pointwise(call.operands, shape);
        program.store(check);
        program.storages[check.storage].escapes = true;
        return {};
    }
    case Way::Dropout:
    case Way::NativeDropout:
        return dropout(call);
    case Way::Positional: {
        const Sizes strides(program.indices[shape].rank(), Irregular);
        return {program.pointwise(call.operands, shape, cost, program.indices.strided(shape, strides))};
    }
    default:
        break;
    }

    if (!call.rule.composite)
        cost.operations += call.scalarCount();
    cost.costly = cost.costly || call.graph.string(call["approximate"]) == "tanh";
    Tensor result = program.pointwise(call.operands, shape, cost);
    const std::string_view format = call.graph.string(call["memory_format"]);
    if (format.ends_with("contiguous_format"))
        result.eager = shape;
    else if (format.ends_with("channels_last") && program.indices[shape].rank() == 4)
        result.eager = program.indices.dense(shape, channelsLast());
    return {result};
}

} // namespace fxlens::inductor
