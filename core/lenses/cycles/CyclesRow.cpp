#include "core/base/Text.h"
#include "core/lenses/LensRow.h"
#include "core/lenses/cycles/CyclesLens.h"
#include "core/lenses/cycles/ranks/RankText.h"
#include "core/lenses/cycles/ranks/Ranks.h"

#include <algorithm>

namespace fxlens {
namespace {

/// Says how the ranks of a job fit together, with the source line of each collective. For one rank it says nothing.
void checkAcrossRanks(const Question& question, Answer& answer)
{
    constexpr std::size_t MostFindings = 20;
    constexpr std::size_t MostPlaces = 4;
    const Document& document = question.document;
    const auto report = ranks::checkRanks(document, question.engine, question.runsAgo);
    if (!report)
        return;
    ranks::writeJson(document, *report, answer.fields);
    for (const ranks::RankFinding& finding : report->findings)
        answer.severities.push_back(finding.severity);
    Lines& lines = answer.below;
    lines.push_back("Across ranks: " + report->summary);
    const std::span findings(report->findings);
    for (const ranks::RankFinding& finding : findings.first(std::min(findings.size(), MostFindings))) {
        std::vector<std::string> details;
        for (const ranks::Place place : std::span(finding.places).first(std::min(finding.places.size(), MostPlaces))) {
            const Graph& graph = document.graphs[place.graph];
            const Frame* source = ranks::sourceAt(document, place);
            details.push_back(concat("[", std::to_string(place.graph), "] ", graphTitle(graph.info), ", ",
                                     elided(graph.name(place.node), 60), source ? ": " + sourceText(*source) : ""));
        }
        if (finding.assumptionAt < finding.message.size())
            details.push_back(finding.message.substr(finding.assumptionAt));
        addFindingLines(lines, finding.severity, finding.message.substr(0, finding.assumptionAt - 1), details);
    }
    if (findings.size() > MostFindings)
        lines.push_back(
            concat("  and ", counted(findings.size() - MostFindings, "more finding"), "; --json lists them all"));
}

} // namespace

Lens cyclesRow()
{
    return {.id = "cycles",
            .title = "Cycles",
            .purpose = "Find every cycle, and the edge to cut",
            .run = runCyclesLens,
            .sameTo = sameIn<&Settings::dependencies, &Settings::merge>,
            .shapesLayout = true,
            .spansGraphs = checkAcrossRanks};
}

} // namespace fxlens
