#include "core/groups/passes/Passes.h"

#include "core/base/Text.h"
#include "core/graph/Nested.h"

#include <algorithm>

namespace fxlens::grouping {
namespace {

/// Lines of one function that make nodes are seldom further apart than this.
constexpr std::int64_t MaxLineStep = 3;
/// The most nodes that a hand-written normalisation is taken to have.
constexpr Position MaxLeadIn = 16;
/// The most lines that its `forward` is taken to have.
constexpr std::int64_t MaxLeadInLines = 12;

/// False if both places are known and cannot be the start and the end of one short function.
bool isJustAbove(const Frame* upper, const Frame* lower)
{
    return !upper || !lower ||
           (upper->file == lower->file && upper->line <= lower->line && upper->line >= lower->line - MaxLeadInLines);
}

class AnchorFinder
{
public:
    AnchorFinder(Draft& draft, Position end)
        : m_draft(draft)
        , m_graph(draft.graph)
        , m_anchors(end)
        , m_owners(m_graph.nodeCount())
    {
    }

    std::vector<ModuleId> run()
    {
        findOwners();
        std::vector<Position> seeds;
        for (Position at = 0; at < m_anchors.size(); ++at) {
            if ((m_anchors[at] = moduleOfOperands(at)).valid())
                seeds.push_back(at);
        }
        for (const Position seed : seeds) {
            if (m_draft.modules[m_anchors[seed]].hasChildren)
                continue;
            const bool hasOwnCode = isInOwnCode(seed);
            if (m_draft.facts.operation(m_draft.order[seed]).name == "mul" && (hasOwnCode || !sourceAt(seed)))
                spreadOverLeadIn(seed);
            if (hasOwnCode)
                spreadOverLines(seed);
        }
        spreadOverResults();
        return std::move(m_anchors);
    }

private:
    [[nodiscard]] const Frame* sourceAt(Position at) const { return m_graph.source(m_draft.order[at]); }
    [[nodiscard]] bool isFree(Position at) const { return at < m_anchors.size() && !m_anchors[at].valid(); }

    [[nodiscard]] bool entersBranch(NodeId node) const
    {
        return originOf(m_graph, node).mayNotRun && m_graph.target(node) == "inline.enter" &&
               m_graph.inputs(node).size() == 1;
    }

    /// Such a table is named after any one of the modules that share it.
    [[nodiscard]] bool isTiedEmbedding(NodeId parameter) const
    {
        const auto users = m_graph.users(parameter);
        return users.size() > 1 && m_draft.facts.operation(users[0]).name == "embedding" &&
               m_draft.positions[users[1]] < m_anchors.size();
    }

    void findOwners()
    {
        for (const NodeId node : m_graph.nodes()) {
            const std::string_view path = m_draft.facts.paths()[node];
            const std::size_t dot = path.rfind('.');
            if (dot != path.npos && !m_graph.users(node).empty() && !isTiedEmbedding(node))
                m_owners[node] = m_draft.modules.add(path.substr(0, dot));
        }
    }

    /// The module that a node calls, or that holds the parameters that it uses.
    ModuleId moduleOfOperands(Position at)
    {
        const NodeId node = m_draft.order[at];
        if (const std::string_view called = m_draft.facts.paths().calledModule(node); !called.empty())
            return m_draft.modules.add(called);

        if (entersBranch(node)) { // every branch is handed every parameter, whether it uses it or not
            m_owners[node] = m_owners[m_graph.inputs(node).front()];
            return {};
        }

        ModuleId module;
        ModuleId indirect;
        bool usesOnlyParameters = true;
        for (const NodeId input : m_graph.inputs(node)) {
            const ModuleId owner = m_owners[input];
            usesOnlyParameters = usesOnlyParameters && owner.valid();
            // A weight that another operator reuses says nothing about that operator.
            if (!owner.valid() || m_draft.facts.kind(m_graph.users(input)[0]) != m_draft.facts.kind(node))
                continue;
            if (m_draft.positions[input] == Draft::Nowhere || entersBranch(input))
                module = module.valid() ? m_draft.modules.commonAncestor(module, owner) : owner;
            else if (at - m_draft.positions[input] <= MaxLineStep)
                indirect = owner;
        }
        if (!module.valid())
            module = indirect;
        // A transposed or cast weight is as good as the weight.
        if (usesOnlyParameters && m_graph.users(node).size() == 1)
            m_owners[node] = module;
        return module;
    }

