#include "core/torch/dtensor/rules/Operations.h"

#include "core/torch/dtensor/LocalShard.h"

namespace fxlens::dtensor {
namespace {

/// A tensor whose dimension `i` is dimension `sources[i]` of `self`, or a new one of size 1 for -1.
Tensor rearranged(const Tensor& self, const std::vector<int>& sources)
{
    Tensor result = self.derived({}, self.placements);
    for (const int source : sources)
        result.shape.push_back(source < 0 ? 1 : self.shape[source]);
    for (Placement& placement : result.placements) {
        if (!placement.isSharded())
            continue;
        const auto found = std::ranges::find(sources, placement.dim);
        if (found == sources.end())
            refuse("a view cannot drop a dimension that is sharded");
        placement.dim = static_cast<int>(found - sources.begin());
    }
    result.contiguous = self.contiguous;
    return result;
}

/// With dimensions of size 1 in front, so that it has `dims`.
Tensor paddedTo(const Tensor& self, std::size_t dims)
{
    if (dims < self.shape.size())
        refuse("there are fewer sizes than the tensor has dimensions");
    std::vector<int> sources = firstDims(self.dims());
    sources.insert(sources.begin(), dims - self.shape.size(), -1);
    return rearranged(self, sources);
}

void viewRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    if (call.dtype())
        return call.returns({clone(call, self).placements});
    Shape shape = call.name.ends_with("_as") ? call.tensor("other").shape : call.sizes("size|shape");
    call.returns(call.name.starts_with("reshape") ? reshape(call, self, std::move(shape))
                                                  : view(call, self, std::move(shape)));
}

void flattenRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    const int first = self.wrap(call.integer("start_dim", 0));
    const int last = self.wrap(call.integer("end_dim", -1));
    if (first > last)
        refuse("the first dimension to flatten comes after the last");
    if (self.dims() == 0)
        return call.returns(unsqueeze(self, 0));
    Shape shape = self.shape;
    shape[first] = product(Sizes(shape).first(last + 1).subspan(first));
    shape.erase(shape.begin() + first + 1, shape.begin() + last + 1);
    call.returns(first == last ? self : reshape(call, self, std::move(shape)));
}

void unflattenRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    if (self.dims() == 0)
        refuse("a scalar has no dimension to unflatten");
    const Shape sizes = call.integers("sizes");
    Shape shape = self.shape;
    shape.insert(shape.erase(shape.begin() + self.wrap(call.integer("dim"))), sizes.begin(), sizes.end());
    call.returns(view(call, self, std::move(shape)));
}

/// A dimension must be whole to be repeated.
void repeatRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    Shape times = call.integers("repeats|dims");
    if (call.name == "tile" && times.size() < self.shape.size())
        times.insert(times.begin(), self.shape.size() - times.size(), 1);
    const Placements outputs = paddedTo(self, times.size()).placements;
    Tensor whole = self;
    for (std::size_t meshDim = 0; meshDim < outputs.size(); ++meshDim) {
        if (outputs[meshDim].isSharded() && times[outputs[meshDim].dim] != 1)
            whole.placements[meshDim] = R;
    }
    call.move(self, whole.placements);
    call.returns({paddedTo(whole, times.size()).placements});
}

void repeatInterleaveRule(Dispatch& call)
{
    if (call.isTensor(call["repeats"]) || !call.has("dim"))
        giveUp("only a fixed number of repeats along a dimension is modelled");
    const Tensor self = call.tensor();
    const int dim = self.wrap(call.integer("dim"));
    const Tensor single = unsqueeze(self, std::min(dim + 1, self.dims()));
    Shape shape = single.shape;
    shape[std::min(dim + 1, self.dims())] = call.integer("repeats");
    const Tensor copies = clone(call, expand(single, shape));
    shape = self.shape;
    shape.resize(std::max(self.dims(), 1));
    shape[dim] = -1;
    call.returns(view(call, copies, std::move(shape)));
}

void permuteRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    call.returns(permute(self, call.dims("dims", self)));
}

void transposeRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    call.returns(transpose(self, self.wrap(call.integer("dim0|axis0")), self.wrap(call.integer("dim1|axis1"))));
}

void moveDimRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    const std::vector<int> sources = call.dims("source", self);
    const std::vector<int> destinations = call.dims("destination", self);
    if (sources.size() != destinations.size())
        refuse("the lists of dimensions differ in length");
    std::vector<int> rest = firstDims(self.dims());
    std::erase_if(rest, [&](int dim) { return std::ranges::count(sources, dim) != 0; });
    std::vector<int> order;
    for (int dim = 0, next = 0; dim < self.dims(); ++dim) {
        const auto found = std::ranges::find(destinations, dim);
        order.push_back(found == destinations.end() ? rest[next++] : sources[found - destinations.begin()]);
    }
    call.returns(permute(self, order));
}

