#include "core/lenses/memory/Kinds.h"

#include "core/base/Text.h"
#include "core/groups/GroupTree.h"
#include "core/groups/ParameterPath.h"
#include "core/lenses/memory/Rules.h"

#include <algorithm>

namespace fxlens::memory {

Kinds::Kinds(GraphCache& cache)
    : m_kinds(cache.graph().nodeCount(), StorageKind::Activation)
{
    const Graph& graph = cache.graph();
    const TrainingNames& names = trainingNames();
    const ParameterPaths parameters(graph);
    const auto isGradient = [this](NodeId node) { return isBackward(node); };
    bool takesGradients = false;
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
        }
    }
    if (!takesGradients && hasBackwardOperator)
        markBackwardPhase(cache);

    // A backward graph takes the values that the forward graph saved under the names that they had there.
    for (const NodeId node : takesGradients ? graph.nodes() : IdRange<NodeId>{}) {
        const std::string_view name = graph.name(node);
        if (m_kinds[node] == StorageKind::Input && !name.starts_with(names.forwardInput))
            m_kinds[node] = StorageKind::Saved;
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