    /// True if a node's source line is in its module's `forward`, and not in the caller's.
    [[nodiscard]] bool isInOwnCode(Position at) const
    {
        const Frame* frame = sourceAt(at);
        if (!frame)
            return false;
        return contains(frame->file, "torch/nn/modules/") ||
               std::ranges::any_of(m_graph.inputs(m_draft.order[at]), [&](NodeId input) {
                   const std::string_view path = m_draft.facts.paths()[input];
                   return !path.empty() && contains(frame->code, concat("self.", afterLast(path, '.')));
               });
    }

    /// True if the node after `at` comes from the same line, or from one just below.
    [[nodiscard]] bool continuesLines(Position at) const
    {
        const Frame* upper = sourceAt(at);
        const Frame* lower = sourceAt(at + 1);
        return upper && lower && lower->line >= upper->line && lower->line - upper->line <= MaxLineStep &&
               upper->file == lower->file && upper->function == lower->function &&
               (upper->line == lower->line || !upper->code.starts_with("return"));
    }

    void spreadOverLines(Position seed)
    {
        Position start = seed;
        while (isFree(start - 1) && continuesLines(start - 1))
            --start;
        // One functional call may use the parameters of a module and of its child, as attention does.
        if (start > 0 && continuesLines(start - 1) && m_anchors[start - 1] == m_draft.modules[m_anchors[seed]].parent)
            return;
        std::fill(m_anchors.begin() + start, m_anchors.begin() + seed, m_anchors[seed]);

        // Two calls of the same class may share a line, so stop at what only the next one uses.
        for (Position at = seed + 1; isFree(at) && continuesLines(at - 1) && usesOnly(at, m_anchors[seed]); ++at)
            m_anchors[at] = m_anchors[seed];
    }

    [[nodiscard]] bool usesOnly(Position at, ModuleId module) const
    {
        return std::ranges::all_of(m_graph.inputs(m_draft.order[at]), [&](NodeId input) {
            const Position from = m_draft.positions[input];
            return from < at && m_anchors[from] == module;
        });
    }

    /// A module that only scales by its weight is a normalisation. It starts as early as it can while it has one
    /// input and keeps its values to itself.
    void spreadOverLeadIn(Position seed)
    {
        Position start = seed;
        for (Position at = seed - 1; isFree(at) && seed - at <= MaxLeadIn; --at) {
            if (isUsedAfter(at, seed) || !isJustAbove(sourceAt(at), sourceAt(seed)))
                break;
            if (hasOneInput(at, seed))
                start = at;
        }
        std::fill(m_anchors.begin() + start, m_anchors.begin() + seed, m_anchors[seed]);
    }

    /// A cast that changes nothing returns its input, and export then lets the caller's nodes use the cast.
    [[nodiscard]] bool isUsedAfter(Position at, Position last) const
    {
        const NodeId node = m_draft.order[at];
        return !m_draft.facts.operation(node).has(Trait::Converts) &&
               std::ranges::any_of(m_graph.users(node), [&](NodeId user) {
                   return m_draft.positions[user] > last && m_draft.positions[user] < m_anchors.size();
               });
    }

    [[nodiscard]] bool hasOneInput(Position first, Position last) const
    {
        NodeId only;
        for (Position at = first; at <= last; ++at) {
            for (const NodeId input : m_graph.inputs(m_draft.order[at])) {
                const Position from = m_draft.positions[input];
                if ((from >= first && from <= last) || m_owners[input].valid())
                    continue;
                if (only.valid() && only != input)
                    return false;
                only = input;
            }
        }
        return only.valid();
    }

    /// Picking a result from a call's tuple is part of the call.
    void spreadOverResults()
    {
        for (Position at = 1; at < m_anchors.size(); ++at) {
            const NodeId node = m_draft.order[at];
            const auto inputs = m_graph.inputs(node);
            if (isFree(at) && !isFree(at - 1) && m_draft.facts.operation(node).name == "getitem" &&
                inputs.size() == 1 && m_graph.outputs(inputs[0]).size() != 1 && usesOnly(at, m_anchors[at - 1]))
                m_anchors[at] = m_anchors[at - 1];
        }
    }

    Draft& m_draft;
    const Graph& m_graph;
    std::vector<ModuleId> m_anchors;
    Column<NodeId, ModuleId> m_owners; ///< For a parameter, the module that has it.
};

} // namespace

std::vector<ModuleId> findAnchors(Draft& draft, Position end)
{
    return AnchorFinder(draft, end).run();
}

} // namespace fxlens::grouping
