#include "core/torch/dynamo/Regions.h"

#include "core/base/Hash.h"
#include "core/base/Text.h"

#include <algorithm>
#include <set>

namespace fxlens::dynamo {
namespace {

using Kind = CodeBlock::Kind;
using Steps = std::span<const StepId>;

/// `torch._dynamo.config.recompile_limit`
constexpr std::size_t RecompileLimit = 8;

/// The worst that a break has cost on the way to a call.
struct Toll {
    BreakCost cost = BreakCost::Split;
    std::int64_t line = 0;
};

/// The code of a piece: its function, and the instruction that it resumes after.
using PieceKey = std::pair<std::string_view, std::int64_t>;
constexpr std::int64_t FunctionStart = -1;

/// The nodes that enter and leave one `with` block.
struct Brackets {
    std::vector<NodeId> enter;
    std::vector<NodeId> leave;
};

class Simulation
{
public:
    Simulation(const Graph& graph, const CallTree& tree, const Matches& matches)
        : m_graph(graph)
        , m_tree(tree)
        , m_matches(matches)
        , m_stepBreaks(tree.steps.size(), false)
        , m_allowedAt(tree.nodes.size())
    {
    }

    Prediction run()
    {
        findBreakingSteps();
        m_pending.push_back({CallTree::Root, {}});
        while (!m_pending.empty()) {
            const auto [call, toll] = m_pending.back();
            m_pending.pop_back();
            const std::ptrdiff_t before = std::ssize(m_pending);
            runCall(call, toll);
            std::reverse(m_pending.begin() + before, m_pending.end());
        }
        return finish();
    }

private:
    struct Piece {
        std::uint32_t position;
        PieceKey key;
        Region region;
    };

    void findBreakingSteps()
    {
        for (std::size_t position = 0; position < m_tree.nodes.size(); ++position) {
            if (m_matches.nodes[position].treatment != Treatment::Traced)
                m_stepBreaks[m_tree.stepAt[position]] = true;
        }
        for (std::size_t index = m_tree.calls.size(); index-- > 1;) {
            const CallId call(index);
            const Treatment treatment = m_matches.calls[call].treatment;
            const Steps steps = m_tree.stepsOf[call];
            if (treatment == Treatment::Allowed)
                m_allowedAt[m_tree.calls[call].first].push_back(call);
            else if (treatment != Treatment::Traced ||
                     std::any_of(steps.begin(), steps.end(), [&](StepId step) { return m_stepBreaks[step]; }))
                m_stepBreaks[m_tree.calls[call].caller] = true;
        }
    }

    /// For a function that eager code calls.
    void runCall(CallId id, Toll toll)
    {
        const PythonCall& call = m_tree.calls[id];
        m_call = id;
        m_steps = m_tree.stepsOf[id];
        m_brackets.clear();
        if (call.irregular)
            doubt(concat("Dynamo may not resume at ", call.function, " as it does at a plain call"));
        if (call.skipped)
            return runEagerly(0, m_steps.size(), toll);

        PieceKey key{call.function, FunctionStart};
        std::size_t start = 0;
        for (std::size_t at = 0; !m_abandoned.contains(key); ++at) {
            if (at == m_steps.size())
                return compile(start, at, key);
            if (!m_stepBreaks[m_steps[at]])
                continue;
            const BreakCost cost = costAt(step(at));
            const Toll worst = cost > toll.cost ? Toll{cost, step(at).line} : toll;
            if (cost >= BreakCost::Block)
                return giveUp(start, at, key, cost, worst);

            const auto [first, last] =
                cost == BreakCost::Split ? std::pair(at, at + 1) : blockAround(at, step(at).blocks.size() - 1, start);
            compile(start, first, key);
            runEagerly(first, last, worst);
            start = last;
            at = last - 1;
            key.second = cost == BreakCost::Split ? step(at).instruction : step(at).blocks.back().id;
        }
        runEagerly(start, m_steps.size(), toll);
    }

