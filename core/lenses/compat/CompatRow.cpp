#include "core/base/Error.h"
#include "core/lenses/LensRow.h"
#include "core/lenses/compat/CompatLens.h"
#include "core/lenses/compat/Gates.h"

namespace fxlens {
namespace {

/// What is wrong with the target versions.
std::vector<Notice> targetNotices(const Settings& settings, const GraphInfo& info)
{
    std::vector<Notice> notices;
    if (settings.target == TargetSettings())
        return notices;
    try {
        for (const Finding& finding : gatesFor(withProducer(settings.target, info)).findings)
            notices.push_back({finding.code, finding.severity, finding.message});
    } catch (const Error& error) {
        notices.push_back({"bad-version", Severity::Warning, error.what()});
    }
    return notices;
}

void introduceGates(const Question& question, Answer& answer)
{
    const Gates gates = gatesFor(withProducer(question.settings.target, question.mainInfo));
    gates.writeJson(answer.fields);
    answer.above = {gates.rangeSentence, gates.compilerSentence, gates.gradHookSentence};
    std::erase(answer.above, "");
    for (const Finding& finding : gates.findings) {
        if (finding.code != "out-of-range") // which the first sentence says
            answer.above.push_back(concat(severityName(finding.severity), ": ", finding.message));
    }
}

} // namespace

Lens compatRow()
{
    return {.id = "compat",
            .title = "Compat",
            .purpose = "Check against another version of PyTorch",
            .run = runCompatLens,
            .sameTo = sameIn<&Settings::target>,
            .applyFlags = [](Settings& settings, const FlagInput&) { checkTarget(settings.target); },
            .notices = targetNotices,
            .script = [](const ScriptInput& input) { return versionGuardScript(input.settings.target); },
            .needsGraph = [](const GivenFlags&) { return false; },
            .introduce = introduceGates};
}

} // namespace fxlens
