#pragma once

#include "core/graph/Graph.h"

#include <unordered_map>

namespace fxlens {

/// Collects the nodes of one graph for a reader. Arguments may name nodes that come later.
class GraphBuilder
{
public:
    /// A name that `node` uses and no node has.
    struct UnknownName {
        NodeId node;
        std::string name;
    };

    /// Throws Error if the name is taken or the graph has too many nodes. `line` is for messages.
    NodeId addNode(std::string_view name, Op op, std::string_view target, std::size_t line = 0);
    void rename(NodeId node, std::string_view name);
    /// `base` if it is free, otherwise `base_1`, `base_2` and so on, as FX does it.
    [[nodiscard]] std::string uniqueName(std::string_view base);

    /// The nodes so far. Their edges and outputs are not there until `finish`.
    [[nodiscard]] const Graph& graph() const { return m_graph; }
    [[nodiscard]] GraphInfo& info() { return m_graph.info; }

    /// An argument of a kind that has a string. For Name, `output` picks the result.
    Argument makeString(Argument::Kind kind, std::string_view text, std::uint32_t output = 0);
    /// Makes Name arguments with this text stand for `result`, whatever the nodes are called.
    void bindName(std::string_view name, Argument result);
    /// An argument of a kind that has items. The caller keeps their nesting within limits::Nesting.
    Argument makeItems(Argument::Kind kind, std::span<const Argument> items);
    /// `kwargs` alternates between String keywords and values.
    void setArguments(NodeId node, std::span<const Argument> args, std::span<const Argument> kwargs = {});

    /// An input that the arguments need not mention. These come first among the node's inputs.
    void addInput(NodeId node, NodeId producer) { m_inputs.emplace_back(node, producer); }
    void addDependency(NodeId node, NodeId needed) { m_dependencies.emplace_back(node, needed); }

    ValueId intern(Value value);
    void addOutput(NodeId node, ValueId value) { m_outputs.emplace_back(node, value); }

    /// Outermost frame first.
    StackId intern(std::vector<Frame> stack);
    void setStack(NodeId node, StackId stack) { columns().stackIds[node] = stack; }
    void setCalls(NodeId node, std::vector<CallFrame> calls);
    void setModule(NodeId node, std::string_view path) { columns().modules[node] = columns().strings.intern(path); }
    void setParameter(NodeId node, std::string_view path)
    {
        columns().parameters[node] = columns().strings.intern(path);
    }

    /// Resolves names and finds the edges, in linear time. The builder is spent afterwards.
    /// A name that no node has is an Error, unless `unknownNames` is given: then it becomes Text and is listed there.
    [[nodiscard]] Graph finish(std::vector<UnknownName>* unknownNames = nullptr);

private:
    [[nodiscard]] Graph::Columns& columns() const { return *m_graph.m_columns; }
    void claim(StringId name, NodeId node, std::size_t line);
    void resolve(NodeId node, Argument list, std::vector<UnknownName>* unknownNames);
    void connect();

    Graph m_graph;
    bool m_hasNames = false;
    std::unordered_map<std::string_view, Argument> m_boundNames;
    std::vector<std::pair<NodeId, NodeId>> m_inputs;
    std::vector<std::pair<NodeId, NodeId>> m_dependencies;
    std::vector<std::pair<NodeId, ValueId>> m_outputs;
    std::unordered_multimap<std::size_t, ValueId> m_valuesByHash;
    std::unordered_multimap<std::size_t, StackId> m_stacksByHash;
    std::unordered_map<std::string, std::size_t> m_lastSuffixes;
};

} // namespace fxlens
