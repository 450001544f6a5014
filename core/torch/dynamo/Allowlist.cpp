#include "core/torch/dynamo/Allowlist.h"

#include "core/torch/dynamo/PythonNames.h"

namespace fxlens {
namespace {

using namespace dynamo;
using Action = AllowlistAction;

/// Spells out the short forms that graphs and people use.
std::string longForm(const RuleSet& rules, std::string_view name)
{
    static constexpr std::pair<std::string_view, std::string_view> Forms[] = {
        {"Tensor.", "torch.Tensor."},   {"F.", "torch.nn.functional."}, {"aten.", "torch.ops.aten."},
        {"prims.", "torch.ops.prims."}, {"_operator.", "operator."},    {"np.", "numpy."}};
    name = trimmed(name);
    for (const auto& [shortForm, prefix] : Forms) {
        if (consume(name, shortForm))
            return concat(prefix, name);
    }
    const bool isBuiltin = !contains(name, ".") && rules.find(concat("builtins.", name)).valid();
    return concat(isBuiltin ? "builtins." : "", name);
}

std::string preferredName(const RuleSet& rules, std::string_view name)
{
    std::string full = longForm(rules, name);
    const CallableId id = rules.find(full);
    return id.valid() ? rules.preferred(id).fullName() : full;
}

/// The glob that a pattern amounts to, or nothing if it names one object.
std::optional<std::string> globOf(const RuleSet& rules, std::string_view pattern)
{
    const std::string full = longForm(rules, pattern);
    if (isGlob(full))
        return full;
    const CallableId id = rules.find(full);
    const bool isFunction = id.valid() && rules.rule(id).callable && !rules.rule(id).isClass;
    return rules.isNamespace(full) && !isFunction ? std::optional(full + ".*") : std::nullopt;
}

/// Whether a script can spell the name as code.
bool isSpellable(std::string_view name)
{
    constexpr std::string_view Keywords =
        " False None True and as assert async await break class continue def del elif else except finally for from "
        "global if import in is lambda nonlocal not or pass raise return try while with yield ";
    const std::vector<std::string_view> parts = split(name, '.');
    return isDottedName(name) && std::none_of(parts.begin(), parts.end(), [&](std::string_view part) {
               return contains(Keywords, concat(" ", part, " "));
           });
}

bool reachesModule(const AllowlistEdit& edit, std::string_view path)
{
    return globMatches(edit.pattern, path) || (edit.action == Action::Reset && globMatches(edit.pattern + ".*", path));
}

/// Whether `later` leaves nothing of the effect of `earlier`.
bool overrides(const Allowlist& list, const AllowlistEdit& later, const AllowlistEdit& earlier)
{
    if (earlier.action == Action::Disable)
        return later.action == Action::Reset ? reachesModule(later, earlier.pattern) : later == earlier;
    if (later.action == Action::Disable)
        return earlier.action == Action::Reset && earlier.pattern == later.pattern;

    const std::optional<std::string> laterGlob = globOf(list.rules(), later.pattern);
    const std::optional<std::string> earlierGlob = globOf(list.rules(), earlier.pattern);
    // What the rule set does not allow can be disallowed only after it has been allowed.
    if (earlier.action == Action::Allow && later.action == Action::Disallow &&
        (earlierGlob || !list.ruleOf(earlier.pattern).canDisallow))
        return false;
    if (!laterGlob)
        return !earlierGlob && list.verdict(later.pattern).name == list.verdict(earlier.pattern).name;
    // Only a Reset reaches names outside the table.
    if (!earlierGlob && later.action != Action::Reset && list.verdict(earlier.pattern).inferred)
        return false;
    const std::vector<std::string> names = earlierGlob ? std::vector{*earlierGlob} : list.aliases(earlier.pattern);
    return std::any_of(names.begin(), names.end(), [&](const auto& name) { return globMatches(*laterGlob, name); });
}

} // namespace

Allowlist::Allowlist(const RuleSet& rules, AllowlistSettings settings)
    : m_rules(&rules)
    , m_settings(std::move(settings))
{
    for (std::size_t index = 0; index < m_settings.edits.size(); ++index) {
        const AllowlistEdit& edit = m_settings.edits[index];
        std::string problem;
        if (edit.pattern.empty()) {
            problem = "it names nothing";
        } else if (edit.action == Action::Disable) {
            m_moduleEdits.push_back(edit);
        } else {
            const std::optional<std::string> glob = globOf(rules, edit.pattern);
            problem = glob ? applyToMany(index, *glob) : applyToOne(index, preferredName(rules, edit.pattern));
            if (edit.action == Action::Reset && !m_moduleEdits.empty())
                m_moduleEdits.push_back(edit);
        }
        if (!problem.empty() && edit.action != Action::Reset)
            m_rejected.push_back({edit, std::move(problem)});
    }
}

/// Returns why the edit is rejected, or nothing.
std::string Allowlist::applyToOne(std::size_t edit, const std::string& name)
{
    const Action action = m_settings.edits[edit].action;
    const Rule& rule = ruleOf(name);
    if (action == Action::Reset || (action == Action::Allow && rule.canDisallow)) {
        m_changes.erase(name);
        return {};
    }
    if (!rule.callable)
        return "it is not callable";
    if (!isSpellable(name))
        return "it is not a dotted Python name";
    if (!contains(name, "."))
        return concat("it needs the name of its module, as in models.", name);
    if (action == Action::Allow && !rule.canAllow)
        return "allow_in_graph keeps a weak reference, which this object does not support";
    if (action == Action::Disallow && !rule.canDisallow && !m_changes.contains(name)) {
        return concat("disallow_in_graph takes only callables that are ", m_rules->allowedVerdict(),
                      ", and the verdict for this one is ", rule.verdict, " (", rule.reason, ")");
    }
    m_changes[name] = {edit, !rule.canDisallow, action == Action::Disallow};
    return {};
}

/// Passes over what cannot take the edit, and rejects it only if nothing can.
std::string Allowlist::applyToMany(std::size_t edit, const std::string& glob)
{
    const Action action = m_settings.edits[edit].action;
    if (action == Action::Reset)
        std::erase_if(m_changes, [&](const auto& change) { return globMatches(glob, change.first); });

    std::size_t matched = 0;
    std::size_t taken = 0;
    std::string name;
    for (const Spelling& spelling : m_rules->spellings()) {
        const Spelling& preferred = m_rules->preferred(spelling.callable);
        const Rule& rule = m_rules->rule(spelling.callable);
        name.assign(spelling.space).append(".").append(spelling.name);
        // What a module imports from another package is no part of it.
        if (!rule.callable || !globMatches(glob, name) || packageOf(spelling.space) != packageOf(preferred.space))
            continue;
        ++matched;
        name = preferred.fullName();
        const bool isWanted =
            rule.canDisallow || m_changes.contains(name) || (action == Action::Allow && !rule.isClass);
        taken += isWanted && applyToOne(edit, name).empty() ? 1 : 0;
    }
    if (matched == 0)
        return concat("it matches no callable in the tables of torch ", m_rules->version());
    if (taken > 0)
        return {};
    return concat("it matches ", counted(matched, "name"), ", and none is ",
                  action == Action::Allow ? "a function that can be allowed" : m_rules->allowedVerdict());
}

const Rule& Allowlist::ruleOf(std::string_view name) const
{
    const std::string full = longForm(*m_rules, name);
    const CallableId id = m_rules->find(packetOf(full).empty() ? full : packetOf(full));
    return id.valid() ? m_rules->rule(id) : m_rules->infer(full);
}

Verdict Allowlist::verdict(std::string_view name) const
{
    const Rule& rule = ruleOf(name);
    Verdict result{preferredName(*m_rules, name), rule.verdict, std::string(rule.reason)};
    const std::string_view packet = packetOf(result.name);
    result.inferred = !m_rules->find(packet.empty() ? result.name : packet).valid();

    auto change = m_changes.find(packet);
    if (change == m_changes.end())
        change = m_changes.find(result.name);
    if (change != m_changes.end()) {
        const bool disallowed = change->second.disallowed;
        result.edit = disallowed ? Action::Disallow : Action::Allow;
        result.verdict = disallowed ? m_rules->disallowedVerdict() : m_rules->allowedVerdict();
        result.rule =
            concat("the edit '", actionName(*result.edit), " ", m_settings.edits[change->second.edit].pattern, "'");
    }
    return result;
}

std::vector<std::string> Allowlist::aliases(std::string_view name) const
{
    const std::string full = longForm(*m_rules, name);
    const CallableId id = m_rules->find(full);
    return id.valid() ? m_rules->aliases(id) : std::vector{full};
}

const AllowlistEdit* Allowlist::disabling(std::string_view modulePath) const
{
    const auto last = std::find_if(m_moduleEdits.rbegin(), m_moduleEdits.rend(),
                                   [&](const AllowlistEdit& edit) { return reachesModule(edit, modulePath); });
    return modulePath.empty() || last == m_moduleEdits.rend() || last->action == Action::Reset ? nullptr : &*last;
}

AllowlistSettings withAction(AllowlistSettings settings, const RuleSet& rules, AllowlistEdit action)
{
    action.pattern = std::string(trimmed(action.pattern));
    const Allowlist unedited(rules, {});
    std::erase_if(settings.edits, [&](const AllowlistEdit& earlier) { return overrides(unedited, action, earlier); });

    const Allowlist before(rules, settings);
    settings.edits.push_back(action);
    const Allowlist after(rules, settings);
    const bool isIdle = after.changes() == before.changes() && after.rejected().size() == before.rejected().size();
    const bool sparesModules = action.action == Action::Reset && before.disabling(action.pattern) != nullptr;
    if (isIdle && action.action != Action::Disable && !sparesModules)
        settings.edits.pop_back();
    return settings;
}

} // namespace fxlens
