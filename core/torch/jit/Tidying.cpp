#include "core/torch/jit/Tidying.h"

#include "core/base/Text.h"

#include <algorithm>

namespace fxlens::fusion {
namespace {

bool equals(const Graph& graph, const Operand& operand, int number)
{
    const Argument literal = operand.literal;
    if (operand.kind != Operand::Kind::Literal)
        return false;
    if (literal.is(Argument::Kind::Text)) // a tensor of no dimensions
        return graph.string(literal) == concat("{", std::to_string(number), "}");
    return (literal.is(Argument::Kind::Integer) && literal.integer() == number) ||
           (literal.is(Argument::Kind::Real) && literal.real() == number);
}

} // namespace

Tidying::Tidying(const NodeFacts& facts, const RunOrder& run, const Program& program)
    : m_facts(facts)
    , m_run(run)
    , m_program(program)
{
}

bool Tidying::isPure(const Step& step) const
{
    const OperatorRule& rule = m_facts.rule(step.node);
    const auto isWritten = [&](NodeId node) { return m_run.isWritten[m_run.storages[node]]; };
    return !rule.name.empty() && !rule.has(Mark::Random) && !rule.has(Mark::SideEffect) && !isWritten(step.node) &&
           std::ranges::none_of(m_facts.graph.inputs(step.node), isWritten) && !m_run.isOrdered[step.node];
}

bool Tidying::mayShare(NodeId a, NodeId b) const
{
    return !m_run.escapes[m_run.storages[a]] || !m_run.escapes[m_run.storages[b]];
}

bool Tidying::isConstant(const Step& step) const
{
    return step.needs.empty() && m_facts.isOperation(step.node) && m_facts.graph.outputs(step.node).size() <= 1 &&
           isPure(step);
}

const Operand* Tidying::unchangedOperand(const Step& step, bool knowsTypes) const
{
    const auto& operands = step.operands;
    if (operands.empty() || !operands[0].isTensor() || !operands[0].result.valid() || !isPure(step))
        return nullptr;
    const Graph& graph = m_facts.graph;
    const std::string& name = m_facts.rule(step.node).name;
    if (name == "t") {
        const Step& inner = m_program.steps[m_program.producers[operands[0].result]];
        return m_facts.rule(inner.node).name == "t" && !inner.operands.empty() ? inner.operands.data() : nullptr;
    }
    const bool adds = (name == "add" || name == "sub") && operands.size() > 1 && equals(graph, operands[1], 0) &&
                      (operands.size() == 2 || equals(graph, operands[2], 1));
    const bool scales = (name == "mul" || name == "div") && operands.size() == 2 && equals(graph, operands[1], 1);
    const Value* result = graph.output(step.node);
    const bool keepsType = !result || !operands[0].value || result->dtype == operands[0].value->dtype;
    const bool isIdle = (adds || scales) && (knowsTypes || operands[1].gives == Gives::Integer);
    return isIdle && keepsType && mayShare(step.node, operands[0].node) ? operands.data() : nullptr;
}

std::string Tidying::keyOf(const Step& step) const
{
    const Graph& graph = m_facts.graph;
    std::string key = concat(m_facts.operators[step.node].name, " ", std::to_string(step.items.size()));
    for (const auto* operands : {&step.operands, &step.items}) {
        for (const Operand& operand : *operands) {
            key += concat("\n", operand.keyword, "=");
            if (operand.result.valid()) {
                key += "%" + std::to_string(operand.result.index);
            } else if (operand.literal.node().valid() && operand.kind == Operand::Kind::Literal) {
                for (const std::int64_t number : integersOf(graph, operand))
                    key += std::to_string(number) + ",";
            } else if (operand.kind == Operand::Kind::Literal) {
                key += argumentText(graph, operand.literal);
            } else if (operand.kind != Operand::Kind::Tensors) {
                key += "@" + std::to_string((operand.node.valid() ? operand.node : step.node).index);
            }
        }
    }
    return key;
}

StepId Tidying::earlierTwin(const Step& step)
{
    if (!isPure(step))
        return {};
    const auto [entry, isNew] = m_seen.try_emplace(keyOf(step), m_program.steps.size());
    return !isNew && mayShare(step.node, m_program.steps[entry->second].node) ? entry->second : StepId();
}

} // namespace fxlens::fusion
