// DTensor never sees `einsum`. ATen first gives every operand the same dimensions, those of the result followed by
// those that are summed over, and then multiplies the operands in pairs with `bmm`.

#include "core/base/Error.h"
#include "core/torch/dtensor/rules/Equation.h"
#include "core/torch/dtensor/rules/Operations.h"

namespace fxlens::dtensor {
namespace {

using Dims = std::vector<int>;

Dims joined(std::initializer_list<Dims> parts)
{
    Dims dims;
    for (const Dims& part : parts)
        dims.insert(dims.end(), part.begin(), part.end());
    return dims;
}

Shape sizesAt(const Tensor& tensor, const Dims& dims)
{
    Shape sizes;
    for (const int dim : dims)
        sizes.push_back(tensor.shape[dim]);
    return sizes;
}

/// With its dimensions in the order of `all`, and size 1 for those that it lacks.
Tensor aligned(Tensor tensor, const Labels& own, const Labels& all)
{
    Dims order;
    for (const Label label : all) {
        if (std::ranges::count(own, label) > 1 || std::ranges::count(all, label) > 1)
            giveUp("the diagonals of an einsum are not modelled");
        order.push_back(positionOf(own, label));
        if (order.back() < 0) {
            order.back() = tensor.dims();
            tensor = unsqueeze(tensor, tensor.dims());
        }
    }
    return permute(tensor, order);
}

/// The product of two aligned operands, summed over `summed`, which stay with size 1.
Tensor contract(Trace& trace, Tensor left, Tensor right, const Dims& summed)
{
    if (summed.empty())
        return pointwise(trace, "mul", {left, right});
    Dims batch;
    Dims rows;
    Dims columns;
    for (int dim = 0; dim < left.dims(); ++dim) {
        if (positionOf(summed, dim) < 0)
            (left.shape[dim] == 1 ? columns : right.shape[dim] == 1 ? rows : batch).push_back(dim);
    }
    if (!rows.empty() && !columns.empty() && columns.back() < rows.front()) {
        std::swap(left, right);
        std::swap(rows, columns);
    }

    const Shape shape = broadcast(left.shape, right.shape);
    const auto count = [](const Tensor& tensor, const Dims& dims) { return product(sizesAt(tensor, dims)); };
    const Dims order = joined({batch, rows, summed, columns});
    const Tensor first =
        reshape(trace, permute(left, order), {count(left, batch), count(left, rows), count(left, summed)});
    const Tensor second = reshape(trace, permute(right, joined({batch, summed, columns, rows})),
                                  {count(right, batch), count(right, summed), count(right, columns)});

    Shape unfolded;
    Dims back;
    for (int dim = 0; dim < left.dims(); ++dim) {
        unfolded.push_back(positionOf(summed, order[dim]) < 0 ? shape[order[dim]] : 1);
        back.push_back(positionOf(order, dim));
    }
    return permute(view(trace, multiply(trace, first, second), std::move(unfolded)), back);
}

/// The dimensions from `kept` on are to be summed over.
Tensor contractPair(Trace& trace, Tensor left, Tensor right, int kept)
{
    Dims shared;
    Dims ofLeft;
    Dims ofRight;
    for (int dim = kept; dim < left.dims(); ++dim) {
        if (left.shape[dim] != 1 || right.shape[dim] != 1)
            (right.shape[dim] == 1 ? ofLeft : left.shape[dim] == 1 ? ofRight : shared).push_back(dim);
    }
    if (!ofLeft.empty())
        left = reduce(trace, left, ofLeft, true, P());
    if (!ofRight.empty())
        right = reduce(trace, right, ofRight, true, P());
    const Tensor result = contract(trace, std::move(left), std::move(right), shared);
    return kept == result.dims() ? result : view(trace, result, sizesAt(result, firstDims(kept)));
}

void einsumRule(Dispatch& call)
{
    Tensors operands;
    for (const Item item : call.list("tensors"))
        operands.push_back(call.tensor(item));
    if (operands.empty() || operands.size() > 2)
        giveUp("an einsum is modelled for one or two operands");

    Equation::Terms terms;
    try {
        terms = Equation(call.text("equation")).termsFor(operands);
    } catch (const Error&) {
        giveUp("an einsum is modelled only if its equation names the result");
    }
    Labels all = terms.outputs[0];
    const int kept = static_cast<int>(all.size());
    for (const Labels& labels : terms.inputs)
        std::ranges::copy_if(labels, std::back_inserter(all), [&](Label label) { return positionOf(all, label) < 0; });
    std::sort(all.begin() + kept, all.end());

    for (std::size_t i = 0; i < operands.size(); ++i)
        operands[i] = aligned(operands[i], terms.inputs[i], all);
    if (operands.size() == 2)
        return call.returns(contractPair(call, operands[0], operands[1], kept));
    Dims summed = firstDims(operands[0].dims());
    summed.erase(summed.begin(), summed.begin() + kept);
    call.returns(summed.empty() ? operands[0] : reduce(call, operands[0], summed, false, P()));
}

} // namespace

void addEinsumRule(Registry& registry)
{
    registry.add("einsum", einsumRule);
}

} // namespace fxlens::dtensor
