#pragma once

#include "core/lenses/memory/MemoryLens.h"

namespace fxlens::memory {

/// Tells what storages are for, from the names of inputs and from where the backward pass starts.
class Kinds
{
public:
    explicit Kinds(GraphCache& cache);

    /// The kind of a storage that `node` makes, given whether a node of the backward pass reads it.
    [[nodiscard]] StorageKind of(NodeId node, bool readInBackward) const;
    /// Whether a node is a call that works on gradients.
    [[nodiscard]] bool isBackward(NodeId node) const { return m_kinds[node] == StorageKind::Gradient; }
    [[nodiscard]] bool namesParameters() const { return m_namesParameters; }

private:
    void markSaved(const Graph& graph);
    void markAfterForwardResults(const Graph& graph);
    void markBackwardPhase(GraphCache& cache);

    Column<NodeId, StorageKind> m_kinds;
    bool m_namesParameters = false;
};

} // namespace fxlens::memory
