#include "core/lenses/step/StepResult.h"

#include "core/base/Text.h"
#include "core/lenses/LensRow.h"
#include "core/lenses/report/Figures.h"
#include "core/lenses/report/OrNull.h"
#include "core/lenses/step/StepHeadline.h"
#include "core/settings/Gpus.h"
#include "core/settings/Training.h"
#include "core/torch/dtensor/plan/Plan.h"

#include <cmath>
#include <cstdio>

namespace fxlens::step {
namespace {

std::string setUpText(const Result& result)
{
    const auto& [batch, passes, whole, selective, gathered] = result.outcome.choice;
    const Settings& settings = result.settings;
    std::vector<std::string> parts{result.run.isRead ? "the file's own backward pass"
                                                     : "eager, with a derived backward pass"};
    if (settings.training.precision != Precision::AsFile)
        parts.emplace_back(titleOf(settings.training.precision));
    if (!settings.sharding.plan.mesh.empty())
        parts.push_back(sharding::meshText(settings.sharding.plan.mesh));
    const auto add = [&](std::int32_t count, std::string_view noun, std::string_view what) {
        if (count > 0)
            parts.push_back(concat(counted(static_cast<std::uint64_t>(count), noun), what));
    };
    add(whole, "module", " checkpointed");
    add(selective, "module", " checkpointed selectively");
    add(gathered, "block", " kept gathered");
    if (passes > 1)
        parts.push_back(concat(withCommas(static_cast<std::uint64_t>(passes)), " passes"));
    return join(parts, "; ");
}

std::string timeText(const Outcome& outcome)
{
    if (!outcome.seconds)
        return "not known without a GPU that has a rate for each dtype: --gpu ID";
    std::string text = concat(formatSeconds(*outcome.seconds), " a step, ",
                              numberText(outcome.tokensPerSecond.value_or(*outcome.samplesPerSecond)),
                              outcome.tokensPerSecond ? " tokens" : " samples", " a second on each GPU");
    if (outcome.utilisation)
        text += concat(", MFU ", formatPercent(*outcome.utilisation));
    if (!outcome.collectives.empty())
        text += concat(", ", formatSeconds(*outcome.exposedSeconds), " of communication exposed");
    return text;
}

void answerStep(const Question& question, Answer& answer)
{
    const std::size_t graph =
        question.graphs.size() == 1 ? question.graphs[0] : question.document.mainGraph(question.runsAgo);
    const auto result = resultOf(question.inputFor(graph));
    if (question.wantsJson)
        answer.fields["step"] = jsonOf(*result);
    else
        answer.above = linesOf(*result);
    answer.listsNotices = true;
}

} // namespace

std::shared_ptr<const Result> resultOf(const LensInput& input)
{
    using Latest = std::shared_ptr<std::shared_ptr<const Result>>;
    std::shared_ptr<const Result>& latest =
        *input.cache.get<Latest>([] { return std::make_shared<Latest::element_type>(); });
    if (!latest ||
        !sameIn<&Settings::training, &Settings::memory, &Settings::sharding>(latest->settings, input.settings)) {
        Result result{lowerStep({input.document, input.graphIndex, input.settings, input.cache, input.stop})};
        result.outcome = evaluate(result.run, result.run.choice);
        result.fit = fitOf(result.run, result.outcome.cost.peakBytes, input.settings);
        result.settings = input.settings;
        latest = std::make_shared<const Result>(std::move(result));
    }
    return latest;
}

std::string peakText(const Result& result)
{
    return concat(result.isComplete() ? "" : "at least ", formatBytes(result.outcome.cost.peakBytes));
}

std::string fitText(const Result& result)
{
    const std::optional<Gpu> gpu = chosenGpu(result.settings.memory);
    if (!gpu || !gpu->capacity)
        return {};
    constexpr std::array<std::string_view, 4> Words{"is not known to fit in ", "fits in ", "is tight in ",
                                                    "does not fit in "};
    return concat(Words[static_cast<std::size_t>(result.fit)], formatBytes(*gpu->capacity));
}

std::string subjectText(const Result& result)
{
    return concat(result.run.optimizer == Optimizer::None ? "no optimizer" : titleOf(result.run.optimizer),
                  " at batch ", withCommas(static_cast<std::uint64_t>(result.outcome.choice.batch)),
                  result.run.ranks > 1 ? " on each rank" : "");
}

std::string verdictOf(const Result& result)
{
    const std::string fit = fitText(result);
    const double headroom = result.settings.training.headroom.value_or(TrainingSettings::DefaultHeadroom);
    return concat(
        "A training step with ", subjectText(result), " takes ", peakText(result), fit.empty() ? "" : ", and ", fit,
        result.fit == Fit::Tight ? concat(": the allocator may reserve ", formatPercent(headroom, 100), " more") : "",
        ".");
}

std::string numberText(double number)
{
    if (number >= 99.95)
        return withCommas(static_cast<std::uint64_t>(std::llround(number)));
    std::array<char, 32> text{};
    std::snprintf(text.data(), text.size(), "%.3g", number);
    return text.data();
}

Lines linesOf(const Result& result)
{
    const Outcome& outcome = result.outcome;
    std::vector<std::string> kinds;
    for (std::size_t kind = 0; kind < KindNames.size(); ++kind) {
        if (outcome.byKind[kind] != 0)
            kinds.push_back(concat(KindNames[kind], " ", formatBytes(outcome.byKind[kind])));
    }
    std::vector<std::string> traffic;
    for (const auto& [kind, sent] : outcome.collectives)
        traffic.push_back(concat(withCommas(static_cast<std::uint64_t>(sent.count)), " × ", kind, " of ",
                                 formatBytes(sent.bytes), " in all"));
    const std::string_view phase = PhaseNames[static_cast<std::size_t>(outcome.peakPhase)];

    Lines lines{verdictOf(result),
                concat("  Predicted  ", setUpText(result)),
                concat("  Peak       in the ", phase,
                       outcome.peakPhase == Phase::Update ? "" : concat(" pass, at ", outcome.peakPlace)),
                concat("             ", join(kinds, ", ")),
                concat("  Work       ", formatFlops(outcome.flops),
                       outcome.flops > outcome.modelFlops
                           ? concat(", ", formatPercent(1 - outcome.modelFlops / outcome.flops), " of it recomputation")
                           : ""),
                concat("  Traffic    ", traffic.empty() ? "none" : join(traffic, "; ")),
                concat("  Time       ", timeText(outcome))};
    for (const std::string& sentence : result.run.missing)
        lines.push_back("  Incomplete " + sentence);
    for (const std::string& sentence : result.run.assumed)
        lines.push_back("  Assumed    " + sentence);
    return lines;
}

Json jsonOf(const Result& result)
{
    const Outcome& outcome = result.outcome;
    Json kinds = Json::object();
    for (std::size_t kind = 0; kind < KindNames.size(); ++kind)
        kinds[KindNames[kind]] = outcome.byKind[kind];
    Json phases = Json::object();
    for (std::size_t phase = 0; phase < PhaseNames.size(); ++phase)
        phases[PhaseNames[phase]] = outcome.phasePeaks[phase];
    Json collectives = Json::object();
    for (const auto& [kind, sent] : outcome.collectives)
        collectives[kind] = {{"count", sent.count}, {"bytes", sent.bytes}};
    constexpr std::array<const char*, 4> Verdicts{nullptr, "fits", "tight", "does-not-fit"};
    const bool isKnown = result.fit != Fit::Unknown;
    return {{"peak_bytes", outcome.cost.peakBytes},
            {"by_kind", kinds},
            {"peak_phase", PhaseNames[static_cast<std::size_t>(outcome.peakPhase)]},
            {"phase_peaks", phases},
            {"persistent_bytes", outcome.persistentBytes},
            {"flops", outcome.flops},
            {"kernel_count", outcome.kernelCount},
            {"collectives", collectives},
            {"complete", result.isComplete()},
            {"missing", result.run.missing},
            {"assumed", result.run.assumed},
            {"backward", result.run.isRead ? "read" : "derived"},
            {"batch", outcome.choice.batch},
            {"optimizer", OptimizerNames[static_cast<std::size_t>(result.run.optimizer)]},
            {"fits", isKnown ? Json(result.fit == Fit::Fits) : Json()},
            {"verdict", isKnown ? Json(Verdicts[static_cast<std::size_t>(result.fit)]) : Json()},
            {"seconds", orNull(outcome.seconds)},
            {"exposed_seconds", orNull(outcome.exposedSeconds)},
            {"samples_per_second", orNull(outcome.samplesPerSecond)},
            {"tokens_per_second", orNull(outcome.tokensPerSecond)},
            {"mfu", orNull(outcome.utilisation)}};
}

ProgramCommand stepCommand()
{
    return {.id = "step",
            .purpose = "Predict the memory, traffic and time of a training step",
            .answer = answerStep,
            .check = checkFit};
}

} // namespace fxlens::step
