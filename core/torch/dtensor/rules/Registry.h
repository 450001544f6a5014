#pragma once

#include "core/torch/dtensor/rules/Dispatch.h"

#include <unordered_map>
#include <unordered_set>

namespace fxlens::dtensor {

/// How one operator shards. Either it works the placements out itself, or it fills a list of Strategies.
using Rule = void (*)(Dispatch&);

/// A rule as it applies to one target.
struct Match {
    Rule rule = nullptr;
    Operator op;
    std::string name;
    bool inPlace = false;
    bool keepsReplicas = false; ///< DTensor can run it on replicated inputs, whether or not it has a rule here.
};

/// The built-in rules, by operator.
class Registry
{
public:
    /// Stands for every operator that the catalogue calls pointwise and that has no rule of its own.
    static constexpr const char* AnyPointwise = "<pointwise>";

    [[nodiscard]] static const Registry& instance();

    /// `operators` are between spaces. `sum` stands for all overloads, for the function and method of that name, and
    /// for their in-place forms. `view.dtype` is one overload, and wins. The text must be a literal.
    void add(std::string_view operators, Rule rule);

    [[nodiscard]] Match find(Op op, std::string_view target) const;

private:
    Registry();

    std::unordered_map<std::string_view, Rule> m_rules;
    std::unordered_set<std::string_view> m_supported; ///< From resources/rules/dtensor-operators.txt.
};

void addAttentionRules(Registry& registry);
void addConvolutionRules(Registry& registry);
void addCopyRules(Registry& registry);
void addEinsumRule(Registry& registry);
void addIndexRules(Registry& registry);
void addLossRules(Registry& registry);
void addMatrixRules(Registry& registry);
void addNormRules(Registry& registry);
void addPointwiseRules(Registry& registry);
void addReductionRules(Registry& registry);
void addSliceRules(Registry& registry);
void addSubscriptRules(Registry& registry);
void addViewRules(Registry& registry);

/// Whether `name` is one of `names`, which are between spaces.
[[nodiscard]] bool isOneOf(std::string_view name, std::string_view names);

} // namespace fxlens::dtensor
