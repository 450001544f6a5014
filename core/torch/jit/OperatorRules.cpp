#include "core/torch/jit/OperatorRules.h"

#include "core/base/Text.h"

#include <nlohmann/json.hpp>
#include <set>

namespace fxlens::fusion {
namespace {

constexpr std::string_view Generated =
#include "resources/rules/fuser-operators.json.inc"
    ;
constexpr std::string_view Written =
#include "resources/rules/fusion.json.inc"
    ;

/// In the order of Mark, Taker and Parameter::Kind.
constexpr std::array<std::string_view, 15> MarkNames{"commutes",         "takes_constant_as_number",
                                                     "floats_only",      "integers_only",
                                                     "reads_list",       "gives_integer",
                                                     "gives_real",       "gives_number",
                                                     "launches_nothing", "side_effect",
                                                     "hides_operators",  "fusion_group",
                                                     "fusion_guard",     "random",
                                                     "keeps_device"};
constexpr std::array<std::string_view, 4> TakerNames{"te_cpu", "te_cuda", "old", "nvfuser"};
constexpr std::array<std::string_view, 4> KindNames{"tensor", "tensor?", "tensors", "other"};

template <typename Names>
unsigned indexIn(const Names& names, std::string_view name)
{
    return static_cast<unsigned>(std::ranges::find(names, name) - names.begin());
}

Overload parseOverload(std::string_view parameters, std::string_view takers)
{
    Overload overload;
    for (std::string_view text : split(parameters, ' ')) {
        const bool required = !text.ends_with('=');
        text.remove_suffix(required ? 0 : 1);
        overload.parameters.push_back({std::string(text.substr(0, text.find(':'))),
                                       static_cast<Parameter::Kind>(indexIn(KindNames, afterLast(text, ':'))),
                                       required});
    }
    for (const std::string_view taker : split(takers, ' '))
        overload.takers |= static_cast<std::uint8_t>(1U << indexIn(TakerNames, taker));
    return overload;
}

struct Tables {
    std::map<std::string, std::vector<Overload>, std::less<>> overloads;
    std::map<std::string, std::uint32_t, std::less<>> marks;
    std::map<std::string, std::string, std::less<>> scriptedAs;
    std::set<std::string, std::less<>> ignoredKeywords;

    Tables()
    {
        const auto generated = nlohmann::json::parse(Generated);
        const auto written = nlohmann::json::parse(Written);
        for (const auto& row : generated.at("overloads")) {
            const auto spelling = row.at(0).get<std::string>();
            overloads[spelling.substr(0, spelling.find('.'))].push_back(
                parseOverload(row.at(1).get<std::string>(), row.at(2).get<std::string>()));
        }
        for (std::size_t mark = 0; mark < MarkNames.size(); ++mark) {
            const std::string key(MarkNames[mark]);
            for (const auto& name : (generated.contains(key) ? generated : written.at("marks")).at(key))
                marks[name.get<std::string>()] |= 1U << mark;
        }
        written.at("scripted_as").get_to(scriptedAs);
        written.at("ignored_keywords").get_to(ignoredKeywords);
    }

    [[nodiscard]] std::string nameOf(std::string_view target, const Operator& op) const
    {
        if (consume(target, "aten::"))
            return std::string(target);
        if (!op.has(Trait::OwnedByTorch))
            return {};
        consume(target, "_");
        for (const std::string_view key : {target, std::string_view(op.name)}) {
            if (const auto found = scriptedAs.find(key); found != scriptedAs.end())
                return found->second;
        }
        return op.name;
    }
};

const Tables& tables()
{
    static const Tables instance;
    return instance;
}

} // namespace

OperatorRule ruleFor(std::string_view target, const Operator& op)
{
    OperatorRule rule{tables().nameOf(target, op)};
    if (const auto found = tables().overloads.find(rule.name); found != tables().overloads.end())
        rule.overloads = found->second;
    for (const std::string_view key : {target, std::string_view(rule.name)}) {
        if (const auto found = tables().marks.find(key); found != tables().marks.end())
            rule.marks |= found->second;
    }
    return rule;
}

bool isIgnoredKeyword(std::string_view keyword)
{
    return tables().ignoredKeywords.contains(keyword);
}

} // namespace fxlens::fusion
