#include "core/torch/dtensor/rules/Operations.h"

namespace fxlens::dtensor {
namespace {

constexpr Placement SumReduction = P(Reduction::Sum);
constexpr Placement Avg = P(Reduction::Avg);
constexpr Placement Max = P(Reduction::Max);
constexpr Placement Min = P(Reduction::Min);

void addUnaryPartials(Strategies& ways, std::string_view name)
{
    if (isOneOf(name, "mul div neg"))
        ways.addPartials(LinearReductions);
    if (isOneOf(name, "neg erfc special_erfcx"))
        ways.add({Min}, {Max}).add({Max}, {Min});
    else if (name == "positive")
        ways.addPartials();
    else if (isOneOf(name, "asinh atan ceil deg2rad erf exp exp2 expm1 floor hardshrink nan_to_num rad2deg relu round "
                           "sgn sigmoid sign sinh special_modified_bessel_i1 tanh threshold trunc"))
        ways.addPartials(OrderReductions);
}

void addBinaryPartials(Strategies& ways, std::string_view name)
{
    if (isOneOf(name, "add sub")) {
        // Adding a replicated value to each part of a sum would count it many times.
        ways.addPartials(LinearReductions);
        ways.add({Avg}, {Avg, R}).add({Max}, {Max, R}).add({Min}, {Min, R}).add({Avg}, {R, Avg});
    } else if (isOneOf(name, "mul div special_xlog1py")) {
        ways.add({SumReduction}, {SumReduction, R}).add({Avg}, {Avg, R});
        if (name == "mul")
            ways.add({SumReduction}, {R, SumReduction}).add({Avg}, {R, Avg});
    } else if (name == "copy") {
        ways.addPartials();
    } else if (isOneOf(name, "maximum fmax clamp_min minimum fmin clamp_max logaddexp logaddexp2")) {
        ways.add({Max}, {Max, R}).add({Max}, {R, Max}).add({Min}, {Min, R}).add({Min}, {R, Min});
        if (!name.starts_with("log"))
            ways.addPartials(std::array{isOneOf(name, "maximum fmax clamp_min") ? Reduction::Max : Reduction::Min});
    }
}

/// The name of the operator that a call ends up in, or nothing for one that no partial value passes through.
std::string_view underlyingName(const Dispatch& call)
{
    constexpr std::pair<std::string_view, std::string_view> Synonyms[] = {
        {"multiply", "mul"}, {"divide", "div"},  {"true_divide", "div"}, {"subtract", "sub"},
        {"negative", "neg"}, {"arctan", "atan"}, {"arcsinh", "asinh"},   {"fix", "trunc"}};
    std::string_view name = call.name;
    for (const auto& [synonym, meaning] : Synonyms)
        name = name == synonym ? meaning : name;
    return name == "div" && (call.has("rounding_mode") || !call.isTensor(call["self"])) ? "" : name;
}

/// `0 += x` writes to nothing.
bool writesFirst(const Dispatch& call)
{
    return (call.inPlace || call.flag("inplace")) && call.isTensor(call["self"]);
}

void pointwiseRule(Dispatch& call)
{
    call.returns(pointwise(call, underlyingName(call), call.tensors(), writesFirst(call)));
}

void copyRule(Dispatch& call)
{
    if (!call.inPlace)
        giveUp("DTensor has a rule for `copy_`, but not for the functional form that tracing made of it");
    pointwiseRule(call);
}

void gatedRule(Dispatch& call)
{
    const Tensor self = call.tensor();
    if (self.dims() == 0)
        refuse("a scalar has no dimensions");
    const int dim = self.wrap(call.integer("dim", -1));
    call.returns(chooseByDecomposition(call, {self}, [&](Trace& trace, const Tensors& inputs) {
        const Tensor half = slice(trace, inputs[0], dim, 0, self.shape[dim] / 2);
        return Tensors{pointwise(trace, "mul", {half, pointwise(trace, "sigmoid", {half})})};
    }));
}

void whereRule(Dispatch& call)
{
    if (call.hasSchema() && !call.has("other|b"))
        giveUp("the size of the result depends on the values of the input");
    pointwiseRule(call);
}

/// Element by element, but DTensor has no rule and looks at the decomposition, through which no partial value passes.
void decomposedRule(Dispatch& call)
{
    const auto decomposition = [](Trace& trace, const Tensors& inputs) {
        return Tensors{pointwise(trace, "", inputs)};
    };
    call.returns(chooseByDecomposition(call, call.tensors(), decomposition, writesFirst(call)));
}

/// A gradient times a function of the other inputs.
void scaledGradientRule(Dispatch& call)
{
    call.returns(chooseByDecomposition(call, call.tensors(), [](Trace& trace, const Tensors& inputs) {
        const Tensor factor = pointwise(trace, "", Tensors(inputs.begin() + (inputs.size() > 1 ? 1 : 0), inputs.end()));
        return Tensors{pointwise(trace, "mul", {inputs[0], factor})};
    }));
}

void randomRule(Dispatch& call)
{
    const std::size_t outputs = call.name == "native_dropout" ? 2 : 1;
    call.returns(
        Strategies(call, {call.tensor()}, outputs).addShardsExcept().allowSmall().inPlace(writesFirst(call)).choose());
}

/// On a GPU it is `native_dropout` while it has something to do.
void dropoutRule(Dispatch& call)
{
    if (!call.flag("train|training", true) || call.real("p", 0.5) == 0)
        call.returns(call.tensor());
    else
        randomRule(call);
}

} // namespace

Tensor pointwise(Trace& trace, std::string_view name, const Tensors& inputs, bool inPlace)
{
    Shape shape;
    for (const Tensor& input : inputs)
        shape = broadcast(shape, input.shape);

    Strategies ways(trace, inputs);
    const int dims = static_cast<int>(shape.size());
    for (int dim = 0; dim < dims; ++dim) {
        Placements placements;
        for (const Tensor& input : inputs) {
            const int own = dim - (dims - input.dims());
            placements.push_back(own >= 0 && input.shape[own] == shape[dim] ? S(own) : R);
        }
        ways.add({S(dim)}, std::move(placements));
    }
    if (inputs.size() == 1)
        addUnaryPartials(ways, name);
    else if (inputs.size() == 2)
        addBinaryPartials(ways, name);
    return ways.allowSmall().inPlace(inPlace).choose(std::move(shape));
}

void addPointwiseRules(Registry& registry)
{
    registry.add(Registry::AnyPointwise, pointwiseRule);
    registry.add("masked_fill rsub multiply divide true_divide subtract negative absolute arctan arcsinh fix greater "
                 "greater_equal less less_equal not_equal __and__ __or__ __iand__ __ior__ __invert__",
                 pointwiseRule);
    registry.add("equal frexp", nullptr); // tagged pointwise, though they do not return one tensor
    registry.add("copy", copyRule);
    registry.add("glu", gatedRule);
    registry.add("where", whereRule);
    registry.add("hardswish floor_divide leaky_relu_backward elu_backward softplus_backward", decomposedRule);
    registry.add("mish_backward", scaledGradientRule);
    registry.add("native_dropout bernoulli normal uniform log_normal exponential geometric", randomRule);
    registry.add("dropout", dropoutRule);
}

} // namespace fxlens::dtensor