    [[nodiscard]] const Step& step(std::size_t index) const { return m_tree.steps[m_steps[index]]; }
    void doubt(std::string text) { m_doubts.insert(std::move(text)); }

    /// What a break at this step costs its own function. Dynamo asks these questions in this order.
    BreakCost costAt(const Step& at)
    {
        bool inOpaqueWith = false;
        bool inTry = false; // with no `with` in between
        bool inLoop = false;
        bool isUnusual = false;
        for (const CodeBlock& block : at.blocks) {
            if (block.kind == Kind::With) {
                isUnusual = isUnusual || (inTry && block.resumable);
                inOpaqueWith = inOpaqueWith || !block.resumable;
                inTry = false;
            } else if (block.kind == Kind::Try || (block.kind == Kind::Comprehension && !block.resumable)) {
                isUnusual = isUnusual || block.kind != Kind::Try;
                inTry = true;
            } else if (block.kind != Kind::Comprehension) {
                isUnusual = isUnusual || block.resumable;
                inLoop = inLoop || !block.resumable;
            }
        }
        const bool inComprehension =
            !at.blocks.empty() && at.blocks.back().kind == Kind::Comprehension && at.blocks.back().resumable;
        if (isUnusual || (inComprehension && at.blocks.size() > 1) ||
            ((inTry || inOpaqueWith) && at.blocks.front().kind == Kind::While)) {
            doubt(concat("the blocks around line ", std::to_string(at.line), " of ", m_tree.calls[m_call].function,
                         " are of a kind at which Dynamo's behaviour varies"));
        }
        if (inComprehension && !inOpaqueWith)
            return BreakCost::Comprehension;
        return inOpaqueWith || inTry ? BreakCost::Block : inLoop ? BreakCost::Loop : BreakCost::Split;
    }

    [[nodiscard]] bool isInside(std::size_t index, const CodeBlock& block, std::size_t depth) const
    {
        return depth < step(index).blocks.size() && step(index).blocks[depth] == block;
    }

    /// The steps, from `start` on, of the block at this depth around a step.
    [[nodiscard]] std::pair<std::size_t, std::size_t> blockAround(std::size_t at, std::size_t depth,
                                                                  std::size_t start) const
    {
        const CodeBlock& block = step(at).blocks[depth];
        std::size_t first = at;
        while (first > start && isInside(first - 1, block, depth))
            --first;
        std::size_t last = at;
        while (last < m_steps.size() && isInside(last, block, depth))
            ++last;
        return {first, last};
    }

    void giveUp(std::size_t start, std::size_t at, const PieceKey& key, BreakCost cost, Toll toll)
    {
        std::size_t kept = start;
        if (cost == BreakCost::Block) {
            kept = blockAround(at, 0, start).first;
            while (kept > start && step(kept - 1).line >= step(at).blocks.front().line)
                --kept; // the statement's own header
            const Region before = regionOf(start, kept, enteredAgain(start));
            std::size_t size = before.nodes.size();
            for (const AllowedCall& allowed : before.allowedCalls)
                size -= allowed.count - 1;
            kept = size > 1 ? kept : start;
        }
        const std::size_t pieceCount = m_pieces.size();
        if (kept > start)
            compile(start, kept, key);
        else if (m_tree.calls[m_call].function.find('.') != std::string_view::npos) // a bare name may be anyone's
            m_abandoned.insert(key);
        if (kept > start && m_pieces.size() == pieceCount)
            doubt("Dynamo may make an empty graph of a piece that only sets the grad mode");
        runEagerly(kept, m_steps.size(), toll);
    }

