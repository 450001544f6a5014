#include "core/torch/jit/Fuser.h"

#include <algorithm>

namespace fxlens::fusion {
namespace {

using Kind = Operand::Kind;

constexpr std::string_view CpuOff = "it runs on the CPU, and fuse_on_cpu is off";
constexpr std::string_view GpuOff = "it runs on a GPU, and fuse_on_gpu is off";

bool fits(const Operand& operand, Parameter::Kind kind)
{
    switch (kind) {
    case Parameter::Kind::Tensor:
        return operand.isTensor();
    case Parameter::Kind::OptionalTensor:
        return operand.isTensor() || (operand.kind == Kind::Literal && operand.literal.is(Argument::Kind::None));
    case Parameter::Kind::Tensors:
        return operand.kind == Kind::Tensors;
    case Parameter::Kind::Other:
        return operand.kind != Kind::Tensors && (!operand.isTensor() || operand.gives == Gives::Unknown);
    }
    return false;
}

/// Overloads are told apart by their arguments, since only some formats name them.
bool fits(const Step& step, const Overload& overload)
{
    const auto& parameters = overload.parameters;
    auto missing = std::ranges::count(parameters, true, &Parameter::required);
    std::size_t position = 0;
    for (const Operand& operand : step.operands) {
        const auto parameter = operand.keyword.empty()
                                   ? parameters.begin() + static_cast<std::ptrdiff_t>(position++)
                                   : std::ranges::find(parameters, operand.keyword, &Parameter::name);
        if (parameter == parameters.end()) {
            const bool isNone = operand.kind == Kind::Literal && operand.literal.is(Argument::Kind::None);
            if (operand.keyword.empty() || !(isNone || isIgnoredKeyword(operand.keyword)))
                return false;
        } else if (fits(operand, parameter->kind)) {
            missing -= parameter->required ? 1 : 0;
        } else {
            return false;
        }
    }
    return missing <= 0;
}

bool isTrue(const Operand& operand)
{
    return operand.kind != Kind::Literal || (operand.literal.is(Argument::Kind::Bool) && operand.literal.boolean());
}

/// True unless the file shows otherwise.
bool mayBeContiguous(const Value* value, std::size_t rank)
{
    if (!value || !value->shape || value->shape->size() != rank)
        return !value || !value->shape;
    double expected = 1;
    for (std::size_t dimension = rank; value->stride && value->stride->size() == rank && dimension-- > 0;) {
        const auto* size = std::get_if<std::int64_t>(&(*value->shape)[dimension]);
        const auto* stride = std::get_if<std::int64_t>(&(*value->stride)[dimension]);
        if (stride && static_cast<double>(*stride) != expected)
            return false;
        if (!size)
            break;
        expected *= static_cast<double>(*size);
    }
    return true;
}

class Judge
{
public:
    Judge(const NodeFacts& facts, const Program& program, const FuserOptions& options)
        : m_facts(facts)
        , m_graph(facts.graph)
        , m_options(options)
        , m_program(program)
    {
    }

    /// Steps come in the order of the run.
    std::string_view refusalOf(const Step& step)
    {
        const OperatorRule& rule = m_facts.rule(step.node);
        m_deviceIsLost.add(losesDevice(step));
        if (!m_facts.isOperation(step.node))
            return "it does not work on tensors";
        if (m_facts.hidesOperators(step.node))
            return "it calls a module or another graph, whose operators are not in this one";
        if (m_facts.written(step.node).valid())
            return "it writes in place";
        if (rule.name == "chunk" && m_options.fuser != JitFuser::NvFuser && !step.isSplit)
            return "its parts are not all taken out at once";
        if (m_options.fuser == JitFuser::Old && (rule.name == "chunk" || rule.name == "cat"))
            return rule.name == "chunk" || takes(step, Taker::Old) ? "" : whyNotInTable(step, Taker::Old);
        const Taker taker = m_options.fuser == JitFuser::Old       ? Taker::Old
                            : m_options.fuser == JitFuser::NvFuser ? Taker::NvFuser
                            : step.place == CpuPlace               ? Taker::TeOnCpu
                                                                   : Taker::TeOnCuda;
        if (!takes(step, taker))
            return whyNotInTable(step, taker);
        if (taker == Taker::NvFuser)
            return step.place >= FirstCuda ? "" : "nvFuser takes only CUDA tensors";
        return taker == Taker::Old ? refusalOfOld(step) : refusalOfTe(step);
    }

private:
    [[nodiscard]] bool takes(const Step& step, Taker taker) const
    {
        return std::ranges::any_of(m_facts.rule(step.node).overloads, [&](const Overload& overload) {
            return overload.takenBy(taker) && fits(step, overload);
        });
    }

