// The commands that can do without a graph: allowlist, compat and script.
#include "app/Results.h"
#include "core/base/Error.h"
#include "core/io/InputFile.h"
#include "core/io/text/LogStreams.h"
#include "core/lenses/Analysis.h"
#include "core/lenses/allowlist/AllowlistLens.h"
#include "core/lenses/compat/Gates.h"
#include "core/lenses/sharding/ShardingLens.h"
#include "core/workspace/Script.h"

#include <cstdio>
#include <filesystem>
#include <nlohmann/json.hpp>

namespace fxlens {
namespace {

std::vector<std::string> requestedNames(const Options& options)
{
    std::vector<std::string> names = options.names;
    if (options.namesFile.empty())
        return names;
    try {
        std::string text = InputFile(options.namesFile).readAll({});
        if (contains(text, std::string_view("\0", 1)))
            throw Error("it is not UTF-8 text with one name to a line");
        removeTerminalCodes(text);
        for (const std::string_view line : split(text, '\n')) {
            if (!trimmed(line).empty())
                names.emplace_back(trimmed(line));
        }
    } catch (const Error& error) {
        throw Error(error.what(), 0, options.namesFile);
    }
    return names;
}

/// Appends to an object without the search for the key that `operator[]` makes.
void append(Json& object, const std::string& key, Json value)
{
    object.get_ref<Json::object_t&>().emplace_back(key, std::move(value));
}

} // namespace

int runAllowlist(const Options& options)
{
    if (options.names.empty() && options.namesFile.empty()) {
        const Input input(options);
        const std::string several = severalFramesNote(*input.document, input.mainInfo());
        if (!several.empty())
            input.document->notices.push_back({"several-frames", Severity::Note, several});
        reportLens(options, input, resultsJson(input));
        if (!several.empty() && !options.json)
            printLine(several);
        return 0;
    }
    Options withoutGraph = options;
    withoutGraph.needsGraph = false;
    const Input input(withoutGraph);
    const Settings& settings = input.workspace.settings;
    const RuleChoice choice = chooseRules(withProducer(settings.target, input.mainInfo()).torch);
    const Allowlist allowlist(*choice.rules, settings.allowlist);
    if (!choice.note.empty())
        input.document->notices.push_back({"nearer-rules", Severity::Note, choice.note});
    for (const EditProblem& problem :
         input.document->graphs.empty() ? allowlist.rejected() : std::vector<EditProblem>())
        input.document->notices.push_back(
            {"edit-rejected", Severity::Warning,
             concat(actionName(problem.edit.action), " ", problem.edit.pattern, ": ", problem.reason)});

    Json verdicts = Json::object();
    Json reasons = Json::object();
    std::set<std::string> seen;
    for (const std::string& name : requestedNames(options)) {
        if (!seen.insert(name).second)
            continue;
        const Verdict verdict = allowlist.verdict(name);
        append(verdicts, name, verdict.verdict);
        append(reasons, name,
               {{"rule", verdict.rule}, {"inferred", verdict.inferred}, {"preferred_name", verdict.name}});
        if (!options.json)
            printLine(
                concat(name, ": ", verdict.verdict, verdict.inferred ? ", inferred" : "", " (", verdict.rule, ")"));
    }
    if (!options.json)
        printRecordedNotices(*input.document);
    Json results = resultsJson(input);
    results["rules"] = choice.rules->version();
    results["names"] = std::move(verdicts);
    results["name_rules"] = std::move(reasons);
    reportLens(options, input, std::move(results));
    return 0;
}

int runCompat(const Options& options)
{
    const Input input(options);
    const Gates gates = gatesFor(withProducer(input.workspace.settings.target, input.mainInfo()));
    for (Notice& notice : targetNotices(input.workspace.settings.target, input.mainInfo()))
        input.document->notices.push_back(std::move(notice));
    Json results = resultsJson(input);
    gates.writeJson(results);
    if (!options.json) {
        for (const std::string& sentence : {gates.rangeSentence, gates.compilerSentence, gates.gradHookSentence}) {
            if (!sentence.empty())
                printLine(sentence);
        }
        for (const Finding& finding : gates.findings) {
            if (finding.code != "out-of-range") // which the first sentence says
                printLine(concat(severityName(finding.severity), ": ", finding.message));
        }
    }
    reportLens(options, input, std::move(results));
    return 0;
}

int runScript(const Options& options)
{
    // The sources matter only for the version of torch that made them, and for the kinds of their layers.
    Options relaxed = options;
    const Sources sources = requestedWorkspace(options).sources;
    relaxed.readsSources = workspacePathOf(options).empty() ||
                           std::all_of(sources.paths.begin(), sources.paths.end(),
                                       [](const std::string& path) { return std::filesystem::exists(path); });
    const Input input(relaxed);
    const Settings& settings = input.workspace.settings;
    const bool hasPlan = !settings.sharding.plan.mesh.empty() && !input.document->graphs.empty();
    const Report planned = hasPlan ? runShardingLens(input.forLens(input.graphToDraw())) : Report();
    const std::string script =
        pythonScript(settings, input.mainInfo(), static_cast<const ShardingResult*>(planned.result.get()));
    if (!options.json) {
        std::fputs(script.c_str(), stdout);
        return 0;
    }
    Json results = resultsJson(input);
    results["script"] = script;
    printJson(std::move(results), input);
    return 0;
}

} // namespace fxlens
