#include "core/torch/dtensor/rules/Operations.h"

namespace fxlens::dtensor {
namespace {

bool isFloating(const Dtype& dtype)
{
    return contains(dtype.name, "float");
}

Tensor toCopy(Trace& trace, const Tensor& self, const Dtype* dtype)
{
    Strategies ways(trace, {self});
    ways.addShardsExcept().allowSmall();
    if (!dtype || dtype == self.dtype) {
        ways.addPartials();
    } else if (dtype->name != "bool") {
        if (!self.dtype && !isFloating(*dtype) && std::ranges::any_of(self.placements, &Placement::isPartial))
            giveUp("the dtype of an input is not known");
        // Rounding the parts of a sum does not round the sum.
        const bool rounds = self.dtype && isFloating(*self.dtype) && !isFloating(*dtype);
        ways.addPartials(rounds ? Reductions(OrderReductions) : Reductions(CommonReductions));
    }
    Tensor result = ways.choose(self.shape);
    result.dtype = dtype ? dtype : self.dtype;
    return result;
}

void cloneRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    call.returns(Strategies(call, {self}).addShardsExcept().addPartials().allowSmall().inPlace(call.inPlace).choose());
}

/// `x.to(dtype)`, `x.to(other)`, `x.float()` and the like.
void castRule(Dispatch& call)
{
    constexpr std::pair<std::string_view, std::string_view> Methods[] = {
        {"float", "float32"}, {"double", "float64"}, {"half", "float16"}, {"bfloat16", "bfloat16"},
        {"long", "int64"},    {"int", "int32"},      {"bool", "bool"}};
    const Dtype* dtype = call.dtype();
    for (const auto& [method, name] : Methods)
        dtype = call.name == method ? findDtype(name) : dtype;
    if (!dtype)
        dtype = call.isTensor(call["other"]) ? call.tensor("other").dtype : findDtype(call.result().dtype);
    call.returns(cast(call, call.tensor(), dtype));
}

/// The result is whole wherever the input is partial.
void likeRule(Dispatch& call)
{
    Strategies ways(call, {call.tensor()});
    for (const Reduction reduction : CommonReductions)
        ways.add({R}, {P(reduction)});
    call.returns(ways.add({R}, {P(Reduction::Product)}).addShardsExcept().allowSmall().choose());
}

/// The result follows the input only if it has the same shape.
void newRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    const bool follows = call.sizes("size") == self.shape;
    Strategies ways(call, {self});
    for (int dim = 0; dim < self.dims(); ++dim)
        ways.add({follows ? S(dim) : R}, {S(dim)});
    for (const Reduction reduction : CommonReductions)
        ways.add({follows && call.name.starts_with("new_empty") ? P(reduction) : R}, {P(reduction)});
    call.returns(ways.allowSmall().choose());
}

void fillRule(Dispatch& call)
{
    if (call.isTensor(call["value"]))
        giveUp("filling with a tensor is not modelled");
    if (call.inPlace)
        cloneRule(call);
    else
        likeRule(call);
}

} // namespace

Tensor clone(Trace& trace, const Tensor& self)
{
    return toCopy(trace, self, nullptr);
}

Tensor contiguous(Trace& trace, const Tensor& self)
{
    return self.contiguous ? self : clone(trace, self);
}

Tensor cast(Trace& trace, const Tensor& self, const Dtype* dtype)
{
    return !dtype || dtype == self.dtype ? self : toCopy(trace, self, dtype);
}

void addCopyRules(Registry& registry)
{
    registry.add("clone detach alias view_of view.dtype empty_like lift_fresh_copy", cloneRule);
    registry.add("contiguous", [](Dispatch& call) { call.returns(contiguous(call, call.tensor())); });
    registry.add("lift_fresh requires_grad", [](Dispatch& call) { call.returns(call.tensor()); });
    registry.add("_to_copy", [](Dispatch& call) { call.returns(toCopy(call, call.tensor(), call.dtype())); });
    registry.add("to type type_as convert_element_type device_put cpu cuda float double half bfloat16 long int bool",
                 castRule);
    registry.add("ones_like zeros_like full_like rand_like randn_like randint_like", likeRule);
    registry.add("new_empty new_ones new_zeros new_full new_empty_strided", newRule);
    registry.add("fill zero", fillRule);
    registry.add("size dim numel stride sym_size sym_numel sym_stride sym_storage_offset is_contiguous item "
                 "_local_scalar_dense _assert_tensor_metadata _assert_scalar",
                 [](Dispatch&) {});
}

} // namespace fxlens::dtensor