    /// Of a step that the fuser takes. A literal None if it has no such operand.
    [[nodiscard]] const Operand& operandOf(const Step& step, std::string_view name) const
    {
        static const Operand none;
        const auto& parameters = m_facts.rule(step.node).overloads.front().parameters;
        const std::size_t position = std::ranges::find(parameters, name, &Parameter::name) - parameters.begin();
        if (position < step.operands.size() && step.operands[position].keyword.empty())
            return step.operands[position];
        const auto found = std::ranges::find(step.operands, name, &Operand::keyword);
        return found == step.operands.end() ? none : *found;
    }

    [[nodiscard]] std::string_view whyNotInTable(const Step& step, Taker taker) const
    {
        if (taker == Taker::TeOnCpu && takes(step, Taker::TeOnCuda))
            return "te takes this operator only on a GPU";
        if (taker == Taker::TeOnCuda && takes(step, Taker::TeOnCpu))
            return "te takes this operator only on the CPU";
        if (std::ranges::any_of(m_facts.rule(step.node).overloads,
                                [&](const Overload& overload) { return overload.takenBy(taker); }))
            return "the fuser takes this operator, but not with these arguments";
        if (m_facts.operators[step.node].has(Trait::Reduction))
            return "it is a reduction that the fuser does not take";
        return m_facts.isFree(step.node) ? "it is a view that the fuser does not take"
                                         : "its operator is not in the fuser's table";
    }

    [[nodiscard]] std::string_view refusalOfPlace(Place place) const
    {
        if (place == OtherPlace)
            return "the fuser knows only the CPU and CUDA";
        return place == CpuPlace ? (m_options.onCpu ? "" : CpuOff) : (m_options.onGpu ? "" : GpuOff);
    }

    /// The legacy executor works devices out from the first tensor operand, through the operators that it knows.
    [[nodiscard]] bool losesDevice(const Step& step) const
    {
        if (!isCall(m_graph.op(step.node)) || m_facts.operators[step.node].name == "getattr")
            return false;
        if (!m_facts.rule(step.node).has(Mark::KeepsDevice) && !step.isSplit)
            return std::ranges::any_of(step.operands, [](const Operand& operand) {
                return operand.isTensor() || operand.kind == Kind::Tensors;
            });
        for (const auto* operands : {&step.operands, &step.items}) {
            if (const auto first = std::ranges::find_if(*operands, &Operand::isTensor); first != operands->end())
                return first->result.valid() && m_deviceIsLost[m_program.producers[first->result]];
        }
        return false;
    }

    [[nodiscard]] std::string_view refusalOfOld(const Step& step) const
    {
        for (const Operand& operand : step.operands) {
            if (operand.kind == Kind::Numbers ||
                (operand.kind == Kind::Computed && operand.gives > Gives::Unknown && operand.gives != Gives::Real))
                return "the old fuser takes a number that is not constant only if it is a float";
        }
        return m_deviceIsLost.back() ? "" : refusalOfPlace(step.place);
    }