/// `x.T` and the like, as an operator or through `getattr`.
void attributeRule(Dispatch& call)
{
    const std::string_view attribute = call.name == "getattr" ? call.text("name") : call.name;
    if (isOneOf(attribute, "shape ndim dtype device layout requires_grad is_cuda"))
        return;
    const Tensor self = call.tensor();
    if (attribute == "data")
        return call.returns(self);
    if (attribute == "mT")
        return call.returns(transpose(self, self.wrap(-2), self.wrap(-1)));
    if (attribute != "T" && attribute != "numpy_T")
        giveUp("this attribute is not modelled");
    std::vector<int> order = firstDims(self.dims());
    std::ranges::reverse(order);
    call.returns(permute(self, order));
}

void unsqueezeRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    call.returns(unsqueeze(self, self.wrap(call.integer("dim"), 1)));
}

void squeezeRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    call.returns(
        squeeze(self, call.has("dim|dimensions") ? call.dims("dim|dimensions", self) : firstDims(self.dims())));
}

void viewAsComplexRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    call.returns(Strategies(call, {self}).addShardsExcept({self.dims() - 1}).addPartials(LinearReductions).choose());
}

/// The last dimension is split, so its shards must be even.
void viewAsRealRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    Placements placements = self.placements;
    for (std::size_t meshDim = 0; meshDim < placements.size(); ++meshDim) {
        if (placements[meshDim].shards(self.dims() - 1) && self.shape.back() % call.mesh.sizes[meshDim] != 0)
            placements[meshDim] = R;
    }
    call.move(self, placements);
    call.returns({placements});
}

} // namespace

Tensor expand(const Tensor& self, Shape shape)
{
    Tensor result = paddedTo(self, shape.size());
    for (int dim = 0; dim < result.dims(); ++dim) {
        if (shape[dim] == -1 || shape[dim] == result.shape[dim])
            continue;
        if (result.shape[dim] != 1 || shape[dim] < 0)
            refuse("only a dimension of size 1 can be expanded");
        if (isDimSharded(result.placements, dim))
            refuse("a sharded dimension cannot be expanded");
        result.shape[dim] = shape[dim];
        result.contiguous = false;
    }
    return result;
}

Tensor permute(const Tensor& self, const std::vector<int>& order)
{
    if (order.size() != self.shape.size())
        refuse("the new order does not name each dimension once");
    Tensor result = rearranged(self, order);
    result.contiguous &= std::ranges::is_sorted(order);
    return result;
}

Tensor transpose(const Tensor& self, int first, int second)
{
    std::vector<int> order = firstDims(self.dims());
    if (first != second)
        std::swap(order[first], order[second]);
    return permute(self, order);
}

Tensor transposeMatrix(Trace& trace, const Tensor& self)
{
    if (self.dims() > 2)
        refuse("`t` takes at most two dimensions");
    Strategies ways(trace, {self});
    for (int dim = 0; dim < self.dims(); ++dim)
        ways.add({S(self.dims() - 1 - dim)}, {S(dim)});
    return ways.addPartials().choose(Shape(self.shape.rbegin(), self.shape.rend()));
}

Tensor unsqueeze(const Tensor& self, int dim)
{
    std::vector<int> sources = firstDims(self.dims());
    sources.insert(sources.begin() + dim, -1);
    return rearranged(self, sources);
}

Tensor squeeze(const Tensor& self, const std::vector<int>& dims)
{
    std::vector<int> sources = firstDims(self.dims());
    std::erase_if(sources, [&](int dim) { return self.shape[dim] == 1 && std::ranges::count(dims, dim) != 0; });
    return rearranged(self, sources);
}

void addViewRules(Registry& registry)
{
    registry.add("view _unsafe_view reshape view_as reshape_as", viewRule);
    registry.add("flatten ravel", flattenRule);
    registry.add("unflatten", unflattenRule);
    registry.add("expand expand_copy broadcast_to expand_as", [](Dispatch& call) {
        call.returns(expand(call.tensor(), call.name == "expand_as" ? call.tensor("other").shape : call.sizes("size")));
    });
    registry.add("repeat tile", repeatRule);
    registry.add("repeat_interleave", repeatInterleaveRule);
    registry.add("permute", permuteRule);
    registry.add("transpose swapaxes swapdims", transposeRule);
    registry.add("movedim moveaxis", moveDimRule);
    registry.add("t", [](Dispatch& call) { call.returns(transposeMatrix(call, call.tensor())); });
    registry.add("getattr numpy_T mT", attributeRule);
    registry.add("unsqueeze", unsqueezeRule);
    registry.add("squeeze", squeezeRule);
    registry.add("view_as_complex", viewAsComplexRule);
    registry.add("view_as_real", viewAsRealRule);
}

} // namespace fxlens::dtensor
