#include "core/lenses/memory/Kinds.h"

#include "core/base/Text.h"
#include "core/groups/GroupTree.h"
#include "core/groups/ParameterPath.h"
#include "core/groups/names/MangledName.h"
#include "core/torch/ops/Rules.h"

#include <algorithm>
#include <set>

namespace fxlens::memory {

Kinds::Kinds(GraphCache& cache)
    : m_kinds(cache.graph().nodeCount(), StorageKind::Activation)
{
    const Graph& graph = cache.graph();
    const TrainingNames& names = trainingNames();
    const ParameterPaths parameters(graph);
    const auto isGradient = [this](NodeId node) { return isBackward(node); };
    bool takesGradients = false;
    bool ignoresGradient = false;
    bool hasBackwardOperator = false;
    for (const NodeId node : graph.nodes()) {
        if (isCall(graph.op(node))) {
            hasBackwardOperator |= contains(cache.operators()[node].name, names.backwardOperator);
            if (std::ranges::any_of(graph.inputs(node), isGradient))
                m_kinds[node] = StorageKind::Gradient;
        } else if (graph.op(node) == Op::GetAttr || !parameters[node].empty()) {
            m_kinds[node] = StorageKind::Parameter;
            m_namesParameters |= !parameters[node].empty();
        } else if (graph.op(node) == Op::Placeholder) {
            const bool incoming = graph.name(node).starts_with(names.incomingGradient);
            m_kinds[node] = incoming ? StorageKind::Gradient : StorageKind::Input;
            takesGradients |= incoming;
            ignoresGradient |= incoming && graph.users(node).empty();
        }
    }
    if (!takesGradients && hasBackwardOperator)
        markBackwardPhase(cache);

    if (graph.nodeCount() > 0 && (takesGradients || graph.info.stage == "backward"))
        markSaved(graph);
    if (ignoresGradient)
        markAfterForwardResults(graph);
}

/// A backward graph takes the values that the forward graph saved under the names that they had there. A transposed
/// matrix among them is a weight, which the module keeps, unless its gradient shows that it is a copy in another dtype.
void Kinds::markSaved(const Graph& graph)
{
    const auto sidesOf = [](const Value& value) { return std::multiset(value.shape->begin(), value.shape->end()); };
    std::map<std::multiset<Extent>, std::set<std::string_view>> gradientDtypes;
    for (const NodeId result : graph.inputs(NodeId(graph.nodeCount() - 1))) {
        if (const Value* value = graph.output(result); value && value->shape)
            gradientDtypes[sidesOf(*value)].insert(value->dtype);
    }
    const auto isWeight = [&](NodeId node) {
        const std::string_view name = grouping::withoutCounter(graph.name(node));
        const Value* value = graph.output(node);
        if ((name != "t" && name != "permute") || !value || !value->shape || value->shape->size() != 2)
            return false;
        const auto found = gradientDtypes.find(sidesOf(*value));
        return found == gradientDtypes.end() || found->second.contains(value->dtype);
    };
    for (const NodeId node : graph.nodes()) {
        if (m_kinds[node] == StorageKind::Input && !graph.name(node).starts_with(trainingNames().forwardInput) &&
            !isWeight(node))
            m_kinds[node] = StorageKind::Saved;
    }
}

/// A joint graph returns the forward results, and then a gradient or None for each input. A backward graph returns
/// no more than those.
void Kinds::markAfterForwardResults(const Graph& graph)
{
    std::vector<NodeId> results;
    if (const NodeId last(graph.nodeCount() - 1); graph.op(last) == Op::Output)
        graph.forEachLeaf(last, [&](Argument leaf) { results.push_back(leaf.node()); });
    const auto inputs = static_cast<std::size_t>(std::ranges::count(m_kinds, StorageKind::Input));
    const bool isJoint = graph.info.stage != "backward" && std::ranges::count(m_kinds, StorageKind::Saved) == 0;
    if (isJoint && results.size() <= inputs)
        return;
    NodeId lastForward(0);
    for (const NodeId result : std::span(results).first(isJoint ? results.size() - inputs : 0))
        lastForward = result.valid() ? std::max(lastForward, result) : lastForward;
    for (const NodeId node : graph.nodes()) {
        if (node > lastForward && isCall(graph.op(node)))
            m_kinds[node] = StorageKind::Gradient;
    }
}

/// A joint graph with a loss takes no gradient: it starts one from a constant, which the groups have found.
void Kinds::markBackwardPhase(GraphCache& cache)
{
    const Graph& graph = cache.graph();
    const GroupTree& tree = cache.groups();
    for (const GroupId phase : tree.children[GroupTree::Root]) {
        if (tree.groups[phase].kind != GroupKind::Phase || tree.groups[phase].name != "backward")
            continue;
        for (const NodeId node : graph.nodes()) {
            if (isCall(graph.op(node)) && tree.contains(phase, tree.groupOf[node]))
                m_kinds[node] = StorageKind::Gradient;
        }
    }
}

StorageKind Kinds::of(NodeId node, bool readInBackward) const
{
    return m_kinds[node] == StorageKind::Activation && readInBackward ? StorageKind::Saved : m_kinds[node];
}

} // namespace fxlens::memory
