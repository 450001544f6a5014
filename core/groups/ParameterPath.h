#pragma once

#include "core/graph/Graph.h"

namespace fxlens {

/// The dotted paths that the nodes of one graph name. A mangled name does not say which of its underscores were
/// dots, so all names of the graph are read together. Linear in the graph and its names.
class ParameterPaths
{
public:
    explicit ParameterPaths(const Graph& graph);

    /// The path of the parameter, buffer or constant that a node stands for: as the file gives it, or recovered
    /// from the node's mangled name. Empty if the node is none of these, or if its name says nothing.
    [[nodiscard]] std::string_view operator[](NodeId node) const { return m_paths[m_parameters[node]]; }
    /// The path of the module that a node calls. Empty if it calls none.
    [[nodiscard]] std::string_view calledModule(NodeId node) const { return m_paths[m_calledModules[node]]; }

private:
    StringPool m_paths;
    Column<NodeId, StringId> m_parameters;
    Column<NodeId, StringId> m_calledModules;
};

} // namespace fxlens
