#include "app/AcrossRanks.h"

#include "app/Results.h"
#include "core/base/Text.h"
#include "core/lenses/cycles/ranks/RankText.h"
#include "core/lenses/cycles/ranks/Ranks.h"

#include <cstdio>
#include <nlohmann/json.hpp>

namespace fxlens {

AcrossRanks::AcrossRanks(const Input& input, bool wanted, Json& results)
    : m_input(input)
    , m_report(wanted ? ranks::checkRanks(*input.document, *input.engine, input.runsAgo) : nullptr)
{
    if (m_report)
        ranks::writeJson(*input.document, *m_report, results);
}

void AcrossRanks::print() const
{
    constexpr std::size_t MostFindings = 20;
    constexpr std::size_t MostPlaces = 4;
    if (!m_report)
        return;
    printLine("Across ranks: " + m_report->summary);
    const std::span findings(m_report->findings);
    for (const ranks::RankFinding& finding : findings.first(std::min(findings.size(), MostFindings))) {
        std::vector<std::string> details;
        for (const ranks::Place place : std::span(finding.places).first(std::min(finding.places.size(), MostPlaces))) {
            const Graph& graph = m_input.document->graphs[place.graph];
            const Frame* source = ranks::sourceAt(*m_input.document, place);
            details.push_back(concat("[", std::to_string(place.graph), "] ", graphTitle(graph.info), ", ",
                                     elided(graph.name(place.node), 60), source ? ": " + sourceText(*source) : ""));
        }
        if (finding.assumptionAt < finding.message.size())
            details.push_back(finding.message.substr(finding.assumptionAt));
        printFinding(finding.severity, finding.message.substr(0, finding.assumptionAt - 1), details);
    }
    if (findings.size() > MostFindings)
        printLine(concat("  and ", counted(findings.size() - MostFindings, "more finding"), "; --json lists them all"));
}

void AcrossRanks::count(std::map<Severity, std::size_t>& counts) const
{
    for (std::size_t index = 0; m_report && index < m_report->findings.size(); ++index)
        ++counts[m_report->findings[index].severity];
}

void AcrossRanks::printGraphsEarly(Json& results)
{
    if (!m_report)
        return;
    for (const Json& graph : results["graphs"]) {
        std::fputs(std::exchange(m_printing, true) ? "," : R"({"graphs":[)", stdout);
        std::fputs(jsonText(graph).c_str(), stdout);
    }
    results["graphs"].clear();
}

void AcrossRanks::printRest(Json results) const
{
    if (!m_printing)
        return printJson(std::move(results), m_input);
    results.erase("graphs");
    std::fputs("],", stdout);
    std::puts(finalJsonText(std::move(results), m_input).c_str() + 1);
}

} // namespace fxlens
