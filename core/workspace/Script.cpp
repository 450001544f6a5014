#include "core/workspace/Script.h"

#include "core/base/Text.h"
#include "core/lenses/Analysis.h"
#include "core/lenses/LensRow.h"

#include <algorithm>
#include <iterator>

namespace fxlens {
namespace {

/// The parts of some stages as one.
ScriptPart joinedStages(const std::vector<ScriptPart>& parts, std::initializer_list<ScriptPart::Stage> stages)
{
    ScriptPart all;
    for (const ScriptPart::Stage stage : stages) {
        for (const ScriptPart& one : parts) {
            if (one.stage != stage || one.statements.empty())
                continue;
            std::ranges::copy_if(one.imports, std::back_inserter(all.imports),
                                 [&](const std::string& line) { return std::ranges::count(all.imports, line) == 0; });
            all.statements += concat(all.statements.empty() ? "" : "\n", one.statements);
        }
    }
    return all;
}

} // namespace

std::string pythonScript(const Settings& settings, const GraphInfo& graph,
                         const std::function<std::shared_ptr<const LensResult>(const Lens&)>& resultOf)
{
    using Stage = ScriptPart::Stage;
    std::vector<ScriptPart> parts;
    for (const Lens& lens : allLenses()) {
        if (lens.script)
            parts.push_back(lens.script({settings, graph, [&] { return resultOf(lens); }}));
    }
    ScriptPart guard = joinedStages(parts, {Stage::Guard, Stage::Switches});
    std::ranges::sort(guard.imports, {}, [](const std::string& line) {
        return std::tuple(contains(line, "torch"), line.starts_with("from"), line);
    });
    const ScriptPart edits = joinedStages(parts, {Stage::Edits});
    const std::string definitions = joinedStages(parts, {Stage::Definitions}).statements;
    if (guard.statements.empty() && edits.statements.empty() && !definitions.empty())
        return "# Written by fxlens.\n" + definitions;
    if (guard.statements.empty() && edits.statements.empty())
        return "# Written by fxlens. No setting needs Python, so there is nothing to apply.\n";

    std::string script = "# Written by fxlens. Run this before the model is compiled or first called.\n";
    for (const std::string& line : guard.imports)
        script += line + '\n';
    if (!guard.statements.empty())
        script += concat("\n", guard.statements, edits.statements.empty() ? "" : "\n");
    for (const std::string& line : edits.imports) {
        if (std::find(guard.imports.begin(), guard.imports.end(), line) == guard.imports.end())
            script += line + '\n';
    }
    return concat(script, edits.statements.empty() || script.ends_with("\n\n") ? "" : "\n", edits.statements,
                  definitions.empty() ? "" : "\n", definitions);
}

std::string pythonScript(const Analysis& analysis, const GraphInfo& graph)
{
    return pythonScript(analysis.settings, graph, [&](const Lens& lens) { return analysis.reportOf(&lens)->result; });
}

} // namespace fxlens
