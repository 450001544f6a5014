#include "core/lenses/TwinAnalyser.h"

#include "core/graph/Nested.h"

#include <numeric>

namespace fxlens {
namespace {

/// Whether two graphs, each with those nested in it, are twins that differ only in rank, file and groups.
bool areAlike(const Document& document, std::size_t first, std::size_t second, std::size_t count)
{
    const auto facts = [](const GraphInfo& info) {
        return std::tie(info.name, info.format, info.stage, info.directed, info.mesh, info.symbolRanges, info.producer);
    };
    for (std::size_t offset = 0; offset < count; ++offset) {
        const Graph& a = document.graphs[first + offset];
        const Graph& b = document.graphs[second + offset];
        if (a.storage() != b.storage() || facts(a.info) != facts(b.info) ||
            (offset > 0 && (a.info.parent < first || a.info.parent.value_or(0) + second - first != b.info.parent)))
            return false;
    }
    return true;
}

} // namespace

TwinAnalyser::TwinAnalyser(const Document& document, const Settings& settings, Wanted wanted)
    : m_firsts(document.graphs.size())
{
    std::iota(m_firsts.begin(), m_firsts.end(), 0);
    m_lasts = m_firsts;
    if (settings != Settings())
        return;
    for (const Lens& lens : allLenses()) {
        if (lens.tellsTwinsApart && lens.tellsTwinsApart(document, wanted == Wanted::Everything))
            m_runAgain.insert(&lens);
    }
    std::map<std::pair<const void*, std::size_t>, std::size_t> firstOfFamily;
    for (std::size_t start = 0, count = 0; start < m_firsts.size(); start += count) {
        count = endOfNested(document, start) - start;
        const std::size_t first =
            firstOfFamily.try_emplace({document.graphs[start].storage(), count}, start).first->second;
        if (first == start || !areAlike(document, first, start, count))
            continue;
        for (std::size_t offset = 0; offset < count; ++offset) {
            m_firsts[start + offset] = first + offset;
            m_lasts[first + offset] = start + offset;
        }
    }
}

template <typename Result, typename Make>
Result TwinAnalyser::once(std::map<std::size_t, Result>& results, std::size_t graph, Make make)
{
    auto entry = results.find(m_firsts[graph]);
    if (entry == results.end())
        entry = results.emplace(m_firsts[graph], make()).first;
    Result result = entry->second;
    if (graph == m_lasts[m_firsts[graph]])
        results.erase(entry);
    return result;
}

Analysis TwinAnalyser::analyse(const LensInput& input)
{
    bool isOwn = false;
    Analysis analysis = once(m_analyses, input.graphIndex, [&] {
        isOwn = true;
        return fxlens::analyse(input);
    });
    bool changed = false;
    for (std::size_t index = 0; index < allLenses().size() && !isOwn; ++index) {
        if (m_runAgain.contains(&allLenses()[index])) {
            analysis.reports[index] = std::make_shared<const Report>(allLenses()[index].run(input));
            changed = true;
        }
    }
    return changed ? fxlens::analyse(input, &analysis) : analysis;
}

std::shared_ptr<const Report> TwinAnalyser::run(const Lens& lens, const LensInput& input)
{
    const auto make = [&] { return std::make_shared<const Report>(lens.run(input)); };
    return m_runAgain.contains(&lens) ? make() : once(m_reports, input.graphIndex, make);
}

} // namespace fxlens
