#pragma once

#include "core/torch/dtensor/flow/Memo.h"

namespace fxlens::sharding {

/// One pass of a plan over one graph. WalkRules.cpp has the parts that apply the plan's patterns, and
/// WalkBatches.cpp those for ranks that run batches of their own.
class Walk
{
public:
    Walk(const Request& request, std::size_t index, GraphCache& cache);

    /// `passed` has a spec for each placeholder of a nested graph, or none. Call it once.
    [[nodiscard]] Propagation run(std::span<const Spec> passed);

private:
    /// A redistribution that the plan asks for on behalf of several nodes.
    struct Entry {
        NodeId source;
        RuleId rule;
        NodeId lastReader;
        SpecId result; ///< Invalid until its first reader is reached.
    };

    [[nodiscard]] const Spec& spec(SpecId id) const { return m_memo.specs()[id]; }
    /// The file's placements, if they are on this mesh. Otherwise invalid.
    [[nodiscard]] SpecId annotation(ValueId value);
    [[nodiscard]] bool operandsAreReplicated() const;
    /// True if the file describes a node's results only where `getitem` picks them.
    [[nodiscard]] bool isPrintedTuple(NodeId node) const;
    /// The first result as the file describes it, and not as it follows from an operand.
    [[nodiscard]] ValueId describedValue(NodeId node) const;

    void visit(NodeId node);
    SpecId call(NodeId node);
    SpecId item(NodeId node);
    SpecId nested(NodeId node);
    SpecId passed(NodeId node);
    SpecId stated(NodeId node);
    SpecId sameForAll(NodeId node, SpecId result);
    void setTuple(NodeId node, const std::vector<SpecId>& items);
    SpecId giveUp(Problem::Kind kind, NodeId node, std::string reason);
    void record(Transfer transfer);

    [[nodiscard]] bool suitsOwnBatches(const dtensor::Outcome& outcome) const;
    [[nodiscard]] dtensor::Placement ownPlacement(NodeId node, ValueId result, std::size_t meshDim) const;
    Memo::Answer onOwnBatches(NodeId node);

    void resolveRules();
    void placeInputs(std::span<const Spec> passed);
    void enter(NodeId node);
    SpecId leave(NodeId node, SpecId result);
    SpecId fit(SpecId given, Use tensor);
    SpecId redistribute(Transfer transfer, SpecId from, SpecId to);

    const Request& m_request;
    GraphCache& m_cache;
    const Graph& m_graph;
    Memo& m_memo;
    Propagation m_result;
    const Flow& m_flow;
    bool m_knowsMesh;
    SpecId m_replicated;
    std::vector<bool> m_isBatch; ///< For each mesh dimension of a plan: see `batchDimensions`.

    Column<NodeId, bool> m_isConstant; ///< It depends on no input, so every rank computes all of it without DTensor.
    std::vector<SpecId> m_operands;    ///< Of the node being visited.
    Column<RuleId, SpecId> m_ruleSpecs;
    std::vector<Entry> m_entries;
    Rows<NodeId, std::uint32_t> m_entriesOf; ///< Outermost module first.
    Rows<NodeId, RuleId> m_exitsOf;          ///< Innermost module first.
};

} // namespace fxlens::sharding
