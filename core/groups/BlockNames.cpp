#include "core/groups/BlockNames.h"

#include "core/base/Text.h"
#include "core/graph/Catalogue.h"
#include "core/groups/ParameterPath.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

namespace fxlens {
namespace {

bool takesGradients(const Graph& graph)
{
    return graph.info.stage == "backward" || graph.find("tangents_1").valid();
}

/// The graph of the same compilation that saved the inputs of a backward graph. Null unless there is exactly one.
const Graph* forwardGraphOf(const Document& document, std::size_t index)
{
    const Graph& backward = document.graphs[index];
    const Graph* found = nullptr;
    for (const Graph& other : document.graphs) {
        const GraphInfo& a = other.info;
        const GraphInfo& b = backward.info;
        if (a.stage != "forward" || a.parent || a.abandoned || a.compileId != b.compileId || a.rank != b.rank ||
            a.runsAgo != b.runsAgo || a.file != b.file)
            continue;
        if (found)
            return nullptr;
        found = &other;
    }
    return found;
}

/// For each node that is a parameter, or is made of one alone as its transpose is, the module that has it.
Column<NodeId, std::string_view> ownersOf(const Graph& graph, const ParameterPaths& paths,
                                          Column<NodeId, std::string_view> owners)
{
    for (const NodeId node : graph.nodes()) {
        if (const std::size_t dot = paths[node].rfind('.'); dot != std::string_view::npos)
            owners[node] = paths[node].substr(0, dot);
        else if (graph.inputs(node).size() == 1)
            owners[node] = owners[graph.inputs(node).front()];
    }
    return owners;
}

/// `layers.3` for `model.layers.3.mlp`: up to the last number, from the name before the first.
std::string_view numberedPart(std::string_view module)
{
    const char* begin = nullptr;
    const char* end = nullptr;
    const char* before = module.data();
    for (const std::string_view part : split(module, '.')) {
        if (toInteger(part)) {
            begin = begin ? begin : before;
            end = part.data() + part.size();
        }
        before = part.data();
    }
    return {begin, end};
}

std::string_view commonModule(std::string_view a, std::string_view b)
{
    while (!a.empty() && !(b.starts_with(a) && (b.size() == a.size() || b[a.size()] == '.')))
        a = a.substr(0, contains(a, ".") ? a.rfind('.') : 0);
    return a;
}

class BlockNamer
{
public:
    BlockNamer(GroupTree& tree, const Document& document, std::size_t index)
        : m_tree(tree)
        , m_graph(document.graphs[index])
        , m_operators(m_graph)
        , m_owners(m_graph.nodeCount())
        , m_numbers(tree.groups.size())
    {
        for (const GroupId child : tree.children[GroupTree::Root]) {
            if (tree.groups[child].kind == GroupKind::Phase && tree.groups[child].name == "backward")
                m_backward = child;
        }
        if (!m_backward.valid() && takesGradients(m_graph)) {
            m_backward = GroupTree::Root;
            if (const Graph* forward = forwardGraphOf(document, index))
                takeOwnersFrom(*forward);
        }
        if (m_backward.valid() && tree.parameters)
            m_owners = ownersOf(m_graph, *tree.parameters, std::move(m_owners));
    }

    void run()
    {
        for (const GroupId parent : m_tree.groups.ids()) {
            std::vector<GroupId> blocks;
            for (const GroupId child : m_tree.children[parent]) {
                if (m_tree.groups[child].kind == GroupKind::Block && m_tree.groups[child].name.starts_with("block "))
                    blocks.push_back(child);
            }
            if (!blocks.empty())
                name(blocks, m_backward.valid() && m_tree.contains(m_backward, parent));
        }
    }

private:
    void takeOwnersFrom(const Graph& forward)
    {
        const auto owners =
            ownersOf(forward, m_forwardPaths.emplace(forward), Column<NodeId, std::string_view>(forward.nodeCount()));
        for (const NodeId node : m_graph.nodes()) {
            const NodeId saved = m_graph.op(node) == Op::Placeholder ? forward.find(m_graph.name(node)) : NodeId();
            if (saved.valid())
                m_owners[node] = owners[saved];
        }
    }

    template <typename Visit>
    void forEachNode(GroupId block, Visit visit) const
    {
        for (const GroupId group : IdRange<GroupId>{block.index, m_tree.groups[block].end.index})
            std::ranges::for_each(m_tree.members[group], visit);
    }

