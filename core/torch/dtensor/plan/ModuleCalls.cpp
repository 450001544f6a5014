#include "core/torch/dtensor/plan/ModuleCalls.h"

#include "core/base/Text.h"
#include "core/graph/Catalogue.h"
#include "core/graph/Items.h"
#include "core/groups/GroupTree.h"
#include "core/torch/dtensor/plan/Inputs.h"

#include <algorithm>
#include <unordered_map>

namespace fxlens::sharding {
namespace {

using CallId = Id<struct CallTag>;

/// Walks the graph in file order. A call lasts until something outside it takes one of its results, or until its own
/// weight is applied again.
class CallFinder
{
public:
    explicit CallFinder(GraphCache& cache)
        : m_graph(cache.graph())
        , m_tree(cache.groups())
        , m_operators(cache.operators())
        , m_callOf(m_graph.nodeCount())
        , m_isData(m_graph.nodeCount(), false)
        , m_weightOf(m_graph.nodeCount(), nullptr)
    {
        bool namesModules = false;
        for (const NodeId node : m_graph.nodes())
            namesModules |= !m_graph.module(node).empty();
        for (const Input& input : inputsOf(cache)) {
            m_isData[input.node] = input.role == Input::Role::Data ||
                                   (input.role == Input::Role::Nameless && !m_tree.chipOwner[input.node].valid());
            m_isLoose |= input.isLoose && !namesModules;
            if (input.applied.valid() && input.path.ends_with(".weight")) {
                m_weightOf[input.node] = &input;
                if (m_tree.modulePath(input.applied).empty())
                    m_weightOf[input.applied] = &input;
            }
        }
        for (const GroupId phase : m_tree.children[GroupTree::Root]) {
            if (m_tree.groups[phase].kind == GroupKind::Phase && m_tree.groups[phase].name == "backward")
                m_backward = phase;
        }
    }

    std::vector<ModuleCall> run()
    {
        for (const NodeId node : m_graph.nodes()) {
            const bool isItem = m_operators[node].name == "getitem";
            if ((m_operators[node].has(Trait::NoTensorWork) && !isItem) || m_graph.inputs(node).empty())
                continue;
            const bool isData = std::ranges::any_of(m_graph.inputs(node), [&](NodeId from) { return m_isData[from]; });
            m_isData[node] = isData;
            if (isCall(m_graph.op(node)))
                enter(node);
            for (const NodeId from : m_graph.inputs(node))
                cross(from, node);
        }
        for (const CallId call : m_calls.ids()) {
            if (!m_calls[call].output.valid())
                m_calls[call].output = m_states[call].last;
        }
        return std::move(m_calls);
    }

private:
    struct State {
        CallId parent;
        std::size_t depth = 0;
        NodeId last;
        NodeId lastWeightUser;
        bool hasEnded = false;
    };

    [[nodiscard]] bool isBackward(NodeId node) const
    {
        return m_graph.info.stage == "backward" ||
               (m_backward.valid() && m_tree.contains(m_backward, m_tree.groupOf[node]));
    }

    [[nodiscard]] bool holds(CallId outer, CallId inner) const
    {
        while (inner.valid() && m_states[inner].depth > m_states[outer].depth)
            inner = m_states[inner].parent;
        return inner == outer;
    }

    void enter(NodeId node)
    {
        constexpr std::size_t Deepest = 24;
        const std::string_view path = m_weightOf[node] ? m_weightOf[node]->module() : m_tree.modulePath(node);
        const bool backward = isBackward(node);
        const bool takesOwnWeight = !backward && std::ranges::any_of(m_graph.inputs(node), [&](NodeId from) {
            return !isCall(m_graph.op(from)) && m_weightOf[from] && m_weightOf[from]->module() == path;
        });
        CallId call;
        for (std::size_t end = 0, depth = 0; end < path.size() && depth < Deepest; ++depth) {
            end = std::min(path.find('.', end + 1), path.size());
            CallId& latest = m_latest[backward][path.substr(0, end)];
            const bool again = latest.valid() && end == path.size() && takesOwnWeight && isRepeat(latest, node);
            if (!latest.valid() || again || m_states[latest].hasEnded || m_states[latest].parent != call) {
                const std::uint32_t number = latest.valid() ? m_calls[latest].number + 1 : 1;
                latest = m_calls.add({std::string(path.substr(0, end)), number, backward, m_isLoose});
                m_states.add({call, depth});
            }
            call = latest;
            if (m_isData[node])
                m_states[call].last = node;
        }
        if (takesOwnWeight && call.valid())
            m_states[call].lastWeightUser = node;
        m_callOf[node] = call;
    }

    [[nodiscard]] bool isRepeat(CallId call, NodeId node) const
    {
        const NodeId earlier = m_states[call].lastWeightUser;
        return earlier.valid() && m_graph.targetId(earlier) == m_graph.targetId(node);
    }

    /// The statistics that come with a normalised tensor, say.
    [[nodiscard]] bool isSideResult(NodeId node) const
    {
        const Pick pick = pickOf(m_graph, node, m_operators[node]);
        return pick.index > 0 && m_graph.outputs(pick.whole).size() != 1;
    }

    void cross(NodeId from, NodeId to)
    {
        if (!m_isData[from])
            return;
        for (CallId call = m_callOf[to]; call.valid() && !holds(call, m_callOf[from]); call = m_states[call].parent) {
            if (!m_calls[call].input.valid())
                m_calls[call].input = from;
            if (m_calls[call].input == from)
                m_calls[call].readers.push_back(to);
        }
        if (isBackward(from) != isBackward(to))
            return;
        for (CallId call = m_callOf[from]; call.valid() && !holds(call, m_callOf[to]); call = m_states[call].parent) {
            NodeId& output = m_calls[call].output;
            if (!output.valid() || std::pair(!isSideResult(from), from) > std::pair(!isSideResult(output), output))
                output = from;
            m_states[call].hasEnded = true;
        }
    }

    const Graph& m_graph;
    const GroupTree& m_tree;
    const Operators& m_operators;
    Column<NodeId, CallId> m_callOf;
    Column<NodeId, bool> m_isData;
    Column<NodeId, const Input*> m_weightOf; ///< For a weight, and for a node in no module that applies one.
    GroupId m_backward;
    bool m_isLoose = false;

    Column<CallId, ModuleCall> m_calls;
    Column<CallId, State> m_states;
    std::unordered_map<std::string_view, CallId> m_latest[2]; ///< Forward and backward.
};

} // namespace

const std::vector<ModuleCall>& moduleCallsOf(GraphCache& cache)
{
    return cache.get<std::vector<ModuleCall>>([&] { return CallFinder(cache).run(); });
}

} // namespace fxlens::sharding
