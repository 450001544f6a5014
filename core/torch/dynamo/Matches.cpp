#include "core/torch/dynamo/Matches.h"

#include "core/graph/Nested.h"
#include "core/torch/dynamo/PythonNames.h"

#include <set>

namespace fxlens::dynamo {
namespace {

class Matcher
{
public:
    Matcher(const Graph& graph, const CallTargets& targets, const CallTree& tree, const Allowlist& allowlist)
        : m_graph(graph)
        , m_targets(targets)
        , m_tree(tree)
        , m_allowlist(allowlist)
        , m_outcomes(allowlist.settings().edits.size())
    {
        m_result.nodes.resize(tree.nodes.size());
        m_result.calls.resize(tree.calls.size());
    }

    void matchNodes(const Column<TargetId, Verdict>& verdicts)
    {
        Column<TargetId, bool> breaks;
        Column<TargetId, bool> ignored;
        for (const TargetId id : m_targets.targets.ids()) {
            const CallTarget& target = m_targets.targets[id];
            breaks.add(breaksGraph(target, verdicts[id]));
            const auto& changes = m_allowlist.changes();
            const auto change = changes.find(verdicts[id].edit ? verdicts[id].name : target.overload);
            ignored.add(change != changes.end() && change->second.disallowed && !breaks[id]);
            if (breaks[id] && change != changes.end())
                m_outcomes[change->second.edit].hasEffect = true;
            if (ignored[id]) {
                m_outcomes[change->second.edit].whyNot =
                    target.overload.empty()
                        ? "Dynamo does not look methods up, so calls of them stay in the graph"
                        : concat("Dynamo does not look overloads up; disallow ", target.name, " instead");
            }
        }
        for (std::size_t position = 0; position < m_tree.nodes.size(); ++position) {
            const NodeId node = m_tree.nodes[position];
            const TargetId id = m_targets.targetOf[node];
            if (breaks[id])
                m_result.nodes[position] = {Treatment::Disallowed, verdicts[id].name};
            else if (m_graph.op(node) == Op::CallModule && disables(m_graph.module(node)))
                m_result.nodes[position] = {Treatment::Disabled, m_graph.module(node)};
            if (ignored[id] || (breaks[id] && !m_targets.targets[id].overload.empty()))
                checkSpelling(node, m_targets.targets[id]);
        }
    }

    void matchCalls()
    {
        std::multimap<std::string_view, const ChangeEntry*> byLastName;
        for (const ChangeEntry& entry : m_allowlist.changes()) {
            if (entry.second.allowed)
                byLastName.emplace(afterLast(entry.first, '.'), &entry);
        }
        for (const CallId id : m_tree.calls.ids()) {
            const PythonCall& call = m_tree.calls[id];
            if (disables(call.module)) {
                m_result.calls[id] = {Treatment::Disabled, call.module};
                continue;
            }
            // The function that torch.compile is given is traced whatever the edits say.
            if (id == CallTree::Root || m_tree.steps[call.caller].call == CallTree::Root)
                continue;
            for (auto [entry, end] = byLastName.equal_range(afterLast(call.function, '.')); entry != end; ++entry) {
                const auto& [name, change] = *entry->second;
                if (!isCallOf(call, name))
                    continue;
                if (isMethodName(name)) {
                    m_outcomes[change.edit].whyNot = "Dynamo does not look methods up, so it traces through them";
                    doubt(concat("allowing ", name, " has an effect only if it is a static method"));
                    continue;
                }
                if (!change.disallowed && (call.takesObjects || call.irregular))
                    doubt(concat(name, " is called with objects or in a way that a node cannot stand for"));
                m_result.calls[id] = {change.disallowed ? Treatment::Disallowed : Treatment::Allowed, name};
                m_outcomes[change.edit].hasEffect = true;
            }
        }
    }