    void runEagerly(std::size_t first, std::size_t last, Toll toll)
    {
        for (const StepId id : m_steps.subspan(first, last - first)) {
            const Step& eager = m_tree.steps[id];
            const bool loops = !eager.blocks.empty() && eager.blocks.front().kind == Kind::For;
            const Toll paid = loops && toll.cost == BreakCost::Split ? Toll{BreakCost::Loop, eager.line} : toll;
            std::uint32_t position = eager.first;
            const auto runOwnNodes = [&](std::uint32_t end) {
                for (; position < end; ++position)
                    noteBreak(m_matches.nodes[position], {position, position + 1}, paid);
            };
            for (const CallId callee : m_tree.calleesOf[id]) {
                runOwnNodes(m_tree.calls[callee].first);
                position = m_tree.calls[callee].last;
                noteBreak(m_matches.calls[callee], m_tree.calls[callee], paid);
                if (m_matches.calls[callee].treatment != Treatment::Disabled)
                    m_pending.emplace_back(callee, paid);
            }
            runOwnNodes(eager.last);
        }
    }

    void noteBreak(const Matches::Match& match, Stretch stretch, Toll toll)
    {
        if (match.treatment != Treatment::Disallowed && match.treatment != Treatment::Disabled)
            return;
        GraphBreak& added = m_result.breaks.emplace_back(
            GraphBreak{.nodes = {m_tree.nodes.begin() + stretch.first, m_tree.nodes.begin() + stretch.last},
                       .cause = std::string(match.name),
                       .disabledModule = match.treatment == Treatment::Disabled,
                       .cost = toll.cost});
        for (const Frame& frame : m_graph.stack(added.nodes.front())) {
            if (frame.line == toll.line && toll.line > 0 && !added.costlyFrame)
                added.costlyFrame = &frame;
        }
    }

    /// The nodes of some steps of the current call, with the outermost allowed calls among them.
    [[nodiscard]] Region regionOf(std::size_t first, std::size_t last, std::vector<NodeId> before = {}) const
    {
        Region region{.nodes = std::move(before), .function = std::string(m_tree.calls[m_call].function)};
        if (first == last)
            return region;
        for (std::uint32_t position = step(first).first, hiddenEnd = 0; position < step(last - 1).last; ++position) {
            const std::vector<CallId>& allowed = m_allowedAt[position]; // innermost first
            const auto outermost =
                std::find_if(allowed.rbegin(), allowed.rend(), [&](CallId id) { return id > m_call; });
            if (position >= hiddenEnd && outermost != allowed.rend()) {
                hiddenEnd = m_tree.calls[*outermost].last;
                region.allowedCalls.push_back(
                    {std::string(m_matches.calls[*outermost].name), region.nodes.size(), hiddenEnd - position});
            }
            region.nodes.push_back(m_tree.nodes[position]);
        }
        return region;
    }

    /// For the `with` at this depth around a step: the steps on its line just outside it.
    const Brackets& bracketsOf(std::size_t at, std::size_t depth)
    {
        const CodeBlock& block = step(at).blocks[depth];
        const auto [entry, isNew] = m_brackets.try_emplace(block.id);
        if (!isNew)
            return entry->second;
        const auto isBracket = [&](std::size_t index) {
            return step(index).line == block.line && step(index).blocks.size() == depth &&
                   !m_stepBreaks[m_steps[index]];
        };
        const auto [first, last] = blockAround(at, depth, 0);
        std::size_t opening = first;
        while (opening > 0 && isBracket(opening - 1))
            --opening;
        std::size_t closing = last;
        while (closing < m_steps.size() && isBracket(closing))
            ++closing;
        const Brackets& brackets = entry->second = {regionOf(opening, first).nodes, regionOf(last, closing).nodes};
        const auto isKnown = [&](const std::vector<NodeId>& nodes) {
            return nodes.size() == 1 && (setsGradMode(nodes[0]) || m_graph.target(nodes[0]).ends_with("_autocast"));
        };
        if (brackets.enter.size() + brackets.leave.size() > 0 && !(isKnown(brackets.enter) && isKnown(brackets.leave)))
            doubt(concat("the `with` on line ", std::to_string(block.line),
                         " may make other nodes when it is entered again"));
        return brackets;
    }

    [[nodiscard]] bool setsGradMode(NodeId node) const { return m_graph.target(node).ends_with("._set_grad_enabled"); }