    [[nodiscard]] static std::string_view refusalOfType(const Operand& operand, const OperatorRule& rule)
    {
        if (!operand.isTensor() && operand.gives == Gives::Number)
            return "te does not take a number that is read from a tensor";
        const std::string_view dtype = operand.value ? std::string_view(operand.value->dtype) : "";
        if (operand.isTensor() && dtype.empty())
            return "";
        const bool isFloat = operand.isTensor() ? dtype.find("float") != dtype.npos : operand.gives == Gives::Real;
        if (dtype == "uint8" || dtype.starts_with("complex") || dtype.starts_with('q'))
            return "te does not take uint8, complex or quantized tensors";
        if (dtype.ends_with("float16") && operand.place == CpuPlace)
            return "te does not take 16-bit floats on the CPU";
        if (rule.has(Mark::FloatsOnly) && !isFloat && (operand.isTensor() || rule.name != "pow"))
            return "te takes this operator only on floats";
        return rule.has(Mark::IntegersOnly) && isFloat ? "te takes this operator only on integers" : "";
    }

    [[nodiscard]] bool isDepthwiseConvolution(const Step& step) const
    {
        const Value* input = step.operands[0].value;
        const Value* weight = operandOf(step, "weight").value;
        const auto groups = integersOf(m_graph, operandOf(step, "groups"));
        const auto isEven = [&](std::string_view name) {
            const Operand& operand = operandOf(step, name);
            const auto numbers = integersOf(m_graph, operand);
            return operand.kind == Kind::Literal && (numbers.empty() || numbers.front() == numbers.back());
        };
        const auto dilation = integersOf(m_graph, operandOf(step, "dilation"));
        return input && weight && groups.size() == 1 && input->dtype == "float32" && input->shape &&
               mayBeContiguous(input, 4) && mayBeContiguous(weight, 4) && operandOf(step, "bias").isTensor() &&
               weight->shape == Extents{groups[0], 1, 3, 3} && isEven("stride") && isEven("padding") &&
               std::ranges::count(dilation, 1) == std::ssize(dilation) && !isTrue(operandOf(step, "transposed"));
    }

    [[nodiscard]] std::string_view refusalOfArguments(const Step& step) const
    {
        const std::string& name = m_facts.rule(step.node).name;
        const auto isMatrix = [](const Operand& operand) { return mayBeContiguous(operand.value, 2); };
        if (name == "matmul" && !std::ranges::all_of(step.operands, isMatrix))
            return "te takes matmul only on two contiguous matrices";
        if ((name == "conv2d" || name == "_convolution") && !isDepthwiseConvolution(step))
            return "te takes only a depthwise 3×3 convolution with a bias";
        if (step.hasUnusedPart && step.place == CpuPlace)
            return "one of its parts is unused, so the executor records no shape for it";
        if (name == "batch_norm" && isTrue(operandOf(step, "training")))
            return "te takes batch_norm only outside training";
        if ((name == "to" || name == "unsqueeze" || name == "cat") &&
            std::any_of(step.operands.begin() + 1, step.operands.end(),
                        [](const Operand& operand) { return operand.kind != Kind::Literal; }))
            return "te takes this operator only with constant arguments";
        return "";
    }

    [[nodiscard]] std::string_view refusalOfTe(const Step& step) const
    {
        if (const std::string_view refusal = refusalOfPlace(step.place); !refusal.empty())
            return refusal;
        for (const auto* operands : {&step.operands, &step.items}) {
            for (const Operand& operand : *operands) {
                if (operand.isTensor() && operand.place != step.place)
                    return "its tensors are not all on one device";
                if (const auto refusal = refusalOfType(operand, m_facts.rule(step.node)); !refusal.empty())
                    return refusal;
            }
        }
        return refusalOfArguments(step);
    }

    const NodeFacts& m_facts;
    const Graph& m_graph;
    const FuserOptions& m_options;
    const Program& m_program;
    Column<StepId, bool> m_deviceIsLost;
};

} // namespace

Column<StepId, std::string_view> findRefusals(const NodeFacts& facts, const Program& program,
                                              const FuserOptions& options)
{
    Judge judge(facts, program, options);
    Column<StepId, std::string_view> refusals;
    refusals.reserve(program.steps.size());
    for (const Step& step : program.steps)
        refusals.add(judge.refusalOf(step));
    return refusals;
}

} // namespace fxlens::fusion
