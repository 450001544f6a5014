#pragma once

#include "core/lenses/Analysis.h"

#include <set>

namespace fxlens {

/// Runs lenses over the graphs of a document, and once only for those that differ in nothing that a lens reads.
/// Edits may single out one graph, so with any edit each graph is on its own.
class TwinAnalyser
{
public:
    /// What the caller takes from the reports.
    enum class Wanted : bool { Findings, Everything };

    TwinAnalyser(const Document& document, const Settings& settings, Wanted wanted);

    /// What `analyse` gives.
    [[nodiscard]] Analysis analyse(const LensInput& input);
    /// What the lens gives. It is the same lens in each call.
    [[nodiscard]] std::shared_ptr<const Report> run(const Lens& lens, const LensInput& input);

private:
    template <typename Result, typename Make>
    Result once(std::map<std::size_t, Result>& results, std::size_t graph, Make make);

    std::vector<std::size_t> m_firsts; ///< For each graph, the first that is as good as it.
    std::vector<std::size_t> m_lasts;  ///< For each of those, the last that it stands for.
    std::set<const Lens*> m_runAgain;  ///< Those that tell twins apart.
    std::map<std::size_t, Analysis> m_analyses;
    std::map<std::size_t, std::shared_ptr<const Report>> m_reports;
};

} // namespace fxlens