    /// The nodes with which a piece that starts at this step enters the `with` blocks of the break before it.
    std::vector<NodeId> enteredAgain(std::size_t first)
    {
        std::vector<NodeId> entered;
        for (std::size_t depth = 0; first > 0 && depth < step(first - 1).blocks.size(); ++depth) {
            if (step(first - 1).blocks[depth].kind == Kind::With) {
                const std::vector<NodeId>& nodes = bracketsOf(first - 1, depth).enter;
                entered.insert(entered.end(), nodes.begin(), nodes.end());
            }
        }
        return entered;
    }

    /// Makes a region of some steps. It enters the `with` blocks that the break before it was in, and leaves those
    /// that the break after it is in.
    void compile(std::size_t first, std::size_t last, const PieceKey& key)
    {
        Region region = regionOf(first, last, enteredAgain(first));
        for (std::size_t depth = last < m_steps.size() ? step(last).blocks.size() : 0; depth-- > 0;) {
            if (step(last).blocks[depth].kind == Kind::With && resumesAt(last)) {
                const std::vector<NodeId>& nodes = bracketsOf(last, depth).leave;
                region.nodes.insert(region.nodes.end(), nodes.begin(), nodes.end());
            }
        }
        if (m_steps.size() > last - first) {
            dropEmptyGradBlocks(region);
            const auto changesMode = [&](NodeId node) { return setsGradMode(node); };
            if (std::count_if(region.nodes.begin(), region.nodes.end(), changesMode) % 2 != 0)
                doubt("a break parts two blocks that set the grad mode, which the graph shows as one");
        }
        if (region.nodes.empty())
            return;
        m_pieces.push_back({first < m_steps.size() ? step(first).first : step(first - 1).last, key, std::move(region)});
    }

    /// Whether the function goes on in a new piece after this step, as opposed to being given up before it.
    bool resumesAt(std::size_t index)
    {
        return (m_stepBreaks[m_steps[index]] || step(index).blocks.back().kind == Kind::Comprehension) &&
               costAt(step(index)) < BreakCost::Block;
    }

    /// Dynamo erases a change of the grad mode that the next node undoes.
    void dropEmptyGradBlocks(Region& region) const
    {
        const auto mode = [&](NodeId node) { return m_graph.argument(node, "", 0).boolean(); };
        std::vector<NodeId> kept;
        std::size_t hiddenEnd = 0;
        auto allowed = region.allowedCalls.begin();
        for (std::size_t index = 0; index < region.nodes.size(); ++index) {
            const NodeId node = region.nodes[index];
            if (allowed != region.allowedCalls.end() && allowed->first == index) {
                allowed->first = kept.size();
                hiddenEnd = kept.size() + (allowed++)->count;
            }
            if (kept.size() > hiddenEnd && setsGradMode(node) && setsGradMode(kept.back()) &&
                mode(node) != mode(kept.back()))
                kept.pop_back();
            else
                kept.push_back(node);
        }
        region.nodes = std::move(kept);
    }

    /// Gives equal runs of one piece of code the same graph.
    void numberGraphs()
    {
        struct Runs {
            std::size_t count = 0;
            std::map<std::size_t, std::size_t> numbersByTargets;
        };
        std::map<PieceKey, Runs> runsOfCode;
        std::map<std::pair<PieceKey, std::size_t>, std::size_t> graphs;
        for (Piece& piece : m_pieces) {
            std::size_t targets = 0;
            std::size_t numbers = 0;
            std::size_t values = 0;
            for (const NodeId node : piece.region.nodes) {
                targets = mix(targets, m_graph.targetId(node).index);
                m_graph.forEachLeaf(node, [&](Argument leaf) {
                    if (leaf.is(Argument::Kind::Integer) || leaf.is(Argument::Kind::Real))
                        numbers = mix(numbers, static_cast<std::size_t>(leaf.integer()));
                    else if (leaf.node().valid() && !m_graph.outputs(leaf.node()).empty())
                        values = mix(values, m_graph.outputs(leaf.node()).front().index);
                });
            }
            // Guessed instructions are not the same from call to call.
            const bool isGuessed = !contains(piece.key.first, ".");
            const PieceKey key =
                isGuessed ? PieceKey(piece.key.first, m_graph.stackId(piece.region.nodes.front()).index) : piece.key;
            Runs& runs = runsOfCode[key];
            if (runs.numbersByTargets.try_emplace(targets, numbers).first->second != numbers && !isGuessed)
                doubt(concat(key.first, " runs with different numbers, which Dynamo turns into symbols and nodes"));
            if (++runs.count == RecompileLimit + 1 && !isGuessed)
                doubt(concat(key.first,
                             " runs more than 8 times, and stays eager if guards make it recompile that often"));
            values = mix(mix(values, targets), numbers);
            piece.region.graph = graphs.try_emplace({key, values}, graphs.size()).first->second;
        }
        m_result.graphCount = graphs.size();
    }

