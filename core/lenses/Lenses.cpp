#include "core/lenses/Lenses.h"

#include "core/lenses/allowlist/AllowlistLens.h"
#include "core/lenses/compat/CompatLens.h"
#include "core/lenses/cycles/CyclesLens.h"
#include "core/lenses/devices/DevicesLens.h"
#include "core/lenses/fusion/FusionLens.h"
#include "core/lenses/memory/MemoryLens.h"
#include "core/lenses/sharding/ShardingLens.h"

#include <algorithm>

namespace fxlens {
namespace {

template <auto... Members>
bool sameIn([[maybe_unused]] const Settings& a, [[maybe_unused]] const Settings& b)
{
    return ((a.*Members == b.*Members) && ...);
}

bool sameToMemory(const Settings& a, const Settings& b)
{
    return a.memory == b.memory && a.sharding.plan.mesh.empty() == b.sharding.plan.mesh.empty();
}

} // namespace

std::span<const Lens> allLenses()
{
    static constexpr Lens Lenses[] = {
        {"cycles", "Cycles", "Find every cycle, and the edge to cut", runCyclesLens,
         sameIn<&Settings::dependencies, &Settings::merge>, true, false, true},
        {"devices", "Devices", "Show devices, transfers and host syncs", runDevicesLens, sameIn<>},
        {"memory", "Memory", "Show where memory and FLOPs go, and what fits", runMemoryLens, sameToMemory},
        {"sharding", "Sharding", "Show placements, and try a parallel plan", runShardingLens,
         sameIn<&Settings::sharding, &Settings::memory>},
        {"allowlist", "Allowlist", "Edit what Dynamo traces, and see where the graph breaks", runAllowlistLens,
         sameIn<&Settings::allowlist, &Settings::target>},
        {"fusion", "Fusion", "Predict the kernels that each fuser makes", runFusionLens, sameToFusionLens, false, true},
        {"compat", "Compat", "Check against another version of PyTorch", runCompatLens, sameIn<&Settings::target>},
    };
    return Lenses;
}

const Lens* findLens(std::string_view id)
{
    for (const Lens& lens : allLenses()) {
        if (lens.id == id)
            return &lens;
    }
    return nullptr;
}

const Lens* lensThat(bool Lens::*trait)
{
    return &*std::ranges::find_if(allLenses(), trait);
}

} // namespace fxlens
