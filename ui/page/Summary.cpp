#include "ui/page/Summary.h"

#include "core/base/Error.h"
#include "core/base/Text.h"
#include "core/graph/MadeGraph.h"
#include "core/lenses/Analysis.h"
#include "core/lenses/compiles/Story.h"
#include "core/lenses/cycles/ranks/Ranks.h"
#include "core/lenses/step/StepHeadline.h"
#include "core/run/Lineage.h"
#include "core/settings/StaleEdits.h"
#include "ui/panels/LensPanels.h"
#include "ui/panels/overview/OverviewPage.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

namespace fxlens::page {
namespace {

constexpr std::size_t MostRows = 50;

void addCard(const OverviewCard& card, Json& overview)
{
    overview["cards"].push_back({card.title, elided(card.figure, 40), elided(card.note, 100), card.hue});
}

void addSection(const char* title, const Lines& lines, Json& overview)
{
    constexpr std::size_t MostLines = 300;
    Lines kept;
    for (const std::string& line : std::span(lines).first(std::min(lines.size(), MostLines)))
        kept.push_back(printable(elided(line, 1000)));
    if (lines.size() > MostLines)
        kept.push_back(concat("and ", counted(lines.size() - MostLines, "more line")));
    if (!kept.empty())
        overview["sections"].push_back({title, kept});
}

void addStory(const Question& question, const compiles::Story& story, Json& overview)
{
    overview["headline"] = elided(story.headline(), 200);
    overview["remarks"] = elided(story.remarks(), 600);
    for (const OverviewCard& card : storyCards(story))
        addCard(card, overview);
    const auto graphs = graphsOfFrames(question.document, *story.main);
    const auto graphOf = [&](std::span<const compiles::CompiledFrame* const> frames) {
        for (const compiles::CompiledFrame* frame : frames) {
            if (const auto found = graphs.find(frame); found != graphs.end() && !found->second.empty())
                return Json(found->second.front());
        }
        return Json();
    };
    for (const compiles::Cause& cause : std::span(story.causes).first(std::min(story.causes.size(), MostRows))) {
        Lines changes;
        const std::size_t count = cause.kind == compiles::Cause::Kind::Recompile ? cause.frames.size() : 0;
        for (const compiles::CompiledFrame* frame : std::span(cause.frames).first(std::min<std::size_t>(count, 8)))
            changes.push_back(concat(frame->id, "  ", elided(compiles::changeOf(*frame), 160)));
        if (count > changes.size())
            changes.push_back(concat("and ", withCommas(count - changes.size()), " more"));
        overview["causes"].push_back({{"severity", cause.severity()},
                                      {"title", elided(compiles::titleOf(cause), 400)},
                                      {"detail", elided(compiles::detailOf(cause), 400)},
                                      {"cost", compiles::costOf(cause)},
                                      {"code", elided(cause.place.code, 160)},
                                      {"changes", join(changes, "\n")},
                                      {"remedy", elided(trimmed(compiles::remedyOf(cause)), 600)},
                                      {"graph", graphOf(cause.frames)}});
    }
    for (const compiles::Function& each :
         std::span(story.functions).first(std::min(story.functions.size(), MostRows))) {
        overview["functions"].push_back(
            {elided(each.name, 100), compiles::runsEagerly(each.worst) ? compiles::outcomeName(each.worst) : "",
             story.graphCount() ? withCommas(each.graphs) : "–", each.kernels ? withCommas(*each.kernels) : "–",
             each.seconds ? compiles::durationText(*each.seconds) : "–", graphOf(each.frames)});
    }
    for (const auto& [count, noun] : {std::pair{story.causes.size(), "cause"}, {story.functions.size(), "function"}}) {
        if (count > MostRows)
            overview["leftOut"].push_back(
                concat(counted(count - MostRows, noun), ", which fxlens compiles --json lists."));
    }
}

/// Nothing if the files hold no measurement, which is how the command says so.
Lines measuredLines(const Question& question)
{
    Json fields;
    Answer answer{fields};
    try {
        std::ranges::find(allProgramCommands(), "profile", &ProgramCommand::id)->answer(question, answer);
    } catch (const Error&) {
        return {};
    }
    return answer.above;
}

/// What `check` lists at its top level.
std::vector<Remark> programFindings(const Question& question, const ranks::RankReport* job)
{
    std::vector<Remark> remarks;
    for (const ranks::RankFinding& finding : job ? std::span(job->findings) : std::span<const ranks::RankFinding>()) {
        Remark& remark = remarks.emplace_back(
            Remark{finding.severity, finding.message, finding.source ? finding.source->shortPlace() : "",
                   static_cast<std::size_t>(lensThat(&Lens::spansGraphs) - allLenses().data()) + 1});
        if (!finding.places.empty())
            std::tie(remark.graph, remark.node) = std::pair(finding.places[0].graph, finding.places[0].node);
    }
    Json fields;
    Answer answer{.fields = fields, .notices = staleEdits(question.settings, question.document)};
    if (question.document.graphs.empty())
        answer.notices.clear();
    std::ranges::move(settingsNotices(question.settings, question.mainInfo), std::back_inserter(answer.notices));
    for (const ProgramCommand& command : allProgramCommands()) {
        if (command.check)
            command.check(question, answer);
    }
    for (std::size_t index = 0; index < answer.severities.size(); ++index)
        remarks.push_back({answer.severities[index], fields["findings"][index].value("message", "")});
    for (const Notice& notice : question.document.notices) {
        if (notice.runsAgo == question.runsAgo && notice.code != "stale-edit")
            answer.notices.push_back(notice);
    }
    for (const Notice& notice : answer.notices) {
        const Frame place{notice.file, static_cast<std::int64_t>(notice.line)};
        remarks.push_back({notice.severity, notice.message,
                           notice.source || !notice.file.empty() ? notice.source.value_or(place).shortPlace() : ""});
    }
    return remarks;
}

} // namespace

std::vector<Remark> summarise(const Question& question, Json& overview)
{
    constexpr std::size_t MostNodesOfStep = 100'000;
    const Document& document = question.document;
    overview = {{"cards", Json::array()},
                {"causes", Json::array()},
                {"functions", Json::array()},
                {"sections", Json::array()},
                {"leftOut", Json::array()}};
    if (const compiles::Story story(document, question.runsAgo); story.main)
        addStory(question, story, overview);

    const auto job = ranks::checkRanks(document, question.engine, question.runsAgo);
    if (job) {
        Json fields;
        Answer answer{fields};
        lensThat(&Lens::spansGraphs)->spansGraphs(question, answer);
        addSection("Across ranks", answer.below, overview);
    }
    const Lines measured = measuredLines(question);
    addSection("Measured", measured, overview);

    step::Attempt attempt;
    std::optional<Analysis> analysis;
    if (!document.graphs.empty()) {
        const LensInput input =
            question.inputFor(question.graphs.size() == 1 ? question.graphs[0] : document.mainGraph(question.runsAgo));
        if (!measured.empty())
            analysis = analyse(input);
        if (input.graph().nodeCount() > MostNodesOfStep)
            overview["leftOut"].push_back("The training step of so large a graph, which fxlens step predicts.");
        else if (!madeOf(input.graph()))
            attempt = step::attemptStep(input);
    }
    if (attempt.result)
        addSection("Training step", step::linesOf(*attempt.result), overview);
    else if (attempt.isTraining)
        addSection("Training step", {concat("It is not known: ", attempt.problem, ".")}, overview);
    for (const LensUi& row : allLensUis()) {
        if (const auto card = row.card ? row.card({analysis ? &*analysis : nullptr, job.get(), attempt}) : std::nullopt)
            addCard(*card, overview);
    }
    overview["leads"] = !overview["causes"].empty() || !measured.empty() || (job && !job->findings.empty()) ||
                        question.settings.training != TrainingSettings();
    return programFindings(question, job.get());
}

} // namespace fxlens::page
