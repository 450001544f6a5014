#include "app/SettingsFlags.h"

#include "app/ShardingFlags.h"
#include "core/base/Error.h"
#include "core/lenses/compat/Gates.h"
#include "core/lenses/fusion/Switches.h"
#include "core/settings/MergeSet.h"
#include "core/torch/dynamo/Allowlist.h"

#include <algorithm>

namespace fxlens {
namespace {

void setSymbol(MemorySettings& memory, std::string_view text, const Document& document)
{
    const std::size_t equals = text.find('=');
    const std::int64_t value = equals == text.npos ? -1 : toInteger(text.substr(equals + 1)).value_or(-1);
    if (value < 0)
        throw Error(concat("--symbol ", text, ": it must be NAME=VALUE, with a whole number of at least 0"));
    const std::string name(text.substr(0, equals));
    if (!document.graphs.empty() && !usesSymbol(document, name))
        throw Error(concat("--symbol ", text, ": no size uses '", name, "'; `fxlens memory FILE` lists the symbols"));
    memory.symbols[name] = value;
}

void setFuser(FusionSettings& settings, const Options& options)
{
    if (options.fuser)
        settings = fusion::withPreset(settings, fusion::presetNamed(*options.fuser).name);
    for (const std::string_view text : options.fuserSwitches) {
        const std::size_t equals = text.find('=');
        if (equals == text.npos)
            throw Error(concat("--set ", text, ": it must be KEY=VALUE, such as fuse_on_cpu=true"));
        settings = fusion::withSwitch(settings, text.substr(0, equals), text.substr(equals + 1));
    }
    if (options.comparedFuser)
        settings.comparedPreset = fusion::presetNamed(*options.comparedFuser).name;
}

} // namespace

Settings withFlags(Settings settings, const Options& options, const Document& document,
                   std::optional<std::size_t> graph)
{
    for (const std::string& text : options.dependencies) {
        const Dependency dependency = parseDependency(text, document, graph);
        if (std::find(settings.dependencies.begin(), settings.dependencies.end(), dependency) ==
            settings.dependencies.end())
            settings.dependencies.push_back(dependency);
    }
    if (!options.merges.empty())
        settings.merge = parseMerge(options.merges, document, graph);
    MemorySettings& memory = settings.memory;
    for (const std::string& text : options.symbols)
        setSymbol(memory, text, document);
    if (!options.gpu.empty())
        memory = {.symbols = memory.symbols, .gpu = options.gpu, .measure = memory.measure};
    if (options.capacityGib)
        memory.capacity = static_cast<std::int64_t>(*options.capacityGib * 0x1p30);
    memory.measure = options.heat.value_or(memory.measure);
    settings.sharding = withFlags(settings.sharding, options.sharding, document, graph);
    setFuser(settings.fusion, options);

    for (const auto version :
         {&TargetSettings::torch, &TargetSettings::python, &TargetSettings::minTorch, &TargetSettings::maxTorch}) {
        if (!(options.target.*version).empty())
            settings.target.*version = options.target.*version;
    }
    checkTarget(settings.target);
    const GraphInfo info =
        document.graphs.empty() ? GraphInfo() : document.graphs[graph.value_or(document.mainGraph())].info;
    for (const AllowlistEdit& edit : options.allowlistEdits)
        settings.allowlist =
            withAction(settings.allowlist, *chooseRules(withProducer(settings.target, info).torch).rules, edit);
    return settings;
}

} // namespace fxlens
