#include "core/torch/dtensor/rules/Registry.h"

#include "core/base/Text.h"

namespace fxlens::dtensor {

Registry::Registry()
{
    static constexpr std::string_view Supported =
#include "resources/rules/dtensor-operators.txt.inc"
        ;
    for (const std::string_view line : split(Supported.substr(Supported.find('\n')), '\n')) {
        for (const std::string_view name : split(line, ' '))
            m_supported.insert(name);
    }
    addAttentionRules(*this);
    addConvolutionRules(*this);
    addCopyRules(*this);
    addEinsumRule(*this);
    addIndexRules(*this);
    addLossRules(*this);
    addMatrixRules(*this);
    addNormRules(*this);
    addPointwiseRules(*this);
    addReductionRules(*this);
    addSliceRules(*this);
    addSubscriptRules(*this);
    addViewRules(*this);
    add("avg_pool2d_backward hardsigmoid_backward hardswish_backward hardtanh_backward reflection_pad1d "
        "reflection_pad2d replication_pad1d replication_pad2d",
        [](Dispatch&) { refuse("DTensor has no strategy for this operator"); });
}

const Registry& Registry::instance()
{
    static const Registry registry;
    return registry;
}

void Registry::add(std::string_view operators, Rule rule)
{
    for (const std::string_view name : split(operators, ' '))
        m_rules[name] = rule;
}

Match Registry::find(Op op, std::string_view target) const
{
    const Operator entry = lookUpOperator(op, target);
    const bool isPointwise = entry.has(Trait::Pointwise);
    // ONNX's operators have arguments of their own, and a user's function may have any name.
    const bool isOnnx = op == Op::CallFunction && !target.empty() && target[0] >= 'A' && target[0] <= 'Z';
    const bool isBuiltIn = entry.has(Trait::OwnedByTorch) || entry.has(Trait::NoTensorWork) || target.starts_with('<');
    if (isOnnx ? !isPointwise && entry.name != "matmul" : !isBuiltIn)
        return {};

    Match match{.op = entry, .name = entry.name};
    match.inPlace = match.name.ends_with('_') && !match.name.ends_with("__");
    if (match.inPlace)
        match.name.pop_back();

    const std::string overload = concat(match.name, ".", afterLast(target, '.'));
    for (const std::string_view key : {std::string_view(overload), std::string_view(match.name),
                                       std::string_view(isPointwise ? AnyPointwise : "")}) {
        if (const auto found = m_rules.find(key); found != m_rules.end()) {
            match.rule = found->second;
            break;
        }
    }
    match.keepsReplicas = match.rule || m_supported.contains(match.name);
    return match;
}

bool isOneOf(std::string_view name, std::string_view names)
{
    for (std::size_t start = 0; start < names.size();) {
        const std::size_t end = std::min(names.find(' ', start), names.size());
        if (names.substr(start, end - start) == name)
            return true;
        start = end + 1;
    }
    return false;
}

} // namespace fxlens::dtensor
