#include "core/workspace/Script.h"

#include "core/base/Text.h"
#include "core/lenses/Analysis.h"
#include "core/lenses/allowlist/AllowlistScript.h"
#include "core/lenses/compat/Gates.h"
#include "core/lenses/compat/VersionGuard.h"
#include "core/lenses/fusion/FusionScript.h"
#include "core/lenses/sharding/PlanScript.h"
#include "core/lenses/sharding/ShardingLens.h"

#include <algorithm>

namespace fxlens {
namespace {

/// The fuser's switches need only `torch` itself, and so go with the guard.
VersionGuard withFusion(VersionGuard guard, const FusionScript& fusion)
{
    std::vector<std::string>& imports = guard.imports;
    for (const std::string& line : fusion.imports) {
        if (std::ranges::count(imports, line) == 0)
            imports.push_back(line);
    }
    std::ranges::sort(imports, {}, [](const std::string& line) {
        return std::tuple(contains(line, "torch"), line.starts_with("from"), line);
    });
    guard.statements += concat(guard.statements.empty() || fusion.statements.empty() ? "" : "\n", fusion.statements);
    return guard;
}

} // namespace

std::string pythonScript(const Settings& settings, const GraphInfo& graph, const ShardingResult* sharding)
{
    const std::string plan = planScript(settings.sharding.plan, sharding);
    const VersionGuard guard = withFusion(versionGuardScript(settings.target), fusionScript(settings.fusion));
    const AllowlistScript edits =
        allowlistScript(Allowlist(*chooseRules(withProducer(settings.target, graph).torch).rules, settings.allowlist));
    if (guard.statements.empty() && edits.statements.empty() && !plan.empty())
        return "# Written by fxlens.\n" + plan;
    if (guard.statements.empty() && edits.statements.empty())
        return "# Written by fxlens. No setting needs Python, so there is nothing to apply.\n";

    // The guard comes before the edits' own imports, since another version of torch may lack those modules.
    std::string script = "# Written by fxlens. Run this before the model is compiled or first called.\n";
    for (const std::string& line : guard.imports)
        script += line + '\n';
    if (!guard.statements.empty())
        script += concat("\n", guard.statements, edits.statements.empty() ? "" : "\n");
    for (const std::string& line : edits.imports) {
        if (std::find(guard.imports.begin(), guard.imports.end(), line) == guard.imports.end())
            script += line + '\n';
    }
    return concat(script, edits.statements.empty() || script.ends_with("\n\n") ? "" : "\n", edits.statements,
                  plan.empty() ? "" : "\n", plan);
}

std::string pythonScript(const Analysis& analysis, const GraphInfo& graph)
{
    return pythonScript(analysis.settings, graph, &analysis.result<ShardingResult>());
}

} // namespace fxlens
