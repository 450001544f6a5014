#include "core/torch/dtensor/rules/Operations.h"

#include "core/torch/dtensor/LocalShard.h"
#include "core/torch/dtensor/planner/Cut.h"

namespace fxlens::dtensor {
namespace {

/// The dimension in the argument `dim`, of a tensor that must have one.
int dimOf(const Dispatch& call, const Tensor& tensor, std::int64_t byDefault = 0)
{
    if (tensor.dims() == 0)
        refuse("a scalar has no dimensions");
    return tensor.wrap(call.integer("dim", byDefault));
}

/// Moves the shards from dimension `first` on by `offset` dimensions.
Placements shifted(Placements placements, int first, int offset)
{
    for (Placement& placement : placements)
        placement.dim += placement.isSharded() && placement.dim >= first ? offset : 0;
    return placements;
}

Tensors listed(const Dispatch& call, std::string_view parameter)
{
    Tensors tensors;
    for (const Item item : call.list(parameter))
        tensors.push_back(call.tensor(item));
    if (tensors.empty())
        refuse("the list of tensors is empty");
    return tensors;
}

void selectRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    call.returns(select(call, self, dimOf(call, self)));
}

void sliceRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    call.returns(slice(call, self, dimOf(call, self), call.integer("start", 0), call.integer("end", INT64_MAX),
                       call.integer("step", 1)));
}

void narrowRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    call.returns(slice(call, self, dimOf(call, self), 0, call.integer("length")));
}

void sliceBackwardRule(Dispatch& call)
{
    const Tensors inputs = call.tensors();
    call.returns(
        Strategies(call, inputs).addShardsExcept({dimOf(call, inputs[0])}).addPartials().allowSmall().choose());
}

void selectBackwardRule(Dispatch& call)
{
    const Tensor gradient = call.tensor();
    const int added = gradient.wrap(call.integer("dim"), 1);
    Strategies ways(call, {gradient});
    for (int dim = 0; dim < gradient.dims(); ++dim)
        ways.add({S(dim < added ? dim : dim + 1)}, {S(dim)});
    call.returns(ways.addPartials().allowSmall().choose());
}

void selectScatterRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    const int selected = dimOf(call, self);
    Strategies ways(call, {self, call.tensor("src")});
    for (int dim = 0; dim < self.dims(); ++dim) {
        if (dim != selected)
            ways.add({S(dim)}, {S(dim), S(dim < selected ? dim : dim - 1)});
    }
    call.returns(ways.choose());
}

void splitRule(Dispatch& call)
{
    const Tensor self = call.tensor("self|tensor");
    const int dim = dimOf(call, self);
    constexpr std::string_view Size = "split_size|split_sizes|split_size_or_sections|chunks";
    std::int64_t count = std::ssize(call.list(Size));
    if (!call[Size].is(Argument::Kind::List)) {
        const std::int64_t number = call.integer(Size);
        if (number <= 0 || self.shape[dim] == 0)
            giveUp("splitting into empty pieces is not modelled");
        count = ceilDivide(self.shape[dim], call.name == "chunk" ? ceilDivide(self.shape[dim], number) : number);
    }
    call.returnsList(Strategies(call, {self}).addShardsExcept({dim}).addPartials().choose()[0], count);
}

void unbindRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    const int dim = dimOf(call, self);
    if (isDimSharded(self.placements, dim))
        refuse("a sharded dimension cannot be unbound");
    call.returnsList(shifted(self.placements, dim, -1), self.shape[dim]);
}

/// What two inputs of `stack` agree on: a shard beats a partial value, and both beat a replica. Two that differ and
/// are of equal standing give a replica.
Placement merged(const Placement& first, const Placement& second)
{
    const auto standing = [](const Placement& at) { return at.isSharded() ? 2 : at.isPartial() ? 1 : 0; };
    if (first != second && standing(first) == standing(second))
        return R;
    return standing(first) >= standing(second) ? first : second;
}

void stackRule(Dispatch& call)
{
    const Tensors inputs = listed(call, "tensors");
    Placements common = inputs[0].placements;
    for (const Tensor& input : inputs) {
        if (input.shape != inputs[0].shape)
            refuse("the tensors to stack differ in shape");
        std::ranges::transform(common, input.placements, common.begin(), merged);
    }
    for (const Tensor& input : inputs)
        call.move(input, common);
    call.returns({shifted(common, inputs[0].wrap(call.integer("dim", 0), 1), 1)});
}

void padRule(Dispatch& call)
{
    if (isOneOf(call.text("mode"), "reflect replicate"))
        refuse("DTensor has no strategy for this kind of padding");
    if (call.has("mode") && call.text("mode") != "constant")
        giveUp("only padding with a constant is modelled");
    const Tensor self = call.tensor();
    const Shape widths = call.integers("pad");
    std::vector<int> padded;
    for (std::size_t i = 0; i < widths.size(); ++i) {
        if (widths[i] != 0)
            padded.push_back(self.wrap(-1 - static_cast<std::int64_t>(i / 2)));
    }
    // Every rank would add its own padding to a sum.
    const bool keepsSums = padded.empty() || call.real("value", 0) == 0;
    const Reductions reductions = Reductions(CommonReductions).subspan(keepsSums ? 0 : 1);
    call.returns(Strategies(call, {self}).addShardsExcept(padded).addPartials(reductions).choose());
}

