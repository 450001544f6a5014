#include "core/torch/dtensor/Propagator.h"

#include "core/base/Error.h"
#include "core/torch/dtensor/rules/Equation.h"
#include "core/torch/dtensor/rules/Registry.h"

#include <algorithm>

namespace fxlens::dtensor {
namespace {

std::string_view bareTarget(std::string_view target)
{
    consume(target, "torch.ops.");
    if (target.ends_with(".default"))
        target.remove_suffix(std::string_view(".default").size());
    return target;
}

/// Catches a rule that was applied to arguments that it does not understand.
void checkResult(const Dispatch& call)
{
    const auto shape = call.result().shape;
    const auto& outputs = call.outcome.outputs;
    if (shape && !call.outcome.returnsTuple && !outputs.empty() && !normalized(outputs[0], shape->size()))
        giveUp("the rule shards a dimension that the result lacks");
}

} // namespace

struct Propagator::State {
    const Graph& graph;
    Mesh mesh;
    std::vector<std::pair<std::string, Equation>> userRules;
    /// By target and op. A user's equation stands in for the built-in rule.
    std::unordered_map<std::uint64_t, std::pair<Match, const Equation*>> rules;

    const std::pair<Match, const Equation*>& ruleFor(NodeId node)
    {
        const std::uint64_t key =
            std::uint64_t{graph.targetId(node).index} << 8 | static_cast<unsigned>(graph.op(node));
        const auto [found, isNew] = rules.try_emplace(key);
        if (!isNew)
            return found->second;
        const std::string target = concat(".", bareTarget(graph.target(node)));
        for (const auto& [name, equation] : userRules) {
            if (target.ends_with(name))
                found->second.second = &equation;
        }
        if (!found->second.second && graph.op(node) != Op::CallModule)
            found->second.first = Registry::instance().find(graph.op(node), graph.target(node));
        return found->second;
    }

    /// What needs no DTensor is computed on every rank.
    [[nodiscard]] Outcome withoutTensors(NodeId node, const DescribeOperand& describe) const
    {
        Outcome outcome;
        if (!describe(node, 0).isScalar)
            outcome.outputs.assign(std::max<std::size_t>(graph.outputs(node).size(), 1), Placements(mesh.dimensions()));
        outcome.returnsTuple = outcome.outputs.size() > 1;
        return outcome;
    }
};

std::vector<Collective> Outcome::collectives() const
{
    std::vector<Collective> all;
    for (const Move& move : moves)
        all.insert(all.end(), move.collectives.begin(), move.collectives.end());
    return all;
}

std::string equationError(std::string_view equation)
{
    try {
        static_cast<void>(Equation(equation));
        return {};
    } catch (const Error& error) {
        return error.what();
    }
}

Propagator::Propagator(const Graph& graph, Mesh mesh)
    : m_state(new State{graph, std::move(mesh)})
{
}

Propagator::~Propagator() = default;

void Propagator::addRule(std::string_view target, std::string_view equation)
{
    m_state->userRules.emplace_back(concat(".", bareTarget(target)), Equation(equation));
    m_state->rules.clear();
}

Outcome Propagator::propagate(NodeId node, const DescribeOperand& describe)
{
    const Graph& graph = m_state->graph;
    bool hasArguments = false;
    bool hasTensors = false;
    graph.forEachLeaf(node, [&](Argument leaf) {
        hasArguments |= leaf.node().valid();
        hasTensors = hasTensors || (leaf.node().valid() && !describe(leaf.node(), leaf.output()).isScalar);
    });
    if (!hasArguments && !graph.inputs(node).empty())
        return {Status::Unknown, "the file does not give the arguments of the call"};
    if (!hasTensors && graph.op(node) != Op::CallModule)
        return m_state->withoutTensors(node, describe);

    const auto& [match, equation] = m_state->ruleFor(node);
    if (!match.rule && !equation)
        return {.status = Status::NoRule,
                .reason = "there is no sharding rule for this operator",
                .keepsReplicas = match.keepsReplicas};
    try {
        const Call bound(graph, node, match.op);
        Dispatch call(bound, m_state->mesh, describe);
        call.name = match.name;
        call.inPlace = match.inPlace;
        if (equation)
            equation->apply(call);
        else if (!bound.outs().empty())
            giveUp("writing to `out` is not modelled");
        else
            match.rule(call);
        checkResult(call);
        return std::move(call.outcome);
    } catch (const Failure& failure) {
        return {.status = failure.status,
                .reason = failure.reason,
                .keepsReplicas = failure.status == Status::Unknown && match.keepsReplicas};
    }
}

} // namespace fxlens::dtensor
