#include "core/torch/dtensor/rules/Operations.h"

namespace fxlens::dtensor {
namespace {

using Kind = Argument::Kind;

/// Python's `x[...]`: numbers, slices and None make a view, and then tensors index that.
struct Subscript {
    Tensor viewed;
    Indices indices;

    explicit Subscript(Dispatch& call)
        : viewed(call.tensor())
    {
        const std::vector<Item> items = call.has("index") ? call.list("index") : std::vector<Item>(1);
        const auto isEllipsis = [&](Item item) { return isOneOf(call.graph().string(item), "Ellipsis ..."); };
        const auto takesDim = [&](Item item) { return !item.is(Kind::None) && !isEllipsis(item); };
        const auto skipped = viewed.dims() - std::ranges::count_if(items, takesDim);
        if (skipped < 0 || std::ranges::count_if(items, isEllipsis) > 1)
            giveUp("the subscript does not fit the tensor");
        if (std::ssize(items) > 2 * viewed.dims() + 8)
            giveUp("the result has too many dimensions");

        int dim = 0;
        for (const Item item : items) {
            if (isEllipsis(item))
                dim += static_cast<int>(skipped);
            else
                dim += apply(call, item, dim) ? 1 : 0;
        }
    }

private:
    /// False if the item takes its dimension away.
    bool apply(Dispatch& call, Item item, int dim)
    {
        const auto parts = call.graph().items(item);
        if (item.is(Kind::None)) {
            viewed = unsqueeze(viewed, dim);
        } else if (item.is(Kind::Slice) && parts.size() == 3) {
            const std::int64_t start = call.integer(parts[0], 0);
            const std::int64_t end = call.integer(parts[1], INT64_MAX);
            const std::int64_t step = call.integer(parts[2], 1);
            if (start != 0 || end < viewed.shape[dim] || step != 1)
                viewed = slice(call, viewed, dim, start, end, step);
        } else if (call.isTensor(item)) {
            indices.resize(dim);
            indices.emplace_back(call.tensor(item));
        } else if (item.is(Kind::List) &&
                   std::ranges::all_of(parts, [](Argument at) { return at.is(Kind::Integer); })) {
            indices.resize(dim);
            indices.emplace_back(call.constant({std::ssize(parts)}, findDtype("int64")));
        } else if (item.is(Kind::Integer) || item.is(Kind::Node)) {
            viewed = select(call, viewed, dim);
            return false;
        } else {
            giveUp("this kind of subscript is not modelled");
        }
        return true;
    }
};

void getItemRule(Dispatch& call)
{
    const Subscript subscript(call);
    call.returns(subscript.indices.empty() ? subscript.viewed : index(call, subscript.viewed, subscript.indices));
}

void setItemRule(Dispatch& call)
{
    const Subscript subscript(call);
    if (!call.outcome.moves.empty())
        giveUp("DTensor writes to a gathered copy here, and leaves the tensor as it was");
    const Tensor& target = subscript.viewed;
    const Tensor value = call.isTensor(call["value"]) ? call.tensor("value") : call.constant({}, target.dtype);
    if (subscript.indices.empty())
        pointwise(call, "copy", {target, value}, true);
    else
        indexPut(call, target, subscript.indices, value, true);
}

} // namespace

void addSubscriptRules(Registry& registry)
{
    registry.add("getitem __getitem__", getItemRule);
    registry.add("setitem __setitem__", setItemRule);
}

} // namespace fxlens::dtensor