/// `roll` and `flip`.
void reorderRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    std::vector<int> dims = call.dims("dims", self);
    if (dims.empty() && call.name == "roll")
        dims = firstDims(self.dims());
    call.returns(Strategies(call, {self}).addShardsExcept(dims).addPartials().choose());
}

void diffRule(Dispatch& call)
{
    if (call.integer("n", 1) != 1)
        giveUp("only first differences are modelled");
    Tensors parts{call.tensor()};
    const int dim = dimOf(call, parts[0], -1);
    if (call.has("prepend"))
        parts.insert(parts.begin(), call.tensor("prepend"));
    if (call.has("append"))
        parts.push_back(call.tensor("append"));
    const Tensor all = parts.size() == 1 ? parts[0] : cat(call, parts, dim);
    const Tensors sides{slice(call, all, dim, 1, INT64_MAX), slice(call, all, dim, 0, -1)};
    call.returns(pointwise(call, all.isBool() ? "logical_xor" : "sub", sides));
}

} // namespace

Tensor select(Trace& trace, const Tensor& self, int dim)
{
    Strategies ways(trace, {self});
    Shape shape;
    for (int kept = 0; kept < self.dims(); ++kept) {
        if (kept == dim)
            continue;
        ways.add({S(static_cast<int>(shape.size()))}, {S(kept)});
        shape.push_back(self.shape[kept]);
    }
    return ways.addPartials().allowSmall().choose(std::move(shape));
}

Tensor slice(Trace& trace, const Tensor& self, int dim, std::int64_t start, std::int64_t end, std::int64_t step)
{
    if (step <= 0)
        refuse("the step of a slice must be positive");
    const std::int64_t size = self.shape[dim];
    const auto position = [&](std::int64_t bound) {
        return std::clamp<std::int64_t>(bound < 0 ? bound + size : bound, 0, size);
    };
    Shape shape = self.shape;
    shape[dim] = ceilDivide(std::max<std::int64_t>(position(end) - position(start), 0), step);
    const bool takesAll = shape[dim] == size && step == 1 && start >= -size;
    Strategies ways(trace, {self});
    return ways.addShardsExcept({takesAll ? -1 : dim}).addPartials().allowSmall().choose(std::move(shape));
}

Tensor cat(Trace& trace, const Tensors& inputs, std::int64_t dim)
{
    // An empty vector may stand among tensors of any shape.
    const auto counts = [](const Tensor& input) { return input.shape != Shape{0}; };
    const auto first = std::ranges::find_if(inputs, counts);
    const Tensor& model = first == inputs.end() ? inputs[0] : *first;
    const int joined = model.wrap(dim);
    if (model.dims() == 0)
        refuse("scalars cannot be concatenated");

    Shape shape = model.shape;
    shape[joined] = 0;
    for (const Tensor& input : inputs) {
        if (counts(input) && input.dims() != model.dims())
            refuse("the tensors to concatenate differ in their number of dimensions");
        shape[joined] = product(Shape{shape[joined] + (counts(input) ? input.shape[joined] : 0)});
    }

    Strategies ways(trace, inputs);
    const auto add = [&](Placement placement) {
        Placements wanted;
        for (const Tensor& input : inputs)
            wanted.push_back(counts(input) ? placement : R);
        ways.add({placement}, std::move(wanted));
    };
    for (int kept = 0; kept < model.dims(); ++kept) {
        if (kept != joined)
            add(S(kept));
    }
    for (const Reduction reduction : CommonReductions)
        add(P(reduction));
    return ways.choose(std::move(shape));
}

void addSliceRules(Registry& registry)
{
    registry.add("select", selectRule);
    registry.add("slice", sliceRule);
    registry.add("narrow", narrowRule);
    registry.add("slice_backward slice_scatter", sliceBackwardRule);
    registry.add("select_backward", selectBackwardRule);
    registry.add("select_scatter", selectScatterRule);
    registry.add("split split_with_sizes split_with_sizes_copy chunk", splitRule);
    registry.add("unbind", unbindRule);
    registry.add("cat concat concatenate",
                 [](Dispatch& call) { call.returns(cat(call, listed(call, "tensors"), call.integer("dim", 0))); });
    registry.add("stack", stackRule);
    registry.add("constant_pad_nd pad", padRule);
    registry.add("roll flip", reorderRule);
    registry.add("diff", diffRule);
    registry.add("tril triu diagonal diagonal_copy diag_embed", [](Dispatch& call) {
        call.returns(Strategies(call, {call.tensor()}).inPlace(call.inPlace).choose());
    });
}

} // namespace fxlens::dtensor