    /// Disabling replaces `forward`, which is not quite the call of the module.
    void checkDisabledModules()
    {
        std::set<std::string_view> functions;
        for (const CallId id : m_tree.calls.ids()) {
            if (m_result.calls[id].treatment == Treatment::Disabled)
                functions.insert(m_tree.calls[id].function);
        }
        for (const CallId id : m_tree.calls.ids()) {
            const PythonCall& call = m_tree.calls[id];
            if (id == CallTree::Root || !m_targets.isCapture)
                continue;
            const CallId caller = m_tree.steps[call.caller].call;
            if (caller != CallTree::Root && call.module.empty() && functions.contains(call.function))
                doubt(concat(call.function, " is also called directly, perhaps on a disabled module"));
            // PyTorch's own frames lie between the call of a module and its hooks.
            for (CallId outer = caller; call.irregular && call.skipped && m_tree.calls[outer].skipped;
                 outer = m_tree.steps[m_tree.calls[outer].caller].call) {
                if (m_result.calls[outer].treatment == Treatment::Disabled)
                    doubt(concat("the hooks of ", m_tree.calls[outer].module, " are not disabled with it"));
            }
        }
    }

    /// A break inside the function of a higher-order operator is a break at the operator.
    void matchNestedGraphs(const Document& document, std::size_t graphIndex)
    {
        std::map<std::optional<std::size_t>, std::string_view> causes;
        for (const std::size_t child : childrenOf(document, graphIndex)) {
            for (std::size_t index = child, end = endOfNested(document, child); index < end; ++index) {
                if (const std::string_view cause = causeIn(document.graphs[index]); !cause.empty())
                    causes.emplace(child, cause);
            }
        }
        const NestedGraphs nested(document, graphIndex);
        for (std::size_t position = 0; position < m_tree.nodes.size() && !causes.empty(); ++position) {
            for (const NodeId input : m_graph.inputs(m_tree.nodes[position])) {
                const auto cause = causes.find(nested.namedBy(m_tree.nodes[position], Argument::ofNode(input)));
                if (cause != causes.end())
                    m_result.nodes[position] = {Treatment::Disallowed, cause->second};
            }
        }
        if (!causes.empty())
            doubt("an edit breaks the function of a higher-order operator, which then runs eagerly or raises");
    }

    [[nodiscard]] Matches finish()
    {
        for (const auto& [name, change] : m_allowlist.changes()) {
            Outcome& outcome = m_outcomes[change.edit];
            const bool isUnseen =
                change.allowed ? !outcome.hasEffect && outcome.whyNot.empty() : m_allowlist.ruleOf(name).mayLeaveNoNode;
            if (isUnseen && !std::exchange(outcome.isDoubted, true))
                doubt(concat("a call of ", name, " need not leave a node, so the graph cannot show all of them"));
            outcome.isLive = true;
        }
        for (std::size_t index = 0; index < m_outcomes.size(); ++index) {
            const AllowlistEdit& edit = m_allowlist.settings().edits[index];
            const Outcome& outcome = m_outcomes[index];
            if (outcome.isLive && !outcome.hasEffect)
                m_result.idle.push_back(
                    {edit, outcome.whyNot.empty() ? "nothing in this graph calls it" : outcome.whyNot});
        }
        for (const AllowlistEdit& edit : m_allowlist.moduleEdits()) {
            if (edit.action == AllowlistAction::Disable && !m_usedModuleEdits.contains(&edit))
                m_result.idle.push_back({edit, whyNoModule(edit.pattern)});
        }
        m_result.doubts.assign(m_doubts.begin(), m_doubts.end());
        return std::move(m_result);
    }

private:
    using ChangeEntry = std::pair<const std::string, Allowlist::Change>;

    /// Of one edit.
    struct Outcome {
        bool isLive = false; ///< Later edits have left something of it.
        bool hasEffect = false;
        bool isDoubted = false;
        std::string whyNot;
    };

    void doubt(std::string text) { m_doubts.insert(std::move(text)); }

