#include "core/torch/jit/RunOrder.h"

#include "core/torch/ops/DeviceMap.h"

#include <algorithm>
#include <queue>

namespace fxlens::fusion {
namespace {

using Pairs = std::vector<std::pair<NodeId, NodeId>>;

std::vector<NodeId> sortByNeeds(std::size_t nodeCount, Pairs needs)
{
    Column<NodeId, std::uint32_t> waiting(nodeCount, 0);
    std::vector<NodeId> order;
    order.reserve(nodeCount);
    if (std::ranges::all_of(needs, [](const auto& need) { return need.second < need.first; })) {
        for (const NodeId node : waiting.ids())
            order.push_back(node);
        return order;
    }
    for (auto& [node, needed] : needs) {
        ++waiting[node];
        std::swap(node, needed);
    }
    const Rows<NodeId, NodeId> followers(nodeCount, needs);
    std::priority_queue<NodeId, std::vector<NodeId>, std::greater<>> ready;
    for (const NodeId node : waiting.ids()) {
        if (waiting[node] == 0)
            ready.push(node);
    }
    while (!ready.empty()) {
        order.push_back(ready.top());
        ready.pop();
        for (const NodeId follower : followers[order.back()]) {
            if (--waiting[follower] == 0)
                ready.push(follower);
        }
    }
    return order;
}

bool mustRun(const NodeFacts& facts, NodeId node)
{
    if (!isCall(facts.graph.op(node)))
        return true;
    return facts.rule(node).name.empty() || facts.rule(node).has(Mark::SideEffect) || facts.written(node).valid();
}

Column<NodeId, bool> findAlive(const NodeFacts& facts, const RunOrder& run)
{
    const Graph& graph = facts.graph;
    const bool returns = std::ranges::any_of(run.order, [&](NodeId node) { return graph.op(node) == Op::Output; });
    Column<NodeId, bool> alive(graph.nodeCount(), !returns || run.order.size() < graph.nodeCount());
    for (auto node = run.order.rbegin(); node != run.order.rend(); ++node) {
        alive[*node] = alive[*node] || mustRun(facts, *node);
        for (const NodeId needed : alive[*node] ? run.needs[*node] : std::span<const NodeId>())
            alive[needed] = true;
    }
    return alive;
}

class Aliases
{
public:
    explicit Aliases(const NodeFacts& facts)
        : m_facts(facts)
        , m_graph(facts.graph)
    {
        for (const NodeId node : m_graph.nodes())
            m_parents.add(node);
        for (const NodeId node : m_graph.nodes()) {
            if (facts.mayGiveTensor(node))
                add(node);
        }
    }

    NodeId storageOf(NodeId node)
    {
        while (m_parents[node] != node)
            node = m_parents[node] = m_parents[m_parents[node]];
        return node;
    }

    NodeId outside; ///< One of the nodes that may share storage with an input.

private:
    void add(NodeId node)
    {
        const Operator& op = m_facts.operators[node];
        const NodeId first = firstOperand(m_graph, node);
        if (m_graph.op(node) == Op::Placeholder || m_graph.op(node) == Op::GetAttr || op.name == "getattr") {
            expose(node);
        } else if (const NodeId written = m_facts.written(node); written.valid()) {
            unite(node, written);
        } else if (op.name == "pack") {
            const bool stays = std::ranges::all_of(m_graph.users(node), [&](NodeId user) {
                return m_graph.op(user) == Op::Output || m_facts.rule(user).has(Mark::ReadsList);
            });
            for (const NodeId item : stays ? std::span<const NodeId>() : m_graph.inputs(node)) {
                if (m_facts.mayGiveTensor(item))
                    expose(item);
            }
        } else if (first.valid() && (op.has(Trait::View) || op.name == "getitem" || op.name == "unpack")) {
            unite(node, first);
            if (op.name == "unpack" && m_facts.rule(first).name != "chunk")
                expose(node);
        }
    }

    void expose(NodeId node)
    {
        outside = outside.valid() ? outside : node;
        unite(node, outside);
    }

    void unite(NodeId node, NodeId other) { m_parents[storageOf(node)] = storageOf(other); }

    const NodeFacts& m_facts;
    const Graph& m_graph;
    Column<NodeId, NodeId> m_parents;
};

} // namespace

RunOrder::RunOrder(const NodeFacts& facts, const std::vector<Edge>& addedDependencies)
    : isOrdered(facts.graph.nodeCount(), false)
    , isWritten(facts.graph.nodeCount(), false)
    , escapes(facts.graph.nodeCount(), false)
{
    const Graph& graph = facts.graph;
    Pairs pairs;
    pairs.reserve(graph.edgeCount());
    const auto addDependency = [&](NodeId node, NodeId needed) {
        pairs.emplace_back(node, needed);
        isOrdered[node] = isOrdered[needed] = true;
    };
    for (const NodeId node : graph.nodes()) {
        for (const NodeId input : graph.inputs(node))
            pairs.emplace_back(node, input);
        for (const NodeId needed : graph.dependencies(node))
            addDependency(node, needed);
    }
    for (const Edge& edge : addedDependencies)
        addDependency(edge.to, edge.from);
    needs = {graph.nodeCount(), pairs};
    order = sortByNeeds(graph.nodeCount(), std::move(pairs));
    alive = findAlive(facts, *this);

    Aliases aliases(facts);
    for (const NodeId node : graph.nodes())
        storages.add(aliases.storageOf(node));
    if (aliases.outside.valid())
        escapes[storages[aliases.outside]] = true;
    for (const NodeId node : graph.nodes()) {
        if (const NodeId written = facts.written(node); written.valid())
            isWritten[storages[written]] = true;
        const bool returns =
            graph.op(node) == Op::Output || (facts.operators[node].name == "pack" && graph.users(node).size() == 1 &&
                                             graph.op(graph.users(node)[0]) == Op::Output);
        for (const NodeId input : returns ? graph.inputs(node) : std::span<const NodeId>())
            escapes[storages[input]] = true;
    }
}

} // namespace fxlens::fusion
