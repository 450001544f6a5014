#include "tests/core/torch/dtensor/LastCall.h"

#include "core/base/Text.h"

#include <deque>

namespace fxlens::test {

using namespace dtensor;

Outcome propagateLastCall(const Graph& graph, Propagator& propagator)
{
    std::deque<Shape> shapes;
    std::deque<Placements> placements;
    const auto describe = [&](NodeId node, std::uint32_t output) {
        const Value* value = graph.output(node, output);
        if (!value)
            return Operand();
        Operand operand{.dtype = value->dtype, .isScalar = !value->sym.empty(), .integer = toInteger(value->sym)};
        operand.placements = placements.emplace_back(parsePlacements(value->placements).value());
        if (value->elementCount()) {
            Shape& shape = shapes.emplace_back();
            for (const Extent& size : *value->shape)
                shape.push_back(std::get<std::int64_t>(size));
            operand.shape = shape;
        }
        return operand;
    };
    NodeId last;
    for (const NodeId node : graph.nodes())
        last = isCall(graph.op(node)) ? node : last;
    return propagator.propagate(last, describe);
}

std::string textOf(PlacementSpan placements)
{
    return placements.empty() ? "-" : join(placementTexts(placements), " ");
}

std::string textOf(const std::vector<Collective>& collectives)
{
    std::vector<std::string> parts;
    for (const Collective& call : collectives)
        parts.push_back(concat(call.kindName(), "@", std::to_string(call.meshDim), ":", std::to_string(call.bytes)));
    return join(parts, " ");
}

std::string textOf(const Outcome& outcome)
{
    if (outcome.status != Status::Known)
        return outcome.status == Status::Refused ? "refused" : outcome.status == Status::NoRule ? "no rule" : "unknown";
    std::vector<std::string> outputs;
    for (const Placements& output : outcome.outputs)
        outputs.push_back(textOf(output));
    const std::string collectives = textOf(outcome.collectives());
    return concat(join(outputs, ", "), collectives.empty() ? "" : " | ", collectives);
}

} // namespace fxlens::test
