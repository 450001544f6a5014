#pragma once

#include "core/base/Id.h"

#include <map>
#include <span>
#include <string>
#include <string_view>

namespace fxlens {

using CallableId = Id<struct CallableTag>;

/// One reason for a verdict, and what else holds for the objects that it decides.
struct Rule {
    std::string_view verdict; ///< `in-graph`, `skipped`, `allowed`, `traced-through` and so on.
    std::string_view reason;  ///< A phrase for people.
    bool callable = true;     ///< False for modules and values.
    bool isClass = false;
    bool canDisallow = false;    ///< `disallow_in_graph` takes it.
    bool canAllow = true;        ///< `allow_in_graph` takes it.
    bool mayLeaveNoNode = false; ///< Dynamo may fold or rewrite a call, so a graph need not show it.
};

/// One name of a Python object: `space.name`.
struct Spelling {
    std::string_view space; ///< `torch.nn.functional`; empty for a top-level module.
    std::string_view name;
    CallableId callable; ///< Equal for the aliases of one object.

    [[nodiscard]] std::string fullName() const;
};

/// How one version of Dynamo classifies the objects of PyTorch, NumPy and the standard library.
/// It never changes, so threads share it freely.
class RuleSet
{
public:
    /// Reads a table of scripts/allowlist_tables.py, and then tables of differences. They must outlive the rule set.
    explicit RuleSet(std::span<const std::string_view> tables);

    /// `2.14`
    [[nodiscard]] std::string_view version() const { return m_version; }
    /// Whether a module of torch.nn is one node, as it is up to torch 2.4. Later versions trace through it.
    [[nodiscard]] bool keepsModulesWhole() const;
    /// The verdicts that `allow_in_graph` and `disallow_in_graph` lead to.
    [[nodiscard]] std::string_view allowedVerdict() const { return m_allowedVerdict; }
    [[nodiscard]] std::string_view disallowedVerdict() const { return m_disallowedVerdict; }

    /// Every name in the table, sorted by namespace and then by name. Operators are there without their overloads.
    [[nodiscard]] std::span<const Spelling> spellings() const { return m_spellings; }
    [[nodiscard]] IdRange<CallableId> callables() const { return m_callables.ids(); }
    /// Invalid if the table lacks the name. O(log n).
    [[nodiscard]] CallableId find(std::string_view name) const;
    /// Whether the table has names in or below this namespace.
    [[nodiscard]] bool isNamespace(std::string_view name) const;

    /// The most public of an object's names.
    [[nodiscard]] const Spelling& preferred(CallableId id) const { return m_spellings[m_callables[id].spelling]; }
    /// All of its names, the preferred one first. Linear in the table.
    [[nodiscard]] std::vector<std::string> aliases(CallableId id) const;
    [[nodiscard]] const Rule& rule(CallableId id) const { return m_rules[m_callables[id].rule]; }
    /// The rule with the longest prefix of a name that the table lacks.
    [[nodiscard]] const Rule& infer(std::string_view name) const;

private:
    struct Callable {
        std::uint32_t spelling = 0;
        std::uint32_t rule = 0;
    };

    struct Entry;

    /// Takes in a table's version, rules and prefixes, and returns its names in order.
    [[nodiscard]] std::vector<Entry> read(std::string_view table);

    std::string_view m_version;
    std::string_view m_allowedVerdict;
    std::string_view m_disallowedVerdict;
    std::vector<Rule> m_rules;
    std::map<std::string_view, std::uint32_t> m_prefixes;
    std::vector<Spelling> m_spellings;
    Column<CallableId, Callable> m_callables;
};

struct RuleChoice {
    const RuleSet* rules = nullptr; ///< Never null.
    std::string note;               ///< Says that the version has no rule set of its own. Empty if it has.
};

/// The rule set for the `target` version of torch, else for the `producer` of the file, else the newest.
/// Either may be empty. Each table is read when it is first chosen.
[[nodiscard]] RuleChoice chooseRules(std::string_view target, std::string_view producer = {});

} // namespace fxlens
