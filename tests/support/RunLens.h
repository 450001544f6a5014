#pragma once

#include "core/io/Open.h"
#include "core/lenses/Lenses.h"
#include "core/run/Inline.h"

namespace fxlens::test {

/// One lens run on the first graph of a text.
template <typename Result>
struct LensRun {
    LensRun(std::string_view lens, const std::string& text, const Settings& settings = {})
        : document(inlineGraphs(openText(text, "test")))
        , graph(document.graphs.front())
    {
        GraphCache cache(graph);
        report = findLens(lens)->run({document, 0, settings, *compute::makeEngine(compute::EngineChoice::Cpu), cache});
    }

    [[nodiscard]] const Result& result() const { return dynamic_cast<const Result&>(*report.result); }

    Document document;
    const Graph& graph;
    Report report;
};

} // namespace fxlens::test
