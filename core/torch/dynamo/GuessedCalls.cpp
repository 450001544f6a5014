// Without recorded calls, each module on a node's path counts as one call, and so does each function that its source
// frames name below the last `forward`. Numbered modules are taken to run in a loop, and so is an operator that has
// more nodes than its line has mentions of it.

#include "core/torch/dynamo/CallTree.h"

#include "core/graph/Items.h"
#include "core/graph/Limits.h"
#include "core/groups/GroupTree.h"
#include "core/torch/dynamo/PythonNames.h"

namespace fxlens::dynamo {
namespace {

constexpr CodeBlock SomeLoop[] = {{.kind = CodeBlock::Kind::For}};

bool isNumber(std::string_view text)
{
    return !text.empty() && std::all_of(text.begin(), text.end(), isDigit);
}

/// How often the code calls something with this name.
std::size_t mentions(std::string_view code, std::string_view name)
{
    std::size_t count = 0;
    for (std::size_t at = code.find(name); at != code.npos && !name.empty(); at = code.find(name, at + 1))
        count += (at == 0 || !isWordChar(code[at - 1])) && code.substr(at + name.size()).starts_with('(') ? 1 : 0;
    return count;
}

/// The function that was compiled: of those that the outermost frames name, the one whose nodes lie farthest apart.
std::string_view rootFunction(const Graph& graph, std::span<const NodeId> nodes)
{
    std::map<std::string_view, std::uint32_t> firstNodes;
    std::string_view widest;
    std::uint32_t width = 0;
    for (const NodeId node : nodes) {
        if (graph.stack(node).empty())
            continue;
        const std::string_view function = graph.stack(node).front().function;
        const std::uint32_t span = node.index - firstNodes.try_emplace(function, node.index).first->second;
        if (span >= width) {
            width = span;
            widest = function;
        }
    }
    return widest;
}

class Guesser
{
public:
    Guesser(const Graph& graph, const GroupTree& groups, std::string_view root)
        : m_graph(graph)
        , m_groups(groups)
        , m_root(root)
    {
    }

    /// The calls of the next node.
    std::span<const CallTree::Level> levelsOf(NodeId node)
    {
        m_depth = 0;
        m_isNew = false;
        const Frame* source = m_graph.source(node);
        const bool continues = continuesStep(node);
        m_previous = node;
        if (continues)
            return m_levels;

        enter({.function = m_root});
        const std::string_view path = m_path = moduleOf(node);
        for (std::size_t end = 0; end < path.size() && m_depth < limits::Nesting;) {
            end = std::min(path.find('.', end + 1), path.size());
            enter({.function = "forward", .module = path.substr(0, end)});
        }
        const std::span<const Frame> stack = m_graph.stack(node);
        const auto own = std::find_if(stack.rbegin(), stack.rend(), [&](const Frame& frame) {
            return frame.function.empty() || frame.function == "forward" || frame.function == m_root;
        });
        for (auto frame = own.base(); frame != stack.end(); ++frame)
            enter({.function = frame->function, .file = frame->file});

        m_levels.resize(m_depth);
        m_levels.back().step = {.instruction = ++m_serial, .line = source ? source->line : 0};
        return m_levels;
    }

private:
    /// A node without parameters may be given to a module that is too far out. It belongs to the one, of those that
    /// are still running, whose last line it follows most closely.
    std::string_view moduleOf(NodeId node)
    {
        constexpr std::int64_t FarthestStep = 10;
        const std::string_view given = m_groups.modulePath(node);
        const Frame* source = m_graph.source(node);
        if (!source || source->line <= 0 || source->function != "forward" || !m_graph.module(node).empty())
            return given;
        if (mentions(source->code, afterLast(given, '.')) > 0) { // a module of torch.nn, with its caller's line
            m_lastLines[ownerOf(given)] = source;
            return given;
        }
        std::string_view best = given;
        std::int64_t least = FarthestStep;
        for (std::string_view open = m_path; given.empty() || isWithin(open, given); open = ownerOf(open)) {
            const auto last = m_lastLines.find(open);
            if (last != m_lastLines.end() && last->second->file == source->file && last->second->line <= source->line &&
                last->second->line > source->line - least) {
                best = open;
                least = source->line - last->second->line;
            }
            if (open.empty())
                break;
        }
        m_lastLines[best] = source;
        return best;
    }

    [[nodiscard]] bool isInSequential(NodeId node) const
    {
        return m_graph.name(node).starts_with("input_") && m_graph.name(m_previous).starts_with("input_");
    }