    /// An allowed function must take and return plain tensors and numbers to be exactly one node.
    void checkAllowedCall(const Region& region, const AllowedCall& call)
    {
        const std::span<const NodeId> nodes = std::span(region.nodes).subspan(call.first, call.count);
        std::size_t results = 0;
        bool usesModule = false;
        for (const NodeId node : nodes) {
            const std::span<const NodeId> users = m_graph.users(node);
            results += !users.empty() && users.back() > nodes.back() ? 1 : 0;
            const std::span<const CallFrame> frames = m_graph.calls(node);
            const auto own = std::find_if(frames.begin(), frames.end(), [&](const CallFrame& frame) {
                return afterLast(frame.function, '.') == afterLast(call.function, '.');
            });
            usesModule =
                usesModule || std::any_of(own, frames.end(), [](const auto& frame) { return !frame.module.empty(); });
        }
        if (results != 1 || usesModule)
            doubt(concat(call.function, usesModule
                                            ? " calls a module, which an allowed function cannot be given"
                                            : " does not return one tensor, so unpacking its result adds nodes"));
    }

    Prediction finish()
    {
        std::stable_sort(m_pieces.begin(), m_pieces.end(),
                         [](const Piece& a, const Piece& b) { return a.position < b.position; });
        std::stable_sort(m_result.breaks.begin(), m_result.breaks.end(),
                         [](const GraphBreak& a, const GraphBreak& b) { return a.nodes.front() < b.nodes.front(); });
        numberGraphs();
        Column<NodeId, bool> isCompiled(m_graph.nodeCount(), false);
        for (Piece& piece : m_pieces) {
            for (const NodeId node : piece.region.nodes)
                isCompiled[node] = true;
            for (const AllowedCall& call : piece.region.allowedCalls)
                checkAllowedCall(piece.region, call);
            m_result.regions.push_back(std::move(piece.region));
        }
        std::copy_if(m_tree.nodes.begin(), m_tree.nodes.end(), std::back_inserter(m_result.eager),
                     [&](NodeId node) { return !isCompiled[node]; });
        m_result.doubts.assign(m_doubts.begin(), m_doubts.end());
        return std::move(m_result);
    }

    const Graph& m_graph;
    const CallTree& m_tree;
    const Matches& m_matches;
    Column<StepId, bool> m_stepBreaks;
    std::vector<std::vector<CallId>> m_allowedAt; ///< By the position at which they start.
    std::vector<std::pair<CallId, Toll>> m_pending;
    std::set<PieceKey> m_abandoned;
    std::vector<Piece> m_pieces;
    std::set<std::string> m_doubts;
    Prediction m_result;

    // Of the call being run:
    CallId m_call;
    Steps m_steps;
    std::map<std::int64_t, Brackets> m_brackets;
};

} // namespace

Prediction findRegions(const Graph& graph, const CallTree& tree, const Matches& matches)
{
    return tree.nodes.empty() ? Prediction() : Simulation(graph, tree, matches).run();
}

} // namespace fxlens::dynamo