    /// Siblings are named in one way, and only so that no two get the same name.
    void name(const std::vector<GroupId>& blocks, bool isBackward)
    {
        const auto distinct = [&](auto nameOf) {
            std::vector<std::string> names;
            for (const GroupId block : blocks)
                names.emplace_back(nameOf(block));
            const std::set<std::string_view> seen(names.begin(), names.end());
            return seen.size() == names.size() && !seen.contains("") ? names : std::vector<std::string>();
        };
        const auto modules =
            isBackward ? distinct([&](GroupId block) { return moduleOf(block); }) : std::vector<std::string>();
        const auto undone =
            isBackward ? distinct([&](GroupId block) { return numberUndoneBy(block); }) : std::vector<std::string>();
        for (std::size_t at = 0; at < blocks.size(); ++at) {
            std::string& name = m_tree.groups[blocks[at]].name;
            const std::string number = undone.empty() ? std::string(afterLast(name, ' ')) : undone[at];
            if (!isBackward)
                m_numbers[blocks[at]] = number;
            name = modules.empty() ? concat(workOf(blocks[at]), " ", number) : modules[at] + " backward";
        }
    }

    /// The numbered module that has all the parameters that the block uses. Empty if there is none.
    [[nodiscard]] std::string_view moduleOf(GroupId block) const
    {
        std::optional<std::string_view> common;
        forEachNode(block, [&](NodeId node) {
            for (const NodeId input : m_graph.inputs(node)) {
                if (!m_owners[input].empty() && m_owners[node].empty())
                    common = commonModule(common.value_or(m_owners[input]), m_owners[input]);
            }
        });
        return numberedPart(common.value_or(""));
    }

    /// The number of the forward block that made most of what the block takes from the forward pass.
    [[nodiscard]] std::string numberUndoneBy(GroupId block) const
    {
        std::map<std::string_view, std::size_t> counts;
        std::size_t all = 0;
        forEachNode(block, [&](NodeId node) {
            for (const NodeId input : m_graph.inputs(node)) {
                std::string_view outermost;
                for (GroupId group = m_tree.groupOf[input]; group.valid(); group = m_tree.groups[group].parent)
                    outermost = m_numbers[group].empty() ? outermost : m_numbers[group];
                if (!outermost.empty()) {
                    ++counts[outermost];
                    ++all;
                }
            }
        });
        const auto most = std::ranges::find_if(counts, [&](const auto& count) { return 4 * count.second >= 3 * all; });
        return most == counts.end() ? "" : std::string(most->first);
    }

    /// The two weightiest kinds of work in the block, or else its commonest operator.
    [[nodiscard]] std::string workOf(GroupId block) const
    {
        constexpr std::array<std::string_view, 5> Kinds{"attention", "conv", "matmul", "softmax", "norm"};
        constexpr std::array<std::string_view, 7> Products{"mm",     "bmm",    "addmm", "baddbmm",
                                                           "linear", "matmul", "einsum"};
        std::map<std::string_view, std::size_t> counts;
        forEachNode(block, [&](NodeId node) {
            if (isCall(m_graph.op(node)) && m_graph.op(node) != Op::CallModule)
                counts[m_operators[node].name] +=
                    m_operators[node].has(Trait::View) || m_operators[node].has(Trait::NoTensorWork) ? 0 : 1;
        });
        std::vector<std::string> found;
        for (const std::string_view kind : Kinds) {
            const auto isOfKind = [&](const auto& count) {
                const std::string_view op = count.first;
                return kind == "matmul" ? std::ranges::count(Products, op) > 0
                       : kind == "norm" ? contains(op, "_norm")
                                        : contains(op, kind) && !contains(op, "convert");
            };
            if (found.size() < 2 && std::ranges::any_of(counts, isOfKind))
                found.emplace_back(kind);
        }
        if (!found.empty())
            return join(found, " + ");
        const auto commonest = std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; });
        return commonest == counts.end() || commonest->second < 2 ? "block"
                                                                  : concat(elided(commonest->first, 24), " block");
    }

    GroupTree& m_tree;
    const Graph& m_graph;
    const Operators m_operators;
    GroupId m_backward; ///< The root of a backward graph, or that half of a joint one.
    std::optional<ParameterPaths> m_forwardPaths;
    Column<NodeId, std::string_view> m_owners;
    Column<GroupId, std::string> m_numbers; ///< Of the forward blocks that have been named.
};

} // namespace

GroupTree withBlockNames(GroupTree tree, const Document& document, std::size_t index)
{
    if (std::ranges::any_of(tree.groups, [](const Group& group) { return group.kind == GroupKind::Block; }))
        BlockNamer(tree, document, index).run();
    return tree;
}

} // namespace fxlens
