#include "core/torch/dtensor/rules/Tensor.h"

#include "core/base/Text.h"
#include "core/torch/dtensor/planner/Planner.h"

namespace fxlens::dtensor {

int Tensor::elementBytes() const
{
    if (!dtype)
        giveUp("the dtype of an input is not known");
    return dtype->bytes;
}

int Tensor::wrap(std::int64_t dim, int extra) const
{
    const int count = std::max(dims() + extra, 1);
    if (dim < -count || dim >= count)
        refuse(concat("dimension ", std::to_string(dim), " is out of range"));
    return static_cast<int>(dim < 0 ? dim + count : dim);
}

Tensor Tensor::derived(Shape newShape, Placements newPlacements) const
{
    return {std::move(newShape), dtype, std::move(newPlacements), operand};
}

void Trace::move(const Tensor& tensor, const Placements& to)
{
    if (tensor.placements != to)
        record(tensor, to, Planner(mesh, tensor.shape, tensor.elementBytes(), tensor.placements).plan(to));
}

void Trace::record(const Tensor& tensor, const Placements& to, Redistribution plan)
{
    if (plan.status != Status::Known)
        throw Failure{plan.status, plan.reason};
    if (tensor.placements == to)
        return;
    outcome.cost += plan.cost;
    outcome.moves.push_back({tensor.operand, tensor.direct, tensor.placements, to, std::move(plan.collectives)});
}

Tensor Trace::constant(Shape shape, const Dtype* dtype) const
{
    return {std::move(shape), dtype, Placements(mesh.dimensions())};
}

Shape broadcast(Sizes first, Sizes second)
{
    if (first.size() < second.size())
        std::swap(first, second);
    Shape result(first.begin(), first.end());
    auto size = result.end() - std::ssize(second);
    for (const std::int64_t other : second) {
        if (*size != other && *size != 1 && other != 1)
            refuse("the shapes of the inputs do not broadcast");
        if (other != 1)
            *size = other;
        ++size;
    }
    return result;
}

} // namespace fxlens::dtensor
