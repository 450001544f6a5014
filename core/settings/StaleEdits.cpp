#include "core/settings/StaleEdits.h"

#include "core/base/Text.h"
#include "core/settings/AnnotationEdits.h"
#include "core/settings/MergeSet.h"

namespace fxlens {

std::vector<Notice> staleEdits(const Settings& settings, const Document& document)
{
    std::vector<Notice> notices = staleAnnotations(settings.annotations, document);
    const auto report = [&](const std::string& edit) {
        notices.push_back(
            {.code = "stale-edit",
             .message = concat("The ", edit, " no longer matches the graph. It is kept, without effect.")});
    };
    for (const Dependency& dependency : settings.dependencies) {
        const Settings alone{.dependencies = {dependency}};
        bool applies = false;
        for (std::size_t index = 0; index < document.graphs.size() && !applies; ++index)
            applies = !addedDependencies(alone, document.graphs[index], index).empty();
        if (!applies)
            report(concat("dependency of '", dependency.node, "' on '", dependency.needed, "'"));
    }
    if (const std::vector<std::string> names = staleMergeNames(settings, document); !names.empty())
        report(concat("merge of ", elided(concat("'", join(names, "', '"), "'"), 200)));
    const auto reportKeys = [&](const ShardingPlan& plan, std::string_view name) {
        for (const PlacementRule& rule : plan.placements) {
            if (contains(rule.pattern, GoneSuffix))
                report(concat(name, "'s key '", rule.pattern, "'"));
        }
    };
    reportKeys(settings.sharding.plan, "plan");
    if (settings.sharding.pinned)
        reportKeys(*settings.sharding.pinned, "pinned plan");
    for (const auto& [symbol, value] : settings.memory.symbols) {
        if (!usesSymbol(document, symbol))
            report(concat("value ", symbol, "=", std::to_string(value)));
    }
    return notices;
}

} // namespace fxlens
