#include "core/torch/dtensor/flow/Walk.h"

#include "core/base/Error.h"
#include "core/base/Text.h"
#include "core/graph/Items.h"
#include "core/torch/dtensor/LocalShard.h"
#include "core/torch/dtensor/plan/Parallelism.h"

#include <algorithm>

namespace fxlens::sharding {

using Role = Flow::Role;

Walk::Walk(const Request& request, std::size_t index, GraphCache& cache)
    : m_request(request)
    , m_cache(cache)
    , m_graph(cache.graph())
    , m_memo(Memo::of(request, index, cache))
    , m_result{!request.plan.mesh.empty(), request.mesh, flowOf(request.document, index, cache), m_memo.shapes()}
    , m_flow(*m_result.flow)
    , m_knowsMesh(m_result.knowsMesh())
    , m_replicated(m_memo.intern(dtensor::Placements(request.mesh.size())))
    , m_isBatch(batchDimensions(request.plan))
    , m_isConstant(m_graph.nodeCount(), false)
{
    m_result.computed.resize(m_graph.nodeCount());
    m_result.placed.resize(m_graph.nodeCount());
    m_result.tupleOf.assign(m_graph.nodeCount(), Propagation::NoTuple);
}

Propagation Walk::run(std::span<const Spec> passed)
{
    resolveRules();
    placeInputs(passed);
    for (const NodeId node : m_flow.order) {
        throwIfStopped(m_request.stop);
        if (m_flow.roles[node] != Role::Input)
            visit(node);
    }
    m_result.specs = m_memo.specs();
    return std::move(m_result);
}

SpecId Walk::annotation(ValueId value)
{
    const SpecId given = m_memo.annotation(value);
    // What a shard order comes to depends on the mesh's sizes.
    if (given.valid() && !m_knowsMesh && contains(join(m_graph.value(value).placements, ""), "["))
        return m_memo.intern(Spec{.texts = m_graph.value(value).placements});
    if (!given.valid() || spec(given).texts.size() == m_request.mesh.size())
        return given;
    return m_result.isPlanned ? SpecId() : m_memo.intern(Spec{.texts = spec(given).texts});
}

bool Walk::isPrintedTuple(NodeId node) const
{
    return m_graph.outputs(node).empty() && m_flow.roles[node] != Role::Redistribute &&
           std::ranges::any_of(m_graph.users(node), [&](NodeId user) { return m_flow.roles[user] == Role::Item; });
}

ValueId Walk::describedValue(NodeId node) const
{
    return !m_graph.outputs(node).empty() || isPrintedTuple(node) ? m_flow.valueOf({node}) : ValueId();
}

bool Walk::operandsAreReplicated() const
{
    return std::ranges::all_of(m_operands, [&](SpecId operand) {
        return spec(operand).state != Spec::State::Unknown && dtensor::isReplicated(spec(operand).placements);
    });
}

void Walk::visit(NodeId node)
{
    m_operands.clear();
    bool isOnCycle = false;
    for (const Use operand : m_flow.operands[node]) {
        const bool isReached = m_result.placed[operand.node].valid();
        isOnCycle |= !isReached;
        m_operands.push_back(isReached ? m_result.specOf(operand) : Spec::UnknownId);
    }
    enter(node);

    const std::array before{m_result.transfers.size(), m_result.collectives.size(), m_result.problems.size()};
    SpecId result = Spec::NoTensorId;
    switch (const Role role = m_flow.roles[node]; isOnCycle && role != Role::Output ? Role::Input : role) {
    case Role::Input:
        result = giveUp(Problem::Kind::Unknown, node, "it is on a cycle");
        break;
    case Role::Call:
        result = call(node);
        break;
    case Role::Item:
        result = item(node);
        break;
    case Role::Nested:
        result = nested(node);
        break;
    case Role::Passes:
        result = passed(node);
        break;
    case Role::Redistribute:
    case Role::FromLocal:
    case Role::FullTensor:
        result = stated(node);
        break;
    case Role::Explicit:
    case Role::ToLocal:
        result = Spec::LocalId;
        break;
    case Role::Graph:
    case Role::Output:
        break;
    }

    // Without a plan the file is right. If propagation disagrees with it, so may the moves that led there.
    const SpecId given = m_result.isPlanned ? SpecId() : annotation(describedValue(node));
    if (given.valid() && spec(given).texts != spec(result).texts) {
        m_result.transfers.resize(before[0]);
        m_result.collectives.resize(before[1]);
        m_result.problems.resize(before[2]);
        m_result.complete = false;
        m_isConstant[node] = false;
        result = given;
        sameForAll(node, Spec::UnknownId);
    }
    m_result.computed[node] = result;
    m_result.placed[node] = leave(node, result);
}

SpecId Walk::call(NodeId node)
{
    const auto operands = m_flow.operands[node];
    const ValueId value = m_flow.valueOf({node});
    const Operator& op = m_cache.operators()[node];
    if (op.has(Trait::ChecksMetadata) || (!value.valid() && op.has(Trait::NoTensorWork) && op.name != "getitem"))
        return Spec::NoTensorId;

    bool takesTensors = false;
    bool isConstant = true;
    for (std::size_t index = 0; index < operands.size(); ++index) {
        const bool isTensor = m_operands[index] != Spec::NoTensorId;
        takesTensors |= isTensor;
        isConstant &= !isTensor || (m_isConstant[operands[index].node] && m_operands[index] == m_replicated);
    }
    const bool givesScalar = value.valid() && m_flow.results[node].size() == 1 && !m_graph.value(value).sym.empty();
    if (givesScalar && (op.has(Trait::NoTensorWork) || isConstant))
        return Spec::NoTensorId;
    if (!takesTensors && m_flow.results[node].empty())
        return Spec::NoTensorId;
    if (isConstant) {
        m_isConstant[node] = true;
        return sameForAll(node, m_replicated);
    }

    const auto takes = [&](SpecId id) { return std::ranges::find(m_operands, id) != m_operands.end(); };
    if (takes(Spec::LocalId) && operandsAreReplicated())
        return sameForAll(node, Spec::LocalId);
    if (!m_knowsMesh ||
        std::ranges::any_of(m_operands, [&](SpecId id) { return spec(id).state == Spec::State::Unknown; })) {
        m_result.complete = false;
        return givesScalar ? Spec::NoTensorId : Spec::UnknownId;
    }
    if (takes(Spec::LocalId))
        return giveUp(Problem::Kind::Unknown, node, "it mixes a rank's own tensor with a distributed one");

    const Memo::Answer& shared = m_memo.call(node, m_operands);
    if (shared.outcome.keepsReplicas && value.valid() && m_graph.value(value).shape && operandsAreReplicated())
        return sameForAll(node, m_replicated);
    const auto own = suitsOwnBatches(shared.outcome) ? std::nullopt : std::optional(onOwnBatches(node));
    const Memo::Answer& answer = own ? *own : shared;
    switch (answer.outcome.status) {
    case dtensor::Status::Known:
        break;
    case dtensor::Status::Refused:
        return giveUp(Problem::Kind::Refused, node, answer.outcome.reason);
    case dtensor::Status::NoRule:
        return giveUp(Problem::Kind::NoRule, node, std::string(m_graph.target(node)));
    case dtensor::Status::Unknown:
        return giveUp(Problem::Kind::Unknown, node, answer.outcome.reason);
    }
    for (const dtensor::Move& move : answer.outcome.moves)
        record({.node = node, .source = operands[std::min(move.operand, operands.size() - 1)], .move = move});
    if (answer.outcome.returnsTuple)
        setTuple(node, answer.results);
    return answer.results.empty() ? Spec::NoTensorId : answer.results.front();
}

SpecId Walk::item(NodeId node)
{
    const Use source = m_flow.operands[node][0];
    const std::uint32_t tuple = m_result.tupleOf[source.node];
    if (tuple == Propagation::NoTuple || source.output > 0)
        return call(node);
    const std::int64_t count = std::ssize(m_result.tuples[tuple]);
    const std::int64_t index = pickOf(m_graph, node, m_cache.operators()[node]).index;
    if (index < -count || index >= count)
        return m_graph.output(node) ? giveUp(Problem::Kind::Unknown, node, "its tuple has no such item")
                                    : Spec::NoTensorId;
    const auto position = static_cast<std::uint32_t>((index + count) % count);
    m_isConstant[node] = m_isConstant[source.node];
    return position == 0 ? m_operands[0] : m_result.specOf({source.node, position});
}

/// A branch or a loop over what every rank has whole gives every rank the same.
SpecId Walk::nested(NodeId node)
{
    if (!operandsAreReplicated())
        return giveUp(Problem::Kind::NoRule, node, std::string(m_graph.target(node)));
    const bool isLocal = std::ranges::find(m_operands, Spec::LocalId) != m_operands.end();
    return sameForAll(node, isLocal ? Spec::LocalId : m_replicated);
}

SpecId Walk::passed(NodeId node)
{
    std::vector<SpecId> items;
    for (const Argument item : m_graph.args(node))
        items.push_back(item.node().valid() ? m_result.specOf({item.node(), item.output()}) : Spec::NoTensorId);
    if (!m_cache.operators()[node].has(Trait::View))
        setTuple(node, items);
    return items.empty() ? Spec::NoTensorId : items.front();
}

SpecId Walk::stated(NodeId node)
{
    const Role role = m_flow.roles[node];
    const Use source = m_flow.operands[node][0];
    SpecId target = role == Role::FullTensor ? m_replicated : annotation(describedValue(node));
    if (!target.valid()) {
        dtensor::Placements listed;
        m_graph.forEachLeaf(node, [&](Argument leaf) {
            const std::string_view text = m_graph.string(leaf);
            const std::string_view name = afterLast(text.substr(0, text.find('(')), '.');
            const auto start = static_cast<std::size_t>(name.data() - text.data());
            if (const auto placement = text.empty() ? std::nullopt : dtensor::parsePlacement(text.substr(start)))
                listed.push_back(*placement);
        });
        if (listed.size() != m_request.mesh.size())
            return giveUp(Problem::Kind::Unknown, node, "it does not state placements for this mesh");
        target = fit(m_memo.intern(listed), role == Role::FromLocal ? Use{node} : source);
    }
    if (role == Role::FromLocal)
        return target;
    const SpecId result = redistribute({Transfer::Cause::Call, node, source}, m_operands[0], target);
    return role == Role::FullTensor ? Spec::LocalId : result;
}

/// Gives `result` to each of a node's results that the file has no placements for.
SpecId Walk::sameForAll(NodeId node, SpecId result)
{
    std::vector<SpecId> items;
    for (const ValueId value : m_flow.results[node]) {
        const SpecId given = m_result.isPlanned ? SpecId() : annotation(value);
        items.push_back(given.valid() ? given : result);
    }
    if (items.size() > 1 || (!items.empty() && (isPrintedTuple(node) || m_flow.roles[node] == Role::Nested)))
        setTuple(node, items);
    return result;
}

void Walk::setTuple(NodeId node, const std::vector<SpecId>& items)
{
    m_result.tupleOf[node] = static_cast<std::uint32_t>(m_result.tuples.size());
    m_result.tuples.push_back(items);
}

SpecId Walk::giveUp(Problem::Kind kind, NodeId node, std::string reason)
{
    m_result.problems.push_back({kind, node, std::move(reason)});
    m_result.complete = false;
    return Spec::UnknownId;
}

void Walk::record(Transfer transfer)
{
    bool isSized = true;
    for (std::size_t dim = 0; dim < m_request.mesh.size() && !m_knowsMesh; ++dim) {
        const dtensor::Placement &from = transfer.move.from[dim], &to = transfer.move.to[dim];
        isSized &= m_request.mesh[dim].size > 0 || (!from.isSharded() && !to.isSharded());
    }
    for (dtensor::Collective& collective : transfer.move.collectives) {
        const std::int64_t ranks = m_request.mesh[static_cast<std::size_t>(collective.meshDim)].size;
        m_result.collectives.push_back({.node = transfer.node,
                                        .kind = collective.kindName(),
                                        .meshDim = collective.meshDim,
                                        .bytes = isSized ? std::optional(collective.bytes) : std::nullopt,
                                        .ranks = ranks > 0 ? std::optional(ranks) : std::nullopt});
        collective.bytes = isSized ? collective.bytes : -1;
    }
    m_result.transfers.push_back(std::move(transfer));
}

} // namespace fxlens::sharding
