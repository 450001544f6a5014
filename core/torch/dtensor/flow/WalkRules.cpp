// The parts of a walk that apply the plan's patterns: to inputs, at the edges of modules, and to named nodes.
#include "core/base/Text.h"
#include "core/graph/Catalogue.h"
#include "core/torch/dtensor/LocalShard.h"
#include "core/torch/dtensor/flow/Walk.h"

#include <algorithm>

namespace fxlens::sharding {

void Walk::resolveRules()
{
    const auto rules = m_result.isPlanned ? std::span(m_request.plan.placements) : std::span<const PlacementRule>();
    for (const PlacementRule& rule : rules)
        m_ruleSpecs.add(m_memo.intern(*dtensor::parsePlacements(rule.placements)));
    const Matches& matches = m_result.matches = Matcher::of(m_cache).match(rules);

    std::vector<std::pair<NodeId, std::uint32_t>> entries;
    const auto addEntry = [&](NodeId source, RuleId rule, std::span<const NodeId> readers) {
        if (!rule.valid() || readers.empty())
            return;
        for (const NodeId reader : readers)
            entries.emplace_back(reader, m_entries.size());
        m_entries.push_back({source, rule, readers.back()});
    };
    const std::vector<Input>& inputs = inputsOf(m_cache);
    for (std::size_t index = 0; index < inputs.size(); ++index)
        addEntry(inputs[index].node, matches.uses[index], m_graph.users(inputs[index].node));

    // A node's own rule and those of the modules that it ends compete: the one that comes last in the plan wins.
    std::vector<std::pair<NodeId, RuleId>> exits;
    std::map<NodeId, RuleId> named = matches.nodes;
    for (std::size_t index = 0; index < matches.callInputs.size(); ++index) {
        const ModuleCall& call = moduleCallsOf(m_cache)[index];
        addEntry(call.input, matches.callInputs[index], call.readers);
        if (const RuleId rule = matches.callOutputs[index]; rule.valid()) {
            exits.emplace_back(call.output, rule);
            if (const auto own = named.find(call.output); own != named.end() && own->second < rule)
                named.erase(own);
        }
    }
    std::erase_if(exits, [&](const auto& exit) { return named.contains(exit.first); });
    std::ranges::reverse(exits);
    exits.insert(exits.end(), named.begin(), named.end());
    m_entriesOf = {m_graph.nodeCount(), entries};
    m_exitsOf = {m_graph.nodeCount(), exits};
}

void Walk::placeInputs(std::span<const Spec> passed)
{
    const std::vector<Input>& inputs = inputsOf(m_cache);
    const bool goesByFile = !m_result.isPlanned && (m_flow.handlesShards || !m_knowsMesh);
    std::size_t next = 0;
    for (const NodeId node : m_graph.nodes()) {
        if (m_flow.roles[node] != Flow::Role::Input)
            continue;
        const bool isListed = next < inputs.size() && inputs[next].node == node;
        const RuleId rule = isListed ? m_result.matches.inputs[next++] : RuleId();
        const ValueId value = m_flow.valueOf({node});
        const bool isPlaceholder = m_graph.op(node) == Op::Placeholder;
        const SpecId given = annotation(value);
        SpecId result = m_replicated;
        if (isPlaceholder && !passed.empty()) {
            result = given.valid() && !m_result.isPlanned ? given : m_memo.intern(passed.front());
            passed = passed.subspan(1);
        } else if (rule.valid()) {
            result = fit(m_ruleSpecs[rule], {node});
        } else if (given.valid()) {
            result = spec(given).isPlaced() ? fit(given, {node}) : given;
        } else if (value.valid() ? !m_graph.value(value).isTensor() : isPlaceholder && m_flow.handlesShards) {
            result = Spec::NoTensorId; // a size, or a device mesh
        } else if (!isPlaceholder) {
            m_isConstant[node] = true;
        } else if (goesByFile) {
            result = Spec::LocalId;
        }
        m_result.computed[node] = m_result.placed[node] = result;
    }
}

void Walk::enter(NodeId node)
{
    if (m_cache.operators()[node].has(Trait::ChecksMetadata))
        return;
    const auto operands = m_flow.operands[node];
    for (const std::uint32_t index : m_entriesOf[node]) {
        Entry& entry = m_entries[index];
        for (std::size_t at = 0; at < operands.size(); ++at) {
            if (operands[at] != Use{entry.source})
                continue;
            if (!entry.result.valid()) {
                entry.result = redistribute({Transfer::Cause::Entry, node, operands[at], entry.lastReader},
                                            m_operands[at], fit(m_ruleSpecs[entry.rule], operands[at]));
            }
            m_operands[at] = entry.result;
        }
    }
}

SpecId Walk::leave(NodeId node, SpecId result)
{
    for (const RuleId rule : m_exitsOf[node]) {
        result = redistribute({Transfer::Cause::Result, node, {node}}, result, fit(m_ruleSpecs[rule], {node}));
        m_isConstant[node] = false;
    }
    return result;
}

SpecId Walk::fit(SpecId given, Use tensor)
{
    const ValueId value = m_flow.valueOf(tensor);
    const SpecId result = m_memo.fit(given, value);
    const auto subject = [&] { return concat(m_graph.value(value).typeText(), " as ", join(spec(given).texts, " ")); };
    if (!result.valid())
        return giveUp(Problem::Kind::Unshardable, tensor.node, subject() + " names a dimension that it lacks");
    const auto& shape = (*m_result.shapes)[value].shape;
    if (m_knowsMesh && shape && !dtensor::isShardable(*shape, m_memo.mesh(), spec(result).placements)) {
        m_result.problems.push_back({Problem::Kind::Unshardable, tensor.node,
                                     subject() + " has a dimension that is too small for its number of shards"});
    }
    return result;
}

SpecId Walk::redistribute(Transfer transfer, SpecId from, SpecId to)
{
    if (from == to || from == Spec::NoTensorId || (from == Spec::LocalId && transfer.cause != Transfer::Cause::Call))
        return from;
    if (!spec(from).isPlaced() || !spec(to).isPlaced()) { // where it ends is known, but not what that takes
        m_result.complete = false;
        return to;
    }
    const dtensor::Redistribution& way = m_memo.redistribution(m_flow.valueOf(transfer.source), from, to);
    if (way.status == dtensor::Status::Refused)
        return giveUp(Problem::Kind::Refused, transfer.node, way.reason);
    if (way.status != dtensor::Status::Known) {
        giveUp(Problem::Kind::Unknown, transfer.node, way.reason);
        return to;
    }
    transfer.move = {.from = spec(from).placements, .to = spec(to).placements, .collectives = way.collectives};
    record(std::move(transfer));
    return to;
}

} // namespace fxlens::sharding
