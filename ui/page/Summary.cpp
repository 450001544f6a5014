#include "ui/page/Summary.h"

#include "core/base/Text.h"
#include "core/graph/MadeGraph.h"
#include "core/lenses/Analysis.h"
#include "core/lenses/compiles/Story.h"
#include "core/lenses/cycles/ranks/RankText.h"
#include "core/lenses/cycles/ranks/Ranks.h"
#include "core/lenses/cycles/ranks/Stacks.h"
#include "core/lenses/profile/ProfileText.h"
#include "core/lenses/step/StepHeadline.h"
#include "core/run/Compilations.h"
#include "core/run/Lineage.h"
#include "core/settings/StaleEdits.h"
#include "ui/panels/Details.h"
#include "ui/panels/LensPanels.h"
#include "ui/panels/overview/OverviewPage.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>
#include <nlohmann/json.hpp>
#include <numeric>

namespace fxlens::page {
namespace {

constexpr std::size_t MostRows = 50;

template <typename Item>
std::span<const Item> topOf(const std::vector<Item>& items, std::size_t most)
{
    return std::span(items).first(std::min(items.size(), most));
}

std::string capitalised(std::string text)
{
    if (!text.empty())
        text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
    return text;
}

void addCard(const OverviewCard& card, Json& overview)
{
    overview["cards"].push_back({card.title, elided(card.figure, 40), elided(card.note, 100), card.hue});
}

/// The first answer that is found heads the page.
void offerHeadline(std::string_view headline, std::string_view remarks, Json& overview)
{
    if (overview.contains("headline"))
        return;
    overview["headline"] = elided(headline.substr(0, headline.size() - (headline.ends_with('.') ? 1 : 0)), 200);
    overview["remarks"] = elided(remarks, 700);
}

/// It leaves out a sentence that heads the page.
Json& addSection(const std::string& title, const Lines& sentences, Json& overview)
{
    Json section = {{"title", title}, {"sentences", Json::array()}, {"tables", Json::array()}};
    for (const std::string& sentence : topOf(sentences, MostRows)) {
        if (sentence != overview.value("headline", "") + '.')
            section["sentences"].push_back(elided(sentence, 1000));
    }
    return overview["sections"].emplace_back(std::move(section));
}

/// The first row has the headings.
void addTable(const std::string& title, std::vector<Lines> rows, bool hasFigures, Json& section)
{
    for (Lines& row : rows) {
        for (std::string& cell : row)
            cell = elided(cell, 200);
    }
    if (rows.size() > 1)
        section["tables"].push_back({{"title", title}, {"rows", rows}, {"hasFigures", hasFigures}});
}

void addStory(const Question& question, const compiles::Story& story, Json& overview)
{
    offerHeadline(story.headline(), story.remarks(), overview);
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
    for (const compiles::Cause& cause : topOf(story.causes, MostRows)) {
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
    for (const compiles::Function& each : topOf(story.functions, MostRows)) {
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

void addJob(const Document& document, const ranks::RankReport& job, Json& overview)
{
    constexpr std::size_t MostFrames = 12;
    constexpr std::size_t LongestClause = 90;
    const bool leads = !overview.contains("headline");
    const std::size_t colon = job.answer.find(": ");
    if (colon < LongestClause)
        offerHeadline(job.answer.substr(0, colon), capitalised(job.answer.substr(colon + 2)), overview);
    else
        offerHeadline(concat("Across ranks: ", job.outcome.empty() ? "unknown" : job.outcome), job.answer, overview);
    Json& section = addSection("Across ranks", {capitalised(job.summary) + '.'}, overview);
    if (!leads)
        section["sentences"].push_back(elided(job.answer, 1000));
    if (job.graph)
        section["link"] = {*job.graph, "Show who waits for whom"};
    if (job.faults.empty())
        return;

    std::vector<Lines> rows{{"Collective", "Source"}};
    for (const ranks::Place place : job.findings.front().places) {
        const Frame* source = place.graph == job.graph ? nullptr : ranks::sourceAt(document, place);
        if (source && rows.size() <= MostFrames) {
            const Graph& graph = document.graphs[place.graph];
            rows.push_back({concat(graphTitle(graph.info), ", ", graph.name(place.node)), sourceText(*source)});
        }
    }
    addTable("", rows, false, section);
    const auto pair =
        job.schedule.isObserved() ? ranks::compareStacks(document, job.schedule, job.faults.front()) : std::nullopt;
    if (!pair)
        return;
    rows.assign(1 + std::min(pair->size() - pair->first, MostFrames), {});
    for (const ranks::StackPair::Side& side : pair->sides) {
        rows[0].push_back(concat(ranks::ranksText(job.schedule, {&side.rank, 1}), ", ", side.title));
        for (std::size_t row = 1, at = pair->first; row < rows.size(); ++row, ++at)
            rows[row].push_back(at < side.frames.size() ? frameText(side.frames[at]) : "");
    }
    addTable("Where their stacks part", rows, false, section);
}

void addMeasurement(const std::string& title, const Lines& sentences, const std::vector<profile::Table>& tables,
                    Json& overview)
{
    constexpr std::size_t TopRows = 10;
    if (sentences.empty() && tables.empty())
        return;
    if (!sentences.empty())
        offerHeadline(sentences.front(), "", overview);
    Json& section = addSection(title, sentences, overview);
    for (const profile::Table& table : tables) {
        std::vector<Lines> rows{table.columns};
        for (const profile::Table::Row& row : topOf(table.rows, TopRows))
            rows.push_back(row.cells);
        addTable(table.title, std::move(rows), true, section);
    }
}

/// Traces and snapshots, and then the slowest of the graphs whose times add up.
void addMeasured(const Question& question, std::size_t main, const Analysis& analysis, Json& overview)
{
    using profile::ProfileResult;
    constexpr std::size_t MostMeasuredGraphs = 4;
    const Document& document = question.document;
    const auto& own = analysis.result<ProfileResult>();
    if (const profile::Straggler straggler = profile::stragglerOf(document); !straggler.sentence.empty())
        addMeasurement("All ranks", {straggler.sentence}, {straggler.table}, overview);
    const auto addFiles = [&](const auto& files, const auto* chosen) {
        for (std::size_t at = 0; at < files.size(); ++at) {
            if (at < MostRows || files[at] == chosen)
                addMeasurement(
                    "Measured in " + std::string(afterLast(files[at]->file, '/')), profile::sentencesOf(*files[at]),
                    files[at] == chosen ? profile::tablesOf(*files[at]) : std::vector<profile::Table>(), overview);
        }
        if (files.size() > MostRows)
            overview["leftOut"].push_back(
                concat("The measurements after the first ", withCommas(MostRows), ", which fxlens profile lists."));
    };
    addFiles(profile::tracesOf(document), own.trace);
    addFiles(document.attached<snapshot::Snapshot>(), own.snapshot);

    std::vector<std::pair<double, std::size_t>> graphs;
    if (own.measured && question.graphs.size() > 1) {
        for (const auto& [graph, times] : own.measured->graphs) {
            if (times.counts)
                graphs.emplace_back(std::transform_reduce(times.sites.begin(), times.sites.end(), 0.0, std::plus(),
                                                          std::mem_fn(&profiler::Site::time)),
                                    graph);
        }
    }
    if (graphs.empty())
        graphs.emplace_back(0, main);
    std::ranges::sort(graphs, std::greater());
    for (const auto& [time, index] : topOf(graphs, MostMeasuredGraphs)) {
        const Report report = profile::runProfileLens(question.inputFor(index));
        const auto& result = static_cast<const ProfileResult&>(*report.result);
        const Graph& graph = document.graphs[index];
        const bool goesBack = graph.info.stage == "post-grad" && directionOf(graph) == Stages::Backward;
        addMeasurement(concat("On the graph ", graphTitle(graph.info), goesBack ? " · backward" : ""),
                       index == graphs.front().second ? profile::sentencesOf(result) : Lines(),
                       profile::tablesOf(result, graph), overview);
    }
    if (graphs.size() > MostMeasuredGraphs)
        overview["leftOut"].push_back(concat("The measured tables of ",
                                             counted(graphs.size() - MostMeasuredGraphs, "graph"),
                                             ", which fxlens profile --graph prints."));
}

void addStep(const step::Result& result, Json& overview)
{
    constexpr std::size_t LabelWidth = 13;
    constexpr std::array Hues{Hue::Purple, Hue::Green, Hue::Grey, Hue::Blue, Hue::Sky};
    const Lines lines = step::linesOf(result);
    offerHeadline(lines.front(), "", overview);
    Json& section = addSection("Training step", {lines.front()}, overview);
    for (std::size_t kind = 0; kind < step::KindNames.size(); ++kind) {
        if (const auto bytes = static_cast<double>(result.outcome.byKind[kind]); bytes > 0)
            section["parts"].push_back({concat(step::KindNames[kind], " ", formatBytes(bytes)), Hues[kind], bytes});
    }
    for (const std::string_view line : topOf(lines, MostRows).subspan(1)) {
        if (const std::string_view label = trimmed(line.substr(0, LabelWidth)); !label.empty()) // else it is the parts
            section["facts"].push_back({label, elided(line.substr(LabelWidth), 1000)});
    }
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
    if (job)
        addJob(document, *job, overview);

    step::Attempt attempt;
    std::optional<Analysis> analysis;
    if (!document.graphs.empty()) {
        const std::size_t main =
            question.graphs.size() == 1 ? question.graphs[0] : document.mainGraph(question.runsAgo);
        const LensInput input = question.inputFor(main);
        if (!profile::tracesOf(document).empty() || !document.attached<snapshot::Snapshot>().empty())
            addMeasured(question, main, analysis.emplace(analyse(input)), overview);
        if (input.graph().nodeCount() > MostNodesOfStep)
            overview["leftOut"].push_back("The training step of so large a graph, which fxlens step predicts.");
        else if (!madeOf(input.graph()))
            attempt = step::attemptStep(input);
    }
    if (attempt.result)
        addStep(*attempt.result, overview);
    else if (attempt.isTraining)
        addSection("Training step", {concat("It is not known: ", attempt.problem, ".")}, overview);
    for (const LensUi& row : allLensUis()) {
        if (const auto card = row.card ? row.card({analysis ? &*analysis : nullptr, job.get(), attempt}) : std::nullopt)
            addCard(*card, overview);
    }
    overview["leads"] = !overview["causes"].empty() || analysis || (job && !job->findings.empty()) ||
                        question.settings.training != TrainingSettings() ||
                        (attempt.result && attempt.result->fit != step::Fit::Unknown);
    return programFindings(question, job.get());
}

} // namespace fxlens::page