    /// The items of a tuple come from the call that makes it, and a comprehension or Sequential breaks as a whole.
    [[nodiscard]] bool continuesStep(NodeId node) const
    {
        if (!m_previous.valid() || m_graph.stackId(node) != m_graph.stackId(m_previous))
            return false;
        if (const Frame* source = m_graph.source(node);
            source && (contains(source->code, " for ") || isInSequential(node)))
            return true;
        const NodeId whole = pickOf(m_graph, node, m_operators[node]).whole;
        const std::span<const NodeId> before = m_graph.inputs(m_previous);
        return whole.valid() && m_graph.outputs(whole).size() != 1 &&
               (whole == m_previous || (before.size() == 1 && before.front() == whole));
    }

    void enter(const PythonCall& call)
    {
        m_isNew = m_isNew || m_depth == m_levels.size() || m_levels[m_depth].call.function != call.function ||
                  m_levels[m_depth].call.module != call.module;
        if (m_isNew) {
            m_levels.resize(m_depth);
            if (m_depth > 0)
                m_levels.back().step = {.instruction = ++m_serial};
            m_levels.push_back({++m_serial, call});
        }
        ++m_depth;
    }

    const Graph& m_graph;
    const Operators m_operators{m_graph};
    const GroupTree& m_groups;
    std::string_view m_root;
    std::vector<CallTree::Level> m_levels;
    std::map<std::string_view, const Frame*> m_lastLines; ///< Of each module's own `forward`.
    std::string_view m_path;
    NodeId m_previous;
    std::size_t m_depth = 0;
    std::int64_t m_serial = 0;
    bool m_isNew = false;
};

/// Dynamo prints the frame that calls a module of torch.nn, and names the results in a Sequential `input_N`.
void markModules(const Graph& graph, CallTree& tree)
{
    Column<CallId, bool> isList(tree.calls.size(), false);
    for (const CallId id : tree.calls.ids()) {
        PythonCall& call = tree.calls[id];
        if (call.module.empty())
            continue;
        const NodeId first = tree.nodes[call.first];
        const NodeId last = tree.nodes[call.last - 1];
        const std::string_view name = afterLast(call.module, '.');
        const Frame* source = graph.source(first);
        const bool isOneLine = graph.stackId(first) == graph.stackId(last);
        call.skipped = isOneLine && (call.last - call.first == 1 || (source && mentions(source->code, name) > 0));
        const CallId owner = tree.steps[call.caller].call;
        if (isNumber(name) && tree.calls[owner].module.empty()) {
            tree.steps[call.caller].blocks = SomeLoop;
        } else if (isNumber(name)) {
            isList[owner] = isList[owner] || !(tree.calls[owner].skipped || graph.name(last).starts_with("input_"));
            tree.calls[owner].skipped = true;
        }
    }
    for (const CallId id : tree.calls.ids()) {
        if (isList[id])
            tree.steps[tree.calls[id].caller].blocks = SomeLoop;
    }
}

void markLoops(const Graph& graph, CallTree& tree)
{
    for (const CallId call : tree.calls.ids()) {
        const std::span<const StepId> steps = tree.stepsOf[call];
        struct Seen {
            std::size_t first;
            std::size_t count;
        };
        std::map<std::pair<StackId, StringId>, Seen> seen;
        std::size_t marked = 0;
        for (std::size_t index = 0; index < steps.size(); ++index) {
            const NodeId node = tree.nodes[tree.steps[steps[index]].first];
            const Frame* source = graph.source(node);
            if (!source || !tree.calleesOf[steps[index]].empty())
                continue;
            Seen& entry = seen.try_emplace({graph.stackId(node), graph.targetId(node)}, Seen{index, 0}).first->second;
            const std::size_t expected =
                ++entry.count > 1 ? mentions(source->code, afterLast(graph.target(node), '.')) : 0;
            if (expected == 0 || entry.count <= expected)
                continue;
            for (marked = std::max(marked, entry.first); marked <= index; ++marked)
                tree.steps[steps[marked]].blocks = SomeLoop;
        }
    }
}

} // namespace

CallTree guessedCalls(const Graph& graph, std::span<const NodeId> nodes, const GroupTree& groups)
{
    CallTree tree;
    Guesser guesser(graph, groups, rootFunction(graph, nodes));
    for (const NodeId node : nodes)
        tree.add(node, guesser.levelsOf(node));
    tree.finish();
    markModules(graph, tree);
    markLoops(graph, tree);
    return tree;
}

} // namespace fxlens::dynamo
