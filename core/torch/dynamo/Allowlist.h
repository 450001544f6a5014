#pragma once

#include "core/settings/AllowlistSettings.h"
#include "core/torch/dynamo/RuleSet.h"

#include <map>

namespace fxlens {

/// What Dynamo does with one name.
struct Verdict {
    std::string name;                    ///< The preferred name of the callable, which its aliases share.
    std::string_view verdict;            ///< As the rule set spells it.
    std::string rule;                    ///< What decided it.
    bool inferred = false;               ///< The table lacks the name, so a prefix rule judged it.
    std::optional<AllowlistAction> edit; ///< Allow or Disallow, if an edit changed the verdict.
};

/// An edit that is left out, or that changes nothing, and why.
struct EditProblem {
    AllowlistEdit edit;
    std::string reason;
};

/// A rule set with the user's edits applied.
class Allowlist
{
public:
    /// What the edits come to for one callable.
    struct Change {
        std::size_t edit = 0;    ///< The index of the last edit that reached it.
        bool allowed = false;    ///< It takes an `allow_in_graph`,
        bool disallowed = false; ///< and after that a `disallow_in_graph`.
        bool operator==(const Change&) const = default;
    };

    /// Applies the edits in order, as PyTorch would. Each glob costs a pass over the table.
    Allowlist(const RuleSet& rules, AllowlistSettings settings);

    [[nodiscard]] const RuleSet& rules() const { return *m_rules; }
    [[nodiscard]] const AllowlistSettings& settings() const { return m_settings; }

    /// Takes any text. `Tensor.add` is short for `torch.Tensor.add`, and `len` for `builtins.len`.
    [[nodiscard]] Verdict verdict(std::string_view name) const;
    /// Every name of the same object, the preferred one first.
    [[nodiscard]] std::vector<std::string> aliases(std::string_view name) const;
    /// The rule that holds without edits.
    [[nodiscard]] const Rule& ruleOf(std::string_view name) const;

    /// The edits that PyTorch would reject. They have no effect.
    [[nodiscard]] const std::vector<EditProblem>& rejected() const { return m_rejected; }
    /// By preferred name.
    [[nodiscard]] const std::map<std::string, Change, std::less<>>& changes() const { return m_changes; }
    /// The Disable edits that were not rejected, and the Reset edits after the first of them, in order.
    [[nodiscard]] const std::vector<AllowlistEdit>& moduleEdits() const { return m_moduleEdits; }
    /// The edit that disables the module with this path, or null. A Reset spares the modules inside its own too.
    [[nodiscard]] const AllowlistEdit* disabling(std::string_view modulePath) const;

private:
    [[nodiscard]] std::string applyToOne(std::size_t edit, const std::string& name);
    [[nodiscard]] std::string applyToMany(std::size_t edit, const std::string& glob);

    const RuleSet* m_rules;
    AllowlistSettings m_settings;
    std::map<std::string, Change, std::less<>> m_changes;
    std::vector<AllowlistEdit> m_moduleEdits;
    std::vector<EditProblem> m_rejected;
};

/// The settings after one action of the editor or one flag. Edits that it overrides, under any alias, are dropped.
/// An action that PyTorch would reject is kept, so that `Allowlist::rejected` can say why.
[[nodiscard]] AllowlistSettings withAction(AllowlistSettings settings, const RuleSet& rules, AllowlistEdit action);

} // namespace fxlens
