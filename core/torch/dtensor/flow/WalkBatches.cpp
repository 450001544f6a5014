// The part of a walk for the mesh dimensions of `*:batch`. Along them DTensor does not run: under DDP and FSDP each
// rank calls every operator on plain tensors of its own, so no operator communicates or refuses.
#include "core/torch/dtensor/LocalShard.h"
#include "core/torch/dtensor/flow/Walk.h"

#include <algorithm>

namespace fxlens::sharding {

using dtensor::Placement;

bool Walk::suitsOwnBatches(const dtensor::Outcome& outcome) const
{
    if (std::ranges::count(m_isBatch, true) == 0)
        return true;
    return outcome.status == dtensor::Status::Known &&
           std::ranges::none_of(outcome.collectives(), [&](const dtensor::Collective& collective) {
               return m_isBatch[static_cast<std::size_t>(collective.meshDim)];
           });
}

/// A result that has the operands' rows, or several for each, is the rank's shard of them. Any other, such as a loss or
/// a count, is the rank's term of an average over ranks.
Placement Walk::ownPlacement(NodeId node, ValueId result, std::size_t meshDim) const
{
    const auto& shape = (*m_result.shapes)[result].shape;
    Placement found;
    for (std::size_t at = 0; at < m_operands.size(); ++at) {
        const Spec& operand = spec(m_operands[at]);
        if (!operand.isPlaced() || operand.placements[meshDim].isReplicate())
            continue;
        if (found.isReplicate())
            found = Placement::partial(dtensor::Reduction::Avg);
        const Placement own = operand.placements[meshDim];
        const auto& sizes = (*m_result.shapes)[m_flow.valueOf(m_flow.operands[node][at])].shape;
        if (!own.isSharded() || !shape || !sizes)
            continue;
        const std::int64_t rows = (*sizes)[own.dim];
        if (own.dim < std::ssize(*shape) && (*shape)[own.dim] == rows)
            return own;
        if (!shape->empty() && rows > 0 && shape->front() % rows == 0)
            found = Placement::shard(0);
    }
    return found;
}

Memo::Answer Walk::onOwnBatches(NodeId node)
{
    std::vector<SpecId> operands;
    for (const SpecId operand : m_operands) {
        dtensor::Placements whole = spec(operand).placements;
        for (std::size_t dim = 0; dim < whole.size(); ++dim)
            whole[dim] = m_isBatch[dim] ? Placement::replicate() : whole[dim];
        operands.push_back(whole.empty() ? operand : m_memo.intern(whole));
    }
    Memo::Answer answer;
    dtensor::Outcome& outcome = answer.outcome = m_memo.call(node, operands).outcome;
    const auto isWhole = [&](SpecId operand) { return dtensor::isReplicated(spec(operand).placements); };
    if (outcome.status != dtensor::Status::Known &&
        (std::ranges::count(m_isBatch, false) == 0 ||
         (outcome.keepsReplicas && std::ranges::all_of(operands, isWhole)))) {
        outcome = {.returnsTuple = m_flow.results[node].size() > 1 || isPrintedTuple(node)};
        for (const ValueId value : m_flow.results[node])
            outcome.outputs.emplace_back(value.valid() && !m_graph.value(value).isTensor() ? 0 : m_isBatch.size());
    }
    for (std::size_t dim = 0; dim < m_isBatch.size(); ++dim) {
        if (!m_isBatch[dim])
            continue;
        for (std::uint32_t index = 0; index < outcome.outputs.size(); ++index) {
            if (!outcome.outputs[index].empty())
                outcome.outputs[index][dim] = ownPlacement(node, m_flow.valueOf({node, index}), dim);
        }
        for (dtensor::Move& move : outcome.moves) {
            const Spec& operand = spec(m_operands[std::min(move.operand, m_operands.size() - 1)]);
            const Placement own = operand.isPlaced() ? operand.placements[dim] : Placement::replicate();
            move.from[dim] = move.to[dim] = own;
            std::erase_if(move.collectives, [&](const auto& each) { return each.meshDim == static_cast<int>(dim); });
            const std::int64_t shards = own.isSharded() ? m_request.mesh[dim].size : 1;
            for (dtensor::Collective& collective : move.collectives)
                collective.bytes = (collective.bytes + shards - 1) / shards;
        }
    }
    std::erase_if(outcome.moves, [](const dtensor::Move& move) { return move.from == move.to; });
    for (const dtensor::Placements& output : outcome.outputs)
        answer.results.push_back(m_memo.intern(output));
    return answer;
}

} // namespace fxlens::sharding
