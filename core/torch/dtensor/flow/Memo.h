#pragma once

#include "core/torch/dtensor/flow/Propagation.h"

#include <unordered_map>

namespace fxlens::sharding {

/// DTensor's answers for one graph on one mesh, each worked out once. Layers repeat, so a model has few distinct ones.
class Memo
{
public:
    struct Answer {
        dtensor::Outcome outcome;
        std::vector<SpecId> results;
    };

    /// The cache keeps those of the last few meshes. Where a size is not known, 2 stands in for it.
    [[nodiscard]] static Memo& of(const Request& request, std::size_t index, GraphCache& cache);

    Memo(const Request& request, const Graph& graph, std::shared_ptr<const Flow> flow);

    [[nodiscard]] const dtensor::Mesh& mesh() const { return m_mesh; }
    [[nodiscard]] const std::shared_ptr<const Shapes>& shapes() const { return m_shapes; }
    [[nodiscard]] const Column<SpecId, Spec>& specs() const { return m_specs; }

    SpecId intern(const Spec& spec);
    SpecId intern(dtensor::PlacementSpan placements);
    /// Placements as a plan or a file spells them, for a value. Invalid if the value lacks a dimension that they shard.
    [[nodiscard]] SpecId fit(SpecId given, ValueId value);
    /// The file's placements. Invalid if it gives none.
    [[nodiscard]] SpecId annotation(ValueId value);

    /// `operands` has a spec for each of the flow's.
    [[nodiscard]] const Answer& call(NodeId node, std::span<const SpecId> operands);
    [[nodiscard]] const dtensor::Redistribution& redistribution(ValueId value, SpecId from, SpecId to);

private:
    [[nodiscard]] bool serves(const Request& request) const;
    [[nodiscard]] dtensor::Operand describe(Use use, SpecId spec) const;

    const Graph& m_graph;
    std::shared_ptr<const Flow> m_flow;
    dtensor::Mesh m_mesh;
    std::vector<OperatorRule> m_rules;
    Symbols m_symbols;
    std::shared_ptr<const Shapes> m_shapes;
    dtensor::Propagator m_propagator;

    Column<SpecId, Spec> m_specs;
    std::unordered_map<std::string, SpecId> m_specIds;
    std::map<std::pair<SpecId, ValueId>, SpecId> m_fits;
    Column<ValueId, SpecId> m_annotations;
    std::unordered_map<std::u32string, Answer> m_answers;
    std::u32string m_key;
    std::map<std::tuple<ValueId, SpecId, SpecId>, dtensor::Redistribution> m_redistributions;
};

} // namespace fxlens::sharding
