#include "core/lenses/search/PlanText.h"

#include "core/base/Text.h"
#include "core/settings/Gpus.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

namespace fxlens::search {
namespace {

std::string shareText(std::size_t count, std::size_t total)
{
    return count == 0 ? "none" : count == total ? "all" : concat(std::to_string(count), " of ", std::to_string(total));
}

std::string checkpointText(const Plan& plan)
{
    const auto whole = static_cast<std::size_t>(plan.choice.whole);
    const auto selective = static_cast<std::size_t>(plan.choice.selective);
    if (selective == 0)
        return shareText(whole, plan.mesh->regions.size());
    return whole == 0 ? shareText(selective, plan.mesh->regions.size()) + " selective"
                      : concat(std::to_string(whole), " + ", std::to_string(selective), " selective");
}

std::string batchText(const compute::StepChoice& choice)
{
    return withCommas(choice.batch) + (choice.passes > 1 ? concat(" × ", withCommas(choice.passes), " passes") : "");
}

/// The least that would have to be found for a gain that is worth having.
std::string whyNotFaster(const Result& result)
{
    const double best = result.plans.front().samplesPerSecond();
    const auto faster =
        std::ranges::find_if(result.tooLarge, [&](const Plan& plan) { return plan.samplesPerSecond() >= 1.01 * best; });
    if (faster == result.tooLarge.end())
        return {};
    return concat("Why not faster: ", std::to_string(std::lround(100 * (faster->samplesPerSecond() / best - 1))),
                  "% more takes ", formatBytes(faster->cost.peakBytes), " (", planTitle(*faster), ").");
}

} // namespace

std::vector<Plan> shortlist(const Result& result, std::size_t count)
{
    if (result.plans.empty())
        return {result.tooLarge.begin(), result.tooLarge.begin() + (result.tooLarge.empty() ? 0 : 1)};
    if (result.plans.size() <= count)
        return result.plans;
    // The fastest under each of some evenly spaced peaks.
    const std::int64_t most = result.plans.front().cost.peakBytes;
    const std::int64_t range = most - result.plans.back().cost.peakBytes;
    const auto gaps = std::max<std::int64_t>(1, static_cast<std::int64_t>(count) - 1);
    std::vector<Plan> plans;
    for (std::int64_t row = 0; std::cmp_less(row, count); ++row) {
        const Plan& plan = *std::ranges::partition_point(
            result.plans, [&](const Plan& each) { return each.cost.peakBytes > most - range * row / gaps; });
        if (plans.empty() || plans.back().cost != plan.cost)
            plans.push_back(plan);
    }
    return plans;
}

Cells columnTitles(const Result& result)
{
    return {"Mesh", "Batch", "Checkpoint", "Gathered", "Peak", result.tokensPerSample ? "Tokens/s" : "Samples/s"};
}

Cells cellsOf(const Plan& plan, const Result& result)
{
    return {plan.mesh->title(),
            batchText(plan.choice),
            checkpointText(plan),
            plan.mesh->units.empty() ? "" : shareText(plan.choice.gathered, plan.mesh->units.size()),
            (result.missing.empty() ? "" : "≥ ") + formatBytes(plan.cost.peakBytes),
            rateText(throughputOf(plan, result))};
}

double throughputOf(const Plan& plan, const Result& result)
{
    return plan.samplesPerSecond() * static_cast<double>(result.tokensPerSample.value_or(1));
}

std::string unitOf(const Result& result)
{
    return result.tokensPerSample ? "tokens/s" : "samples/s";
}

std::string rateText(double rate)
{
    if (rate >= 99.95)
        return withCommas(std::llround(rate));
    std::array<char, 32> text{};
    return {text.data(),
            std::to_chars(text.data(), text.data() + text.size(), rate, std::chars_format::general, 3).ptr};
}

std::string planTitle(const Plan& plan)
{
    const bool checkpoints = plan.choice.whole + plan.choice.selective > 0;
    return concat(plan.mesh->title(), ", batch ", batchText(plan.choice),
                  checkpoints ? ", checkpoint " + checkpointText(plan) : ", no checkpoints",
                  plan.choice.gathered > 0
                      ? concat(", ", shareText(plan.choice.gathered, plan.mesh->units.size()), " kept gathered")
                      : "");
}

std::string figuresText(const Plan& plan, const Result& result)
{
    return concat(rateText(throughputOf(plan, result)), " ", unitOf(result), " in ", formatBytes(plan.cost.peakBytes));
}

std::string effortText(const Result& result)
{
    return concat("Tried ", counted(result.searched, "plan"), " on the ", result.engine == "cuda" ? "GPU" : "CPU",
                  result.engineNote.empty() ? "" : concat(" (", result.engineNote, ")"), ".");
}

std::string progressText(const Result& result)
{
    const std::string done =
        concat(std::to_string(result.meshesDone), " of ", std::to_string(result.meshCount), " meshes; ");
    if (result.plans.empty())
        return done +
               (result.meshesDone < result.meshCount ? "nothing fits so far" : "nothing fits, so trying more GPUs");
    const Plan& best = result.plans.front();
    return concat(done, "best so far ", rateText(throughputOf(best, result)), " ", unitOf(result), " (",
                  planTitle(best), ")");
}

std::string headline(const Result& result, const Settings& settings)
{
    const std::string hardware = concat(withCommas(result.gpus), " × ", chosenGpu(settings.memory)->name);
    const std::string room = concat("the ", formatBytes(result.limit), " that the headroom leaves");
    if (result.plans.empty()) {
        return concat("No plan fits ", hardware,
                      result.tooLarge.empty()
                          ? "."
                          : concat(": the nearest takes ", result.missing.empty() ? "" : "at least ",
                                   formatBytes(result.tooLarge.front().cost.peakBytes), " of ", room, "."));
    }
    const Plan& best = result.plans.front();
    const std::string rate = concat(rateText(throughputOf(best, result)), " ", unitOf(result), " for each GPU");
    if (!result.missing.empty())
        return concat("The step is incomplete, so no plan is known to fit ", hardware, ". These may, at up to ", rate,
                      ".");
    return concat("The fastest plan that fits ", hardware, " is predicted to reach ", rate, ", in ",
                  formatBytes(best.cost.peakBytes), " of ", room, ".");
}

std::vector<std::string> remarks(const Result& result)
{
    std::vector<std::string> sentences = result.missing;
    if (result.fewestGpus)
        sentences.push_back(concat("It takes ", result.missing.empty() ? "" : "at least ",
                                   counted(*result.fewestGpus, "GPU"), " for a plan to fit."));
    else if (result.mostGpusTried > result.gpus)
        sentences.push_back(concat("Nothing fits on ", counted(result.mostGpusTried, "GPU"), " either."));
    if (std::string why = result.plans.empty() ? "" : whyNotFaster(result); !why.empty())
        sentences.push_back(std::move(why));

    if (!result.plans.empty() || !result.tooLarge.empty())
        sentences.insert(sentences.end(), result.first().mesh->assumed.begin(), result.first().mesh->assumed.end());

    constexpr std::size_t MostReasons = 3;
    std::vector<std::pair<std::string, std::vector<std::string>>> reasons;
    for (const auto& [order, each] : result.leftOut) {
        auto found = std::ranges::find(reasons, each.second, &decltype(reasons)::value_type::first);
        (found == reasons.end() ? reasons.emplace_back(each.second, 0) : *found).second.push_back(each.first);
    }
    std::size_t told = 0;
    for (const auto& [reason, meshes] : std::span(reasons).first(std::min(reasons.size(), MostReasons))) {
        const std::string more = meshes.size() > 1 ? concat(" and ", std::to_string(meshes.size() - 1), " more") : "";
        sentences.push_back(
            concat("Left out ", meshes.front(), more, ": ", elided(reason, 300), reason.ends_with('.') ? "" : "."));
        told += meshes.size();
    }
    if (told < result.leftOut.size())
        sentences.push_back(
            concat("Meshes left out for other reasons: ", std::to_string(result.leftOut.size() - told), "."));
    return sentences;
}

} // namespace fxlens::search
