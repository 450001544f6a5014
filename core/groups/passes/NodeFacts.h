#pragma once

#include "core/base/Hash.h"
#include "core/graph/Catalogue.h"
#include "core/groups/ParameterPath.h"

namespace fxlens::grouping {

enum class Role : std::uint8_t {
    Body,      ///< It computes, and has a place in the program's order.
    Input,     ///< One of the model's real inputs, as far as can be told.
    Parameter, ///< A parameter, buffer or constant, or one of many inputs that cannot be told from those.
    Output,
};

/// What the passes need to know about each node. Only Body nodes have both producers and users.
class NodeFacts
{
public:
    explicit NodeFacts(const Graph& graph);

    [[nodiscard]] const Graph& graph() const { return m_graph; }
    [[nodiscard]] const ParameterPaths& paths() const { return *m_paths; }
    [[nodiscard]] const std::shared_ptr<const ParameterPaths>& sharedPaths() const { return m_paths; }
    [[nodiscard]] Role role(NodeId node) const { return m_roles[node]; }
    /// For a bare node, the operator that its name suggests.
    [[nodiscard]] const Operator& operation(NodeId node) const { return m_operators[m_kinds[node]]; }
    /// Equal for nodes that call the same operator, or modules whose paths end alike.
    [[nodiscard]] std::uint32_t kind(NodeId node) const { return m_kinds[node]; }
    /// Equal for nodes whose results have the same types, whatever their data-dependent sizes are called.
    [[nodiscard]] Hash resultHash(NodeId node) const;
    /// The only user of a parameter. Invalid if the node is not a chip.
    [[nodiscard]] NodeId chipOwner(NodeId node) const;

private:
    void findKinds();
    void findRoles();
    void findRealInputs(const std::vector<NodeId>& placeholders);
    [[nodiscard]] bool looksLikeData(NodeId placeholder) const;

    const Graph& m_graph;
    std::shared_ptr<const ParameterPaths> m_paths;
    Column<NodeId, Role> m_roles;
    Column<NodeId, std::uint32_t> m_kinds;
    std::vector<Operator> m_operators;
    Column<ValueId, Hash> m_valueHashes;
};

} // namespace fxlens::grouping