    bool disables(std::string_view module)
    {
        const AllowlistEdit* edit = m_allowlist.disabling(module);
        if (edit)
            m_usedModuleEdits.insert(edit);
        return edit != nullptr;
    }

    /// A method or an overload that the code reaches by a name of its own is looked up after all.
    void checkSpelling(NodeId node, const CallTarget& target)
    {
        const Frame* source = m_graph.source(node);
        const std::string_view code = source ? source->code : std::string_view();
        const std::string member = concat(".", afterLast(target.name, '.'));
        const bool isUsual = target.overload.empty()
                                 ? contains(code, member) && !contains(code, "Tensor" + member)
                                 : contains(code, concat(member, ".", afterLast(target.overload, '.')));
        if (!isUsual)
            doubt(concat("the effect of disallowing ", target.name, " depends on how the code spells the call"));
    }

    bool isCallOf(const PythonCall& call, std::string_view name)
    {
        if (!m_targets.isCapture) {
            std::string_view file = afterLast(call.file, '/');
            file = file.substr(0, file.find('.'));
            const std::string_view package = packageOf(name);
            return !file.empty() && (package == "__main__" || contains(call.file, concat("/", package, "/")) ||
                                     contains(concat(".", name), concat(".", file, ".")));
        }
        if (call.function == name)
            return true;
        const std::string_view package = packageOf(call.function);
        const bool isExported = package == packageOf(name) ? ownerOf(call.function) != package : package == "__main__";
        if (!isExported || isMethodName(call.function) || isMethodName(name) || !isDottedName(call.function))
            return false;
        doubt(concat(name, " is taken to be ", call.function));
        return true;
    }

    /// The name of something in a nested graph that an edit makes a break of, or nothing.
    std::string_view causeIn(const Graph& nested)
    {
        const CallTargets targets(nested);
        for (const CallTarget& target : targets.targets) {
            const Verdict verdict = m_allowlist.verdict(target.name);
            if (verdict.edit && breaksGraph(target, verdict)) {
                const auto change = m_allowlist.changes().find(verdict.name);
                m_outcomes[change->second.edit].hasEffect = true;
                return change->first;
            }
        }
        for (const NodeId node : targets.nodes) {
            for (const CallFrame& call : nested.calls(node)) {
                if (disables(call.module))
                    return call.module;
            }
        }
        return {};
    }

    std::string whyNoModule(const std::string& pattern)
    {
        const std::string items = pattern + '.';
        for (const PythonCall& call : m_tree.calls) {
            std::string_view rest = call.module;
            if (consume(rest, items) && !rest.empty() && isDigit(rest.front()))
                return concat("it is a list of modules, which is never called; disable ", items, "* instead");
        }
        doubt(concat("a call of the module ", pattern, " would break the graph even if it made no node"));
        return "no node of this graph comes from such a module";
    }

    const Graph& m_graph;
    const CallTargets& m_targets;
    const CallTree& m_tree;
    const Allowlist& m_allowlist;
    std::vector<Outcome> m_outcomes;
    std::set<const AllowlistEdit*> m_usedModuleEdits;
    std::set<std::string> m_doubts;
    Matches m_result;
};

} // namespace

bool breaksGraph(const CallTarget& target, const Verdict& verdict)
{
    return target.op == Op::CallFunction &&
           (verdict.edit == AllowlistAction::Disallow || verdict.verdict == "disallowed");
}

Matches findMatches(const Document& document, std::size_t graphIndex, const CallTargets& targets,
                    const Column<TargetId, Verdict>& verdicts, const CallTree& tree, const Allowlist& allowlist)
{
    Matcher matcher(document.graphs[graphIndex], targets, tree, allowlist);
    matcher.matchNodes(verdicts);
    matcher.matchCalls();
    matcher.checkDisabledModules();
    matcher.matchNestedGraphs(document, graphIndex);
    return matcher.finish();
}

} // namespace fxlens::dynamo
