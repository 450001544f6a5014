#include "core/torch/versions/Transforms.h"

#include "core/base/Text.h"
#include "core/graph/Nested.h"

namespace fxlens {
namespace {

/// A call that changes functorch's stack. These move between modules from version to version, but keep their names.
struct Marker {
    std::string_view name;
    enum class Action : std::uint8_t { None, Enter, Leave, Suspend, Resume } action = Action::None;
    std::string_view transform;
};
using Action = Marker::Action;

constexpr Marker Ordinary;
constexpr Marker Markers[] = {
    {"_vmap_increment_nesting", Action::Enter, "vmap"}, {"_grad_increment_nesting", Action::Enter, "grad"},
    {"_jvp_increment_nesting", Action::Enter, "jvp"},   {"_func_increment_nesting", Action::Enter, "functionalize"},
    {"_vmap_decrement_nesting", Action::Leave},         {"_grad_decrement_nesting", Action::Leave},
    {"_jvp_decrement_nesting", Action::Leave},          {"_func_decrement_nesting", Action::Leave},
    {"pop_dynamic_layer_stack", Action::Suspend},       {"push_dynamic_layer_stack", Action::Resume},
};

const Marker& markerFor(std::string_view target)
{
    for (const Marker& marker : Markers) {
        if (contains(target, marker.name) && lookUpOperator(Op::CallFunction, target).name == marker.name)
            return marker;
    }
    return Ordinary;
}

/// The call in its parent that is the first to be given a nested graph; invalid if there is none.
NodeId firstUseOf(const Document& document, std::size_t index)
{
    const std::size_t outer = *document.graphs[index].info.parent;
    const Graph& parent = document.graphs[outer];
    const NestedGraphs nested(document, outer);
    for (const NodeId node : parent.nodes()) {
        if (nested.namedBy(node) != index)
            continue;
        if (parent.op(node) == Op::CallModule)
            return node;
        if (!parent.users(node).empty())
            return parent.users(node).front();
    }
    return {};
}

} // namespace

/// Follows functorch's stack through graphs, from the outermost inward.
class Transforms::Walk
{
public:
    explicit Walk(Transforms& result)
        : m_result(result)
    {
    }

    /// Steps through the nodes before `end`, or all of them if it is invalid, and lists them if `record` is set.
    void run(const Graph& graph, NodeId end, bool record)
    {
        Column<StringId, const Marker*> markers(graph.stringCount(), nullptr);
        for (const NodeId node : IdRange<NodeId>{0, end.valid() ? end.index : graph.nodeCount()}) {
            if (!isCall(graph.op(node)))
                continue;
            const Marker* marker = &Ordinary;
            if (graph.op(node) == Op::CallFunction) {
                const Marker*& known = markers[graph.targetId(node)];
                marker = known = known ? known : &markerFor(graph.target(node));
            }
            const NestingId around = step(*marker);
            if (record && around.valid())
                m_result.m_nodes.emplace_back(node, around);
        }
    }

    void forget() { m_stack.clear(); }

private:
    struct Layer {
        std::string_view transform;
        NestingId nesting; ///< The stack up to and including this layer.
    };

    [[nodiscard]] NestingId top() const { return m_stack.empty() ? NestingId() : m_stack.back().nesting; }

    /// Returns the transforms that are active both before and after the call.
    NestingId step(const Marker& marker)
    {
        const NestingId before = top();
        if (marker.action == Action::Enter) {
            push(marker.transform);
        } else if (marker.action == Action::Resume && !m_suspended.empty()) {
            push(m_suspended.back());
            m_suspended.pop_back();
        } else if ((marker.action == Action::Leave || marker.action == Action::Suspend) && !m_stack.empty()) {
            if (marker.action == Action::Suspend)
                m_suspended.push_back(m_stack.back().transform);
            m_stack.pop_back();
            return top();
        }
        return before;
    }

    void push(std::string_view transform)
    {
        if (m_stack.size() > NamedDepth) {
            m_stack.push_back({transform, top()});
            return;
        }
        const std::string_view word = m_stack.size() == NamedDepth ? "…" : transform;
        NestingId& nesting = m_nestings[{top(), word}];
        if (!nesting.valid())
            nesting =
                m_result.m_names.add(m_stack.empty() ? std::string(word) : concat(m_result.name(top()), "/", word));
        m_stack.push_back({transform, nesting});
    }

    Transforms& m_result;
    std::vector<Layer> m_stack;
    std::vector<std::string_view> m_suspended;
    std::map<std::pair<NestingId, std::string_view>, NestingId> m_nestings;
};

Transforms::Transforms(const Document& document, std::size_t graphIndex)
{
    std::vector<std::size_t> path{graphIndex};
    while (const auto parent = document.graphs[path.back()].info.parent)
        path.push_back(*parent);

    Walk walk(*this);
    for (std::size_t level = path.size() - 1; level > 0; --level) {
        if (const NodeId use = firstUseOf(document, path[level - 1]); use.valid())
            walk.run(document.graphs[path[level]], use, /*record=*/false);
        else
            walk.forget();
    }
    walk.run(document.graphs[graphIndex], {}, /*record=*/true);
}

} // namespace fxlens
