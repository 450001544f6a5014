#include "core/torch/dtensor/rules/Operations.h"

#include "core/torch/dtensor/LocalShard.h"

namespace fxlens::dtensor {
namespace {

/// Each rank looks up the rows that it has, and zeroes the others when the result is reduced.
constexpr Placement Masked{.kind = Placement::Kind::Partial, .origin = Placement::Origin::Mask};

/// The shape that indexing with tensors selects, and where each of its dimensions comes from.
struct Selection {
    Tensors inputs; ///< The tensor, and then its indices.
    Shape shape;
    std::vector<std::pair<int, int>> kept; ///< Each dimension that is not indexed, and its place in `shape`.
    int first = 0;                         ///< The place of the first dimension that the indices give.
    int count = 0;                         ///< How many they give.

    Selection(const Tensor& self, const Indices& given)
        : inputs{self}
    {
        if (given.size() > self.shape.size())
            refuse("there are more indices than dimensions");
        Shape common;
        std::vector<int> indexed;
        for (int dim = 0; dim < std::ssize(given); ++dim) {
            if (!given[dim])
                continue;
            if (given[dim]->isBool())
                giveUp("indexing with a mask is not modelled");
            common = broadcast(common, inputs.emplace_back(*given[dim]).shape);
            indexed.push_back(dim);
        }
        if (indexed.empty())
            refuse("there is no index");

        // Neighbouring indices put their dimensions in their own place, and others put them in front.
        first = indexed.back() - indexed.front() + 1 == std::ssize(indexed) ? indexed.front() : 0;
        count = static_cast<int>(common.size());
        for (int dim = 0; dim < self.dims(); ++dim) {
            if (dim == first)
                shape.insert(shape.end(), common.begin(), common.end());
            if (dim >= std::ssize(given) || !given[dim]) {
                kept.emplace_back(dim, shape.size());
                shape.push_back(self.shape[dim]);
            }
        }
    }
};

/// The shard of `tensor` that goes with dimension `dim` of the `dims` that it broadcasts to.
Placement broadcastShard(const Tensor& tensor, int dim, int dims)
{
    const int own = dim - (dims - tensor.dims());
    return own >= 0 && tensor.shape[own] > 1 ? S(own) : R;
}

Indices indicesOf(const Dispatch& call)
{
    Indices indices;
    for (const Item item : call.list("indices"))
        indices.push_back(item.is(Argument::Kind::None) ? std::nullopt : std::optional(call.tensor(item)));
    return indices;
}

/// `index_add` and `index_copy`, which decompose into `index_put`.
void indexUpdateRule(Dispatch& call)
{
    const Tensors operands{call.tensor(), call.tensor("index"), call.tensor("source")};
    const int dim = operands[0].wrap(call.integer("dim"));
    const auto decomposition = [&](Trace& trace, const Tensors& inputs) {
        Indices indices(dim);
        indices.emplace_back(inputs[1]);
        return Tensors{indexPut(trace, inputs[0], indices, inputs[2], false)};
    };
    call.returns(chooseByDecomposition(call, operands, decomposition));
    if (call.inPlace && call.outcome.outputs[0] != operands[0].placements)
        giveUp("DTensor moves the tensor that this operator writes to, and writes to the copy");
}

void indexSelectRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    const int selected = self.wrap(call.integer("dim"));
    Strategies ways(call, {self, call.tensor("index")});
    for (int dim = 0; dim < self.dims(); ++dim) {
        if (dim != selected)
            ways.add({S(dim)}, {S(dim), R});
    }
    ways.add({S(selected)}, {R, S(0)});
    for (const Reduction reduction : CommonReductions)
        ways.add({P(reduction)}, {P(reduction), R});
    call.returns(ways.choose());
}

void embeddingRule(Dispatch& call)
{
    const Tensor indices = call.tensor("indices|input");
    Strategies ways(call, {call.tensor("weight"), indices});
    ways.addExactly({S(indices.dims())}, {S(1), R}).addExactly({Masked}, {S(0), Masked});
    for (int dim = 0; dim < indices.dims(); ++dim)
        ways.addExactly({S(dim)}, {R, S(dim)});
    call.returns(ways.choose());
}

void embedBackward(Dispatch& call, const Tensor& gradient, const Tensor& indices)
{
    Strategies ways(call, {gradient, indices});
    ways.addExactly({S(1)}, {S(indices.dims()), R});
    for (int dim = 0; dim < indices.dims(); ++dim)
        ways.addExactly({P()}, {S(dim)});
    call.returns(ways.add({P()}, {P(), R}).choose());
}

/// Inductor writes the gradient of an embedding this way, after DTensor has seen it whole.
void maskedAccumulateRule(Dispatch& call)
{
    const Tensor table = call.tensor();
    const Tensor values = call.tensor("values");
    const Indices indices = indicesOf(call);
    if (table.dims() != 2 || !isReplicated(table.placements) || indices.size() != 1 || !indices[0] ||
        values.dims() != indices[0]->dims() + 1)
        giveUp("this operator is modelled only as the gradient of an embedding");
    embedBackward(call, values, *indices[0]);
}

void gatherRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    const Tensor indices = call.tensor("index");
    const int dim = self.wrap(call.integer("dim"));
    Strategies ways(call, {self, indices});
    if (self.dims() > 0 && dim < indices.dims()) {
        if (indices.shape[dim] == 1)
            ways.addExactly({Masked}, {S(dim), Masked});
        ways.addExactly({S(dim)}, {R, S(dim)});
    }
    if (self.dims() == indices.dims())
        ways.addShardsExcept({dim});
    call.returns(ways.choose());
}

