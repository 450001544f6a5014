#include "core/lenses/fusion/Suggestions.h"

#include "core/base/Text.h"
#include "core/graph/Naming.h"
#include "core/lenses/fusion/Forecast.h"
#include "core/lenses/report/Figures.h"
#include "core/run/Compilations.h"

#include <algorithm>
#include <functional>

namespace fxlens::fusion {
namespace {

constexpr double Worthwhile = 0.01;
constexpr std::size_t MostSuggestions = 4;

/// These also change how fast convolutions run, which is not predicted.
bool changesLayouts(std::string_view name)
{
    return name.ends_with("layout_optimization");
}

/// Each switch back at PyTorch's default, which wins a tie, and then some changes that people make.
std::vector<Suggestion> candidates()
{
    std::vector<Suggestion> all;
    for (const inductor::Switch& known : inductor::switches()) {
        if (!changesLayouts(known.name))
            all.push_back({{{std::string(known.name), std::string(known.defaultValue)}}});
    }
    for (const SwitchValues& switches :
         std::initializer_list<SwitchValues>{{{"combo_kernels", "true"}},
                                             {{"aggressive_fusion", "true"}},
                                             {{"aggressive_fusion", "true"}, {"score_fusion_memory_threshold", "0"}},
                                             {{"max_fusion_size", "256"}},
                                             {{"realize_reads_threshold", "1"}},
                                             {{"realize_reads_threshold", "16"}, {"realize_acc_reads_threshold", "32"}},
                                             {{"realize_opcount_threshold", "100"}},
                                             {{"unroll_reductions_threshold", "32"}},
                                             {{"force_pointwise_cat", "true"}},
                                             {{"loop_ordering_after_fusion", "false"}},
                                             {{"triton.cooperative_reductions", "true"}},
                                             {{"triton.mix_order_reduction", "false"}},
                                             {{"split_reductions", "false"}}})
        all.push_back({switches});
    return all;
}

bool helps(const Suggestion& suggestion, const Totals& now)
{
    const Effect& effect = suggestion.effect;
    if (effect.seconds && now.seconds)
        return *effect.seconds < 0 && -*effect.seconds >= Worthwhile * *now.seconds;
    // Only the time tells whether fewer kernels still keep a GPU busy.
    if (std::ranges::any_of(suggestion.switches, [](const auto& each) { return each.second == "false"; }))
        return false;
    const double bytes = effect.bytes.value_or(0);
    const auto launches = static_cast<double>(effect.launches);
    return launches <= 0 && bytes <= 0 &&
           (-launches > Worthwhile * static_cast<double>(now.launches) || -bytes > Worthwhile * now.bytes);
}

std::string verdictOn(const Advice& advice, std::size_t tried, std::size_t graphs, std::size_t runs, const Totals& now)
{
    if (graphs == 0)
        return "There is nothing for Inductor to compile, so no switch was tried.";
    const std::size_t count = advice.suggestions.size();
    return concat(count == 0 ? "No switch helps: none" : withCommas(count), " of ", counted(tried, "change"),
                  count > 1 ? " are" : " is", " predicted to save at least 1% of ",
                  now.seconds ? "the " + formatSeconds(*now.seconds) : "the launches or the traffic", " in ",
                  runs > graphs ? concat(counted(runs, "run"), " of ", counted(graphs, "graph"))
                  : graphs == 1 ? "one run of one graph"
                                : concat("one run each of ", counted(graphs, "graph")),
                  ".", now.seconds ? "" : " The time is not known.");
}

/// Whether a capture recorded how often each of the graphs ran, and some did.
bool hasRunCounts(const Document& document, std::span<const std::size_t> graphs)
{
    std::size_t total = 0;
    for (const std::size_t index : graphs) {
        const auto& runs = document.graphs[index].info.runs;
        if (!runs)
            return false;
        total += runs->positions.size();
    }
    return total > 0;
}

} // namespace

std::string Suggestion::title() const
{
    std::vector<std::string> parts;
    for (const auto& [name, value] : switches)
        parts.push_back(concat(name, "=", value));
    return join(parts, ", ");
}

std::vector<std::size_t> programOf(const Document& document, std::size_t graph)
{
    const GraphInfo& info = document.graphs[graph].info;
    std::vector<std::size_t> graphs;
    auto ranks = compilationsOf(document, info.runsAgo);
    for (const Stages& stages : ranks[info.rank]) {
        for (const auto& levels : stages.graphs) {
            const auto last = std::find_if_not(levels.rbegin(), levels.rend(), std::mem_fn(&Stages::Graphs::empty));
            if (last != levels.rend())
                graphs.insert(graphs.end(), last->begin(), last->end());
        }
    }
    return graphs.empty() ? std::vector{graph} : graphs;
}

Advice suggestSettings(const Document& document, std::span<const std::size_t> graphs, const Settings& settings,
                       const std::stop_token& stop)
{
    const auto engine = compute::makeEngine(compute::EngineChoice::Cpu);
    std::vector<Suggestion> all = candidates();
    std::vector<bool> isTried(all.size(), false);
    Totals now;
    std::size_t judged = 0;
    std::size_t allRuns = 0;
    const bool isProgram = graphs.size() > 1;
    const bool isCounted = isProgram && hasRunCounts(document, graphs);
    for (const std::size_t index : graphs) {
        const GraphInfo& info = document.graphs[index].info;
        std::size_t runs = isCounted && info.runs ? info.runs->positions.size() : 1;
        GraphCache cache(document.graphs[index]);
        if (runs == 0 || !NodeFacts::of(cache).hasKnownOperators)
            continue;
        const Planner planner({document, index, settings, *engine, cache, stop});
        const Forecast forecast(planner);
        if (forecast.own.fuser.empty() || planner.realPlan())
            continue;
        if (isProgram && !isCounted && forecast.pace)
            runs = forecast.pace->runs;
        ++judged;
        allRuns += runs;
        const Plan present = forecast.planAt(settings.fusion);
        const Totals totals = forecast.effectOf(forecast.own, present).appliedTo(forecast.start);
        now = {.launches = now.launches + totals.launches * runs,
               .bytes = now.bytes + present.totals().bytes * static_cast<double>(runs),
               .seconds = sumOf(now.seconds, repeated(totals.seconds, runs))};
        for (std::size_t at = 0; at < all.size(); ++at) {
            FusionSettings changed = settings.fusion;
            for (const auto& [name, value] : all[at].switches)
                changed.switches[name] = value;
            if (forecast.switchesFor(changed).inductor == forecast.switchesFor(settings.fusion).inductor)
                continue;
            isTried[at] = true;
            Effect effect = forecast.effectOf(present, forecast.planAt(changed));
            for (Regrouping& regrouping : effect.regroupings)
                regrouping.place = isProgram ? graphLabel(info) : "";
            all[at].effect.add(effect, runs);
        }
    }

    const auto gain = [](const Suggestion& each) {
        return std::tuple(each.effect.seconds, each.effect.launches, each.effect.bytes);
    };
    std::erase_if(all, [&](const Suggestion& each) { return !helps(each, now); });
    std::ranges::stable_sort(all, {}, gain);
    // Another value or more switches for the same gain add nothing.
    const auto repeats = [&](const Suggestion& a, const Suggestion& b) {
        return gain(a) == gain(b) &&
               std::ranges::all_of(a.switches, [&](const auto& each) { return b.switches.contains(each.first); });
    };
    all.erase(std::unique(all.begin(), all.end(), repeats), all.end());
    Advice advice{std::move(all)};
    advice.verdict =
        verdictOn(advice, static_cast<std::size_t>(std::ranges::count(isTried, true)), judged, allRuns, now);
    advice.suggestions.resize(std::min(advice.suggestions.size(), MostSuggestions));
    return advice;
}

} // namespace fxlens::fusion
