#include "core/torch/dtensor/rules/Operations.h"

namespace fxlens::dtensor {
namespace {

Shape joined(Sizes first, std::initializer_list<std::int64_t> last)
{
    Shape shape(first.begin(), first.end());
    shape.insert(shape.end(), last);
    return shape;
}

/// All sizes but the last `count`.
Sizes leading(const Tensor& tensor, std::size_t count)
{
    return Sizes(tensor.shape).first(tensor.shape.size() - count);
}

Tensor dot(Trace& trace, const Tensor& left, const Tensor& right)
{
    if (left.dims() != 1 || left.shape != right.shape)
        refuse("the shapes of the vectors do not fit");
    Strategies ways(trace, {left, right});
    ways.add({P()}, {S(0)});
    for (const Reduction reduction : LinearReductions)
        ways.add({P(reduction)}, {P(reduction), R}).add({P(reduction)}, {R, P(reduction)});
    return ways.choose({});
}

Tensor matrixTimesVector(Trace& trace, const Tensor& matrix, const Tensor& vector)
{
    if (matrix.dims() != 2 || vector.shape != Shape{matrix.shape[1]})
        refuse("the shapes of the matrix and the vector do not fit");
    auto outputs = chooseByDecomposition(trace, {matrix, vector}, [](Trace& trial, const Tensors& inputs) {
        return Tensors{reduce(trial, pointwise(trial, "mul", inputs), {1}, false, P())};
    });
    return matrix.derived({matrix.shape[0]}, std::move(outputs[0]));
}

/// One product of two matrices, with the leading dimensions of `left` folded into its rows.
Tensor foldedProduct(Trace& trace, const Tensor& left, const Tensor& right)
{
    const Sizes rows = leading(left, 1);
    const Tensor folded = reshape(trace, left, {product(rows), left.shape.back()});
    if (right.dims() == 1)
        return view(trace, matrixTimesVector(trace, folded, right), joined(rows, {}));
    return view(trace, multiply(trace, folded, right), joined(rows, {right.shape[1]}));
}

Tensor batchedProduct(Trace& trace, const Tensor& left, const Tensor& right)
{
    const Shape batch = broadcast(leading(left, 2), leading(right, 2));
    const auto stacked = [&](const Tensor& tensor) {
        const std::int64_t rows = tensor.shape.end()[-2];
        const std::int64_t columns = tensor.shape.back();
        return reshape(trace, expand(tensor, joined(batch, {rows, columns})), {product(batch), rows, columns});
    };
    const Tensor first = stacked(left);
    const Tensor second = stacked(right);
    return view(trace, multiply(trace, first, second), joined(batch, {first.shape[1], second.shape[2]}));
}

Tensor matmul(Trace& trace, const Tensor& left, const Tensor& right)
{
    if (left.dims() == 0 || right.dims() == 0)
        refuse("a matrix product takes no scalars");
    if (left.dims() > 2 && right.dims() <= 2)
        return foldedProduct(trace, left, right);
    if (right.dims() == 1)
        return left.dims() == 1 ? dot(trace, left, right) : matrixTimesVector(trace, left, right);
    if (left.dims() == 1 && right.dims() == 2)
        return squeeze(multiply(trace, unsqueeze(left, 0), right), {0});
    if (left.dims() == 1)
        return squeeze(batchedProduct(trace, unsqueeze(left, 0), right), {right.dims() - 2});
    return left.dims() == 2 && right.dims() == 2 ? multiply(trace, left, right) : batchedProduct(trace, left, right);
}

void biasedProductRule(Dispatch& call)
{
    const Tensor bias = call.tensor();
    call.returns(multiply(call, call.tensor("mat1|batch1"), call.tensor("mat2|batch2"), &bias, call.inPlace));
}

/// The experts of a mixture, each on its own run of rows. `offs` says where those end.
void groupedProductRule(Dispatch& call)
{
    const Tensor rows = call.tensor("self|mat_a");
    const Tensor experts = call.tensor("mat2|mat_b");
    if (rows.dims() != 2 || experts.dims() != 3 || call.has("bias"))
        giveUp("only rows times a stack of matrices, without a bias, is modelled");
    Strategies ways(call, {rows, experts, call.tensor("offs")});
    ways.add({P()}, {P(), R}).add({P()}, {R, P(), R}).add({S(1)}, {R, S(2), R}).add({P()}, {S(1), S(1), R});
    // The kernel needs strides that are multiples of 16 bytes.
    const auto isAligned = [&](int dim) {
        return experts.shape[dim] * experts.elementBytes() % (16 * call.mesh.rankCount()) == 0;
    };
    call.returns(ways.choose({rows.shape[0], experts.shape[2]}));
    if (!call.outcome.moves.empty() && !(isAligned(1) && isAligned(2)))
        giveUp("the shards may not have the strides that the kernel needs");
}

void matmulRule(Dispatch& call)
{
    const Tensors factors = call.tensors(); // ONNX's has no names for them.
    if (factors.size() != 2)
        giveUp("the call has no tensor where the operator takes one");
    call.returns(matmul(call, factors[0], factors[1]));
}

void outerRule(Dispatch& call)
{
    const Tensor column = call.tensor();
    call.returns(pointwise(call, "mul", {reshape(call, column, {product(column.shape), 1}), call.tensor("vec2")}));
}

void linearRule(Dispatch& call)
{
    const Tensor input = call.tensor();
    const Tensor weight = call.tensor("weight");
    if (!call.has("bias"))
        return call.returns(matmul(call, input, transposeMatrix(call, weight)));

    const Tensor bias = call.tensor("bias");
    if (input.dims() == 2 && weight.dims() == 2)
        return call.returns(multiply(call, input, transposeMatrix(call, weight), &bias));
    if (input.dims() > 0 && weight.dims() == 2 && input.contiguous && bias.dims() == 1) {
        const Sizes rows = leading(input, 1);
        const Tensor folded = view(call, input, {product(rows), input.shape.back()});
        const Tensor result = multiply(call, folded, transposeMatrix(call, weight), &bias);
        return call.returns(view(call, result, joined(rows, {weight.shape[0]})));
    }
    call.returns(pointwise(call, "add", {matmul(call, input, transposeMatrix(call, weight)), bias}));
}

} // namespace

Tensor multiply(Trace& trace, const Tensor& left, const Tensor& right, const Tensor* bias, bool inPlace)
{
    const int row = left.dims() - 2;
    const int column = row + 1;
    if (row < 0 || row > 1 || right.dims() != left.dims() || left.shape[column] != right.shape[row] ||
        (row == 1 && left.shape[0] != right.shape[0]))
        refuse("the shapes of the matrices do not fit");
    Shape shape = joined(leading(left, 1), {right.shape[column]});
    if (bias && broadcast(shape, bias->shape) != shape)
        refuse("the bias does not broadcast to the product");

    Strategies ways(trace, bias ? Tensors{*bias, left, right} : Tensors{left, right});
    const auto add = [&](Placement output, Placement first, Placement second) {
        if (!bias)
            return void(ways.add({output}, {first, second}));
        Placement addend = output;
        if (output.isSharded()) {
            const int own = output.dim - (left.dims() - bias->dims());
            addend = own >= 0 && bias->shape[own] != 1 ? S(own) : R;
        }
        ways.add({output}, {addend, first, second});
    };
    if (row == 1)
        add(S(0), S(0), S(0));
    add(P(), S(column), S(row));
    add(S(row), S(row), R);
    add(S(column), R, S(column));
    for (const Reduction reduction : LinearReductions) {
        add(P(reduction), P(reduction), R);
        add(P(reduction), R, P(reduction));
    }
    Tensor result = ways.inPlace(inPlace).choose(std::move(shape));
    result.operand = left.operand;
    return result;
}

void addMatrixRules(Registry& registry)
{
    registry.add("mm bmm", [](Dispatch& call) { call.returns(multiply(call, call.tensor(), call.tensor("mat2"))); });
    registry.add("addmm baddbmm", biasedProductRule);
    registry.add("matmul linalg_matmul dot mv", matmulRule);
    registry.add("_grouped_mm grouped_mm", groupedProductRule);
    registry.add("outer", outerRule);
    registry.add("linear", linearRule);
}

} // namespace fxlens::dtensor