/// A dimension shards only if the tensors have it alike.
void scatterRule(Dispatch& call)
{
    if (call.has("reduce"))
        giveUp("scattering with a reduction is not modelled");
    const Tensors inputs = call.tensors();
    const Tensor& self = inputs[0];
    std::vector<int> kept{self.wrap(call.integer("dim"))};
    for (const Tensor& other :
         std::span(inputs).first(std::min<std::size_t>(inputs.size(), call.name == "scatter" ? 3 : 2))) {
        for (int dim = 0; dim < self.dims(); ++dim) {
            if (other.dims() != self.dims() || other.shape[dim] != self.shape[dim])
                kept.push_back(dim);
        }
    }
    call.returns(Strategies(call, inputs).addShardsExcept(kept).inPlace(call.inPlace).choose());
}

} // namespace

Tensor index(Trace& trace, const Tensor& self, const Indices& indices)
{
    const Selection selection(self, indices);
    Strategies ways(trace, selection.inputs);
    for (const auto& [dim, place] : selection.kept)
        ways.add({S(place)}, {S(dim), R});
    for (int dim = 0; dim < selection.count; ++dim) {
        Placements wanted{R};
        for (const Tensor& tensor : std::span(selection.inputs).subspan(1))
            wanted.push_back(broadcastShard(tensor, dim, selection.count));
        if (selection.shape[selection.first + dim] > 1)
            ways.add({S(selection.first + dim)}, std::move(wanted));
    }
    for (const Reduction reduction : LinearReductions)
        ways.add({P(reduction)}, {P(reduction), R});
    return ways.choose(selection.shape);
}

Tensor indexPut(Trace& trace, const Tensor& self, const Indices& indices, const Tensor& values, bool inPlace)
{
    const Selection selection(self, indices);
    Tensors inputs = selection.inputs;
    inputs.push_back(values);
    Strategies ways(trace, inputs);
    const auto add = [&](Placement ofSelf, Placement ofValues) {
        Placements wanted(inputs.size(), R);
        wanted.front() = ofSelf;
        wanted.back() = ofValues;
        ways.add({ofSelf}, std::move(wanted));
    };
    for (const auto& [dim, place] : selection.kept)
        add(S(dim), broadcastShard(values, place, static_cast<int>(selection.shape.size())));
    add(P(), P());
    return ways.inPlace(inPlace).choose(self.shape);
}

void addIndexRules(Registry& registry)
{
    registry.add("index", [](Dispatch& call) { call.returns(index(call, call.tensor(), indicesOf(call))); });
    registry.add("index_put _index_put_impl", [](Dispatch& call) {
        call.returns(indexPut(call, call.tensor(), indicesOf(call), call.tensor("values"), call.inPlace));
    });
    registry.add("index_add index_copy", indexUpdateRule);
    registry.add("index_select", indexSelectRule);
    registry.add("embedding", embeddingRule);
    registry.add("embedding_dense_backward embedding_backward",
                 [](Dispatch& call) { embedBackward(call, call.tensor("grad|grad_output"), call.tensor("indices")); });
    registry.add("_unsafe_masked_index_put_accumulate", maskedAccumulateRule);
    registry.add("gather", gatherRule);
    registry.add("scatter scatter_add", scatterRule);
}

} // namespace fxlens::dtensor
