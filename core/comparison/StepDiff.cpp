#include "core/comparison/StepDiff.h"

#include "core/base/Text.h"
#include "core/lenses/report/Figures.h"
#include "core/lenses/step/StepGlobs.h"
#include "core/lenses/step/StepHeadline.h"
#include "core/settings/Gpus.h"
#include "core/settings/Training.h"
#include "core/torch/dtensor/plan/Degrees.h"
#include "core/torch/dtensor/plan/Plan.h"

#include <algorithm>
#include <cmath>

namespace fxlens {
namespace {

std::string planTitle(const ShardingPlan& plan)
{
    const sharding::Degrees degrees = sharding::degreesOf(plan);
    std::vector<std::string> parts;
    for (const auto& [name, size] : {std::pair{"dp ", degrees.replicas},
                                     {"fsdp ", degrees.shards},
                                     {degrees.sequence ? "sp " : "tp ", degrees.tensor}}) {
        if (size > 1)
            parts.push_back(name + std::to_string(size));
    }
    return parts.empty() ? "one GPU" : join(parts, " × ");
}

std::vector<std::pair<std::string_view, std::string>> setUpOf(const step::Result& result)
{
    const Settings& settings = result.settings;
    const TrainingSettings& training = settings.training;
    const auto listed = [](const std::vector<std::string>& globs) {
        return globs.empty() ? "nothing" : step::globsText(globs);
    };
    const std::optional<Gpu> gpu = chosenGpu(settings.memory);
    std::vector<std::string> symbols;
    for (const auto& [name, value] : settings.memory.symbols)
        symbols.push_back(concat(name, "=", std::to_string(value)));
    return {
        {"backward", result.run.isRead ? "the file's" : "derived"},
        {"optimizer", std::string(titleOf(result.run.optimizer))},
        {"precision",
         training.precision == Precision::AsFile ? "the file's" : std::string(titleOf(training.precision))},
        {"batch", std::to_string(result.outcome.choice.batch)},
        {"passes", std::to_string(result.outcome.choice.passes)},
        {"checkpoint", listed(training.checkpointed)},
        {"selective", listed(training.selective)},
        {"frozen", listed(training.frozen)},
        {"kept gathered", listed(training.keptGathered)},
        {"plan", planTitle(settings.sharding.plan)},
        {"host", counted(static_cast<std::uint64_t>(settings.sharding.plan.devicesPerHost), "GPU")},
        {"GPU", gpu ? gpu->name : "none"},
        {"headroom", std::to_string(std::lround(training.headroom.value_or(TrainingSettings::DefaultHeadroom))) + "%"},
        {"symbols", listed(symbols)}};
}

double sentBytesOf(const step::Outcome& outcome)
{
    double bytes = 0;
    for (const auto& [kind, traffic] : outcome.collectives)
        bytes += static_cast<double>(traffic.bytes);
    return bytes;
}

} // namespace

bool isAboutTraining(const LensInput& input)
{
    return input.settings.training != TrainingSettings() || !input.settings.sharding.plan.mesh.empty() ||
           step::isTraining(input.document, input.graphIndex);
}

std::optional<StepDiff> diffSteps(const LensInput& first, const LensInput& second, bool graphsDiffer)
{
    const std::array results{step::attemptStep(first).result, step::attemptStep(second).result};
    if (!results[0] || !results[1])
        return std::nullopt;
    const step::Result& a = *results[0];
    const step::Result& b = *results[1];
    StepDiff diff{.fits = {step::fitText(a), step::fitText(b)}};
    if (graphsDiffer)
        diff.changes.push_back({"the graph"});
    const auto before = setUpOf(a);
    const auto after = setUpOf(b);
    for (std::size_t index = 0; index < before.size(); ++index) {
        if (before[index] != after[index])
            diff.changes.push_back({before[index].first, before[index].second, after[index].second});
    }
    const ShardingPlan& plan = a.settings.sharding.plan;
    if (const ShardingPlan& other = b.settings.sharding.plan;
        planTitle(plan) == planTitle(other) && plan.placements != other.placements)
        diff.changes.push_back({"the plan's patterns"});

    const auto add = [&](std::string_view key, std::string_view label, std::string (*format)(double),
                         const auto& figureOf) {
        diff.totals.push_back(
            {key, label, {figureOf(a.outcome), a.isComplete()}, {figureOf(b.outcome), b.isComplete()}, format});
    };
    add("peak_bytes", "Step peak", formatBytes,
        [](const step::Outcome& each) { return static_cast<double>(each.cost.peakBytes); });
    add("collective_bytes", "Step traffic", formatBytes, sentBytesOf);
    add("seconds", "Step time", formatSeconds, [](const step::Outcome& each) { return each.seconds; });
    add("samples_per_second", "Samples/s a GPU", step::numberText,
        [](const step::Outcome& each) { return each.samplesPerSecond; });
    return diff;
}

bool StepDiff::empty() const
{
    return changes.empty() &&
           std::ranges::all_of(totals, [](const TotalRow& row) { return row.a.value == row.b.value; });
}

Lines StepDiff::lines() const
{
    if (empty())
        return {};
    std::vector<std::string> parts;
    for (const auto& [what, a, b] : changes)
        parts.push_back(a == b ? std::string(what) : concat(what, " ", elided(a, 60), " → ", elided(b, 60)));
    Lines lines{concat("Training step, predicted", parts.empty() ? "" : ". Changed: ", join(parts, "; "))};
    for (const TotalRow& row : totals) {
        if (row.a.value || row.b.value)
            lines.push_back("  " + row.line());
        else if (row.key == "seconds")
            lines.emplace_back("  Step time: not known without --gpu");
    }
    if (!fits[0].empty() && !fits[1].empty())
        lines.push_back(fits[0] == fits[1] ? "  Each " + fits[0] : concat("  A ", fits[0], "; B ", fits[1]));
    return lines;
}

} // namespace fxlens
