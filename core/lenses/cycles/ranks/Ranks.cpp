#include "core/lenses/cycles/ranks/Ranks.h"

#include "core/base/Text.h"
#include "core/lenses/cycles/ranks/RankText.h"
#include "core/lenses/report/Report.h"

#include <nlohmann/json.hpp>

namespace fxlens::ranks {
namespace {

Json numbersJson(const Schedule& schedule, std::span<const Index> ranks)
{
    Json numbers = Json::array();
    for (const Index rank : ranks)
        numbers.push_back(schedule.ranks[rank].runs.rank);
    return numbers;
}

Json placeJson(const Document& document, Place place)
{
    return {{"graph", place.graph},
            {"node", document.graphs[place.graph].name(place.node)},
            {"source", sourceJson(sourceAt(document, place))}};
}

Json partyJson(const Document& document, const Schedule& schedule, const RankFinding::Party& party)
{
    Json object = {
        {"ranks", numbersJson(schedule, party.ranks)}, {"group", schedule.groups[party.group].name}, {"kind", nullptr}};
    if (party.issue != NoIndex) {
        const Issue& issue = schedule.ranks[party.ranks.front()].issues[party.issue];
        object["kind"] = issue.collective->kind;
        object["index"] = issue.position;
        object["type"] = issue.collective->type.empty() ? Json() : Json(issue.collective->type);
        object.update(placeJson(document, issue.place()));
    }
    return object;
}

Json findingJson(const Document& document, const Schedule& schedule, const RankFinding& finding)
{
    Json object = {{"code", finding.code},
                   {"severity", severityName(finding.severity)},
                   {"message", finding.message},
                   {"nodes", Json::array()}};
    for (const Place place : finding.places)
        object["nodes"].push_back(document.graphs[place.graph].name(place.node));
    if (const Frame* source = finding.places.empty() ? nullptr : sourceAt(document, finding.places.front()))
        object["source"] = sourceJson(source);
    object["file"] = nullptr;
    object["line"] = nullptr;
    std::vector<Index> ranks;
    Json collectives = Json::array();
    for (const RankFinding::Party& party : finding.parties) {
        ranks.insert(ranks.end(), party.ranks.begin(), party.ranks.end());
        collectives.push_back(partyJson(document, schedule, party));
    }
    std::sort(ranks.begin(), ranks.end());
    object["ranks"] = numbersJson(schedule, ranks);
    object["collectives"] = std::move(collectives);
    return object;
}

} // namespace

std::shared_ptr<const RankReport> checkRanks(const Document& document, compute::Engine& engine, std::size_t runsAgo)
{
    const auto report = std::make_shared<RankReport>(RankReport{scheduleOf(document, runsAgo)});
    const Schedule& schedule = report->schedule;
    if (schedule.ranks.empty())
        return nullptr;
    report->classes = findClasses(document, report->schedule);
    report->summary = classesText(document, schedule, report->classes);

    const auto twice = std::find_if(schedule.ranks.begin(), schedule.ranks.end(),
                                    [](const Rank& rank) { return rank.runs.tracedTwice; });
    if (twice != schedule.ranks.end()) {
        report->blockedAt.assign(schedule.ranks.size(), NoIndex);
        report->findings = {{.code = "ranks-unchecked",
                             .message = concat("Rank ", std::to_string(twice->runs.rank),
                                               " has the same compilation in two files, so the ranks are not checked "
                                               "against each other. Open the files of one run of the job.")}};
        return report;
    }
    Verdict verdict = judge(schedule, engine);
    report->findings = findingsOf(document, schedule, verdict);
    report->blockedAt = std::move(verdict.blockedAt);
    return report;
}

void writeJson(const Document& document, const RankReport& report, Json& results)
{
    for (const RankFinding& finding : report.findings)
        results["findings"].push_back(findingJson(document, report.schedule, finding));
    Json classes = Json::array();
    for (const RankClass& each : report.classes) {
        classes.push_back({{"ranks", numbersJson(report.schedule, each.ranks)},
                           {"collective_count", report.schedule.ranks[each.ranks.front()].issues.size()},
                           {"differs_at", each.differsAt ? placeJson(document, *each.differsAt) : Json()}});
    }
    results["rank_summary"] = report.summary;
    results["rank_classes"] = std::move(classes);
}

} // namespace fxlens::ranks
