#include "app/ShardingFlags.h"

#include "core/base/Error.h"
#include "core/lenses/sharding/PlanFile.h"
#include "core/torch/dtensor/plan/Plan.h"
#include "core/torch/dtensor/plan/Presets.h"

#include <algorithm>
#include <cstdio>

namespace fxlens {
namespace {

using namespace sharding;

/// Names the flag in the Error that `apply` throws.
template <typename Apply>
auto forFlag(std::string_view flag, std::string_view text, const Apply& apply)
{
    try {
        return apply();
    } catch (const Error& error) {
        throw Error(concat(flag, " ", text, ": ", error.what()));
    }
}

ShardingPlan applyPreset(const ShardingPlan& plan, std::string_view text, GraphCache& cache)
{
    const std::string_view id = text.substr(0, text.find(':'));
    const auto* names = std::ranges::find(PresetNames, id, &PresetName::id);
    if (names == PresetNames.end())
        throw Error("it must be dp, fsdp, tp or sp");
    if (plan.mesh.empty())
        throw Error(concat("it needs a mesh, such as --mesh ", names->dimension, "=4"));
    std::optional<std::size_t> dimension = usualDimension(plan.mesh, names->preset);
    if (id != text) {
        const auto named = std::ranges::find(plan.mesh, text.substr(id.size() + 1), &MeshDimension::name);
        if (named == plan.mesh.end())
            throw Error("the mesh has no such dimension: it is " + meshText(plan.mesh));
        dimension = named - plan.mesh.begin();
    }
    if (!dimension)
        throw Error(concat("no mesh dimension is called ", names->dimension, "; name one, as in ", id, ":NAME"));
    PresetResult result = withPreset(plan, names->preset, *dimension, cache);
    if (!result.note.empty())
        std::fprintf(stderr, "fxlens: note: %s\n", result.note.c_str());
    return std::move(result.plan);
}

} // namespace

ShardingSettings withFlags(ShardingSettings settings, const ShardingFlags& flags, const Document& document,
                           std::optional<std::size_t> graph)
{
    const Graph* subject = document.graphs.empty() ? nullptr : &document.graphs[graph.value_or(document.mainGraph())];
    std::vector<MeshDimension> mesh = subject ? subject->info.mesh : std::vector<MeshDimension>();
    if (!flags.mesh.empty())
        mesh = forFlag("--mesh", flags.mesh, [&] { return parseMesh(flags.mesh); });
    ShardingPlan& plan = settings.plan;
    if (!flags.plan.empty())
        plan = readPlan(flags.plan, mesh);
    if (!flags.mesh.empty() || (plan.mesh.empty() && !flags.presets.empty()))
        plan = withMesh(plan, mesh);
    if (!flags.presets.empty()) {
        if (!subject)
            throw Error("--preset goes by the names of a graph's parameters, so it needs a FILE");
        GraphCache cache(*subject);
        for (const std::string& list : flags.presets) {
            for (const std::string_view text : split(list, ','))
                plan = forFlag("--preset", text, [&] { return applyPreset(plan, text, cache); });
        }
    }
    if (!flags.compare.empty())
        settings.pinned = readPlan(flags.compare, plan.mesh);
    return settings;
}

} // namespace fxlens
