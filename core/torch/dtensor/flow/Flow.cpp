#include "core/torch/dtensor/flow/Flow.h"

#include "core/base/Text.h"
#include "core/graph/Items.h"
#include "core/graph/Nested.h"
#include "core/graph/Order.h"

#include <unordered_map>

namespace fxlens::sharding {
namespace {

using Role = Flow::Role;

class FlowBuilder
{
public:
    FlowBuilder(const Document& document, std::size_t index, GraphCache& cache)
        : m_graph(cache.graph())
        , m_operators(cache.operators())
        , m_nested(document, index)
        , m_flow{.order = producersFirst(m_graph, Follow::Inputs)}
    {
    }

    Flow build()
    {
        for (const NodeId node : m_graph.nodes()) {
            const Role role = roleOf(node);
            m_flow.roles.add(role);
            m_flow.handlesShards |= role == Role::Explicit || role == Role::FromLocal;
            addOperands(node);
        }
        for (const NodeId node : m_graph.nodes())
            addResults(node);
        std::unordered_map<std::string, std::uint32_t> known;
        for (const NodeId node : m_graph.nodes())
            m_flow.signatures.add(known.try_emplace(signatureOf(node), known.size()).first->second);
        return std::move(m_flow);
    }

private:
    [[nodiscard]] Role roleOf(NodeId node) const
    {
        if (!isCall(m_graph.op(node)))
            return m_graph.op(node) == Op::Output ? Role::Output : m_nested.namedBy(node) ? Role::Graph : Role::Input;
        const Operator& op = m_operators[node];
        if (op.has(Trait::Collective))
            return Role::Explicit;
        if (handsOn(m_graph, node))
            return Role::Passes;
        if (!m_nested.calledBy(node).empty())
            return Role::Nested;
        if (pickOf(m_graph, node, op))
            return Role::Item;
        std::string_view name = m_graph.inputs(node).empty() ? std::string_view() : op.name;
        consume(name, "prim_"); // as older versions of Dynamo call them
        for (const auto& [method, role] : {std::pair{"redistribute", Role::Redistribute},
                                           {"from_local", Role::FromLocal},
                                           {"to_local", Role::ToLocal},
                                           {"full_tensor", Role::FullTensor}}) {
            if (name == method)
                return role;
        }
        return Role::Call;
    }

    void addOperands(NodeId node)
    {
        bool named = false;
        m_graph.forEachLeaf(node, [&](Argument leaf) {
            if (leaf.node().valid())
                m_flow.operands.append({leaf.node(), leaf.output()});
            named |= leaf.node().valid();
        });
        for (const NodeId input : named ? std::span<const NodeId>() : m_graph.inputs(node))
            m_flow.operands.append({input});
        m_flow.operands.endRow();
    }

    void addResults(NodeId node)
    {
        const auto outputs = m_graph.outputs(node);
        std::vector<ValueId> results(outputs.begin(), outputs.end());
        if (results.empty() && copiesOperand(node) && m_flow.operands[node][0].node < node)
            results.push_back(m_flow.valueOf(m_flow.operands[node][0]));
        else if (results.empty() && isCall(m_graph.op(node)))
            results = describedItems(m_graph, m_operators, node);
        for (const ValueId result : results)
            m_flow.results.append(result);
        m_flow.results.endRow();
    }

    [[nodiscard]] bool copiesOperand(NodeId node) const
    {
        const std::string& name = m_operators[node].name;
        return !m_flow.operands[node].empty() && (m_flow.roles[node] == Role::Redistribute || name == "clone" ||
                                                  name == "detach" || name == "alias" || name == "contiguous");
    }

    template <typename Number>
    void write(Number number)
    {
        m_signature.append(reinterpret_cast<const char*>(&number), sizeof number);
    }

    // Recurses over the nesting of brackets, which readers bound.
    void writeArguments(std::span<const Argument> arguments)
    {
        write(arguments.size());
        for (const Argument argument : arguments) {
            write(argument.kind());
            if (argument.hasItems()) {
                writeArguments(m_graph.items(argument));
            } else if (argument.hasString()) {
                write(m_graph.string(argument).size());
                m_signature += m_graph.string(argument);
            } else if (!argument.node().valid()) {
                write(argument.integer());
            }
        }
    }

    const std::string& signatureOf(NodeId node)
    {
        m_signature.clear();
        if (!isCall(m_graph.op(node)))
            return m_signature;
        write(m_graph.op(node));
        write(m_graph.targetId(node));
        write(m_flow.valueOf({node}));
        writeArguments(m_graph.args(node));
        writeArguments(m_graph.kwargs(node));
        for (const Use operand : m_flow.operands[node])
            write(m_flow.valueOf(operand));
        return m_signature;
    }

    const Graph& m_graph;
    const Operators& m_operators;
    NestedGraphs m_nested;
    Flow m_flow;
    std::string m_signature;
};

} // namespace

const std::shared_ptr<const Flow>& flowOf(const Document& document, std::size_t index, GraphCache& cache)
{
    return cache.get<std::shared_ptr<const Flow>>(
        [&] { return std::make_shared<const Flow>(FlowBuilder(document, index, cache).build()); });
}

} // namespace fxlens::sharding
