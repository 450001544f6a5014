#include "core/lenses/compat/Gates.h"

#include "core/base/Error.h"
#include "core/torch/versions/VersionTable.h"

#include <nlohmann/json.hpp>

namespace fxlens {
namespace {

bool atLeast(const Version& version, std::string_view bound)
{
    return version >= Version::require(bound, "bound");
}

void chooseGradHook(const Version& torch, Gates& gates)
{
    const bool modern = atLeast(torch, "2.1");
    gates.gradHook = modern ? GradHook::PostAccumulateGrad : GradHook::AccumulateGradNode;
    gates.gradHookSentence = modern
                                 ? "Gradient hooks use register_post_accumulate_grad_hook, which came with torch 2.1."
                                 : "Before torch 2.1, gradient hooks go on the parameter's AccumulateGrad node.";
}

void chooseCompiler(const Version& torch, const std::optional<Version>& python, Gates& gates)
{
    if (!atLeast(torch, "2.0")) {
        gates.firstTry = Compiler::JitScript;
        gates.compilerSentence = "torch.jit.script is tried first, then eager: torch.compile needs torch 2.0.";
    } else if (atLeast(torch, "2.4") || (python && !atLeast(*python, "3.12"))) {
        gates.firstTry = Compiler::Compile;
        gates.compilerSentence = "torch.compile is tried first, then torch.jit.script, then eager.";
    } else if (python) {
        gates.firstTry = Compiler::JitScript;
        gates.compilerSentence = "torch.jit.script is tried first, then eager: from Python 3.12, torch.compile needs "
                                 "torch 2.4.";
    } else {
        gates.compilerSentence = "The first compiler depends on Python's version: torch.compile before 3.12, and "
                                 "torch.jit.script from then on.";
    }
}

/// Holds the choice against real installs. One that refuses a Python says that it refuses all later ones too.
void compareWithTrials(const Version& torch, const Version& python, Gates& gates)
{
    const CompileTrial* refusal = nullptr; // by this torch, or else by the nearest later one
    for (const CompileTrial& trial : compileTrials()) {
        const bool refuses = !trial.error.empty() && python >= trial.python;
        if (standsFor(trial.torch, torch) && (refuses || python == trial.python)) {
            gates.compileWorks = !refuses;
            refusal = refuses ? &trial : nullptr;
            break;
        }
        if (refuses && !refusal && trial.torch > torch)
            refusal = &trial;
    }
    if (!refusal || gates.firstTry != Compiler::Compile)
        return;

    const std::string passes = concat("torch ", gates.torch, " on Python ", gates.python, " passes the gate");
    if (gates.compileWorks) {
        gates.findings.push_back(
            {"compile-fails", Severity::Warning,
             concat(passes, ", but torch.compile raises \"", refusal->error, "\", so torch.jit.script is used")});
    } else {
        gates.findings.push_back(
            {"compile-unmeasured", Severity::Note,
             concat(passes, " and was not measured; in the later torch ", refusal->torch.release(3).text(),
                    ", torch.compile raises \"", refusal->error, "\"")});
    }
}

/// Why a version that looks as if it were on a bound is beyond it.
std::string hintFor(const Version& torch, const Version& bound)
{
    if (torch.release(bound.releaseLength()) != bound)
        return {};
    return torch < bound ? " (a pre-release comes before its release)"
                         : " (patches and builds come after their release)";
}

void judgeRange(const Version& torch, const TargetSettings& target, Gates& gates)
{
    gates.inRange = torchInRange(gates.torch, target.minTorch, target.maxTorch);
    const std::optional<Version> minimum = Version::parse(target.minTorch);
    const std::optional<Version> maximum = Version::parse(target.maxTorch);
    std::string verdict = concat(gates.torchIsDefault ? "The default torch, " : "torch ", gates.torch,
                                 gates.torchIsDefault ? ", is " : " is ");
    if (minimum && torch < *minimum)
        verdict += concat("below the minimum ", minimum->text(), hintFor(torch, *minimum));
    else if (maximum && torch > *maximum)
        verdict += concat("above the maximum ", maximum->text(), hintFor(torch, *maximum));
    else if (minimum && maximum)
        verdict += concat("within ", minimum->text(), " to ", maximum->text());
    else
        verdict += minimum ? "at least " + minimum->text() : "at most " + maximum.value().text();
    gates.rangeSentence = verdict + ".";

    if (!*gates.inRange)
        gates.findings.push_back({"out-of-range", gates.torchIsDefault ? Severity::Warning : Severity::Error, verdict});
    if (minimum && maximum && *minimum > *maximum) {
        gates.findings.push_back(
            {"empty-range", Severity::Warning,
             concat("No torch can fit: the minimum ", minimum->text(), " is above the maximum ", maximum->text())});
    }
    if (!maximum && !target.maxTorch.empty()) {
        gates.findings.push_back(
            {"bad-version", Severity::Warning,
             concat("'", printable(elided(target.maxTorch, 60)), "' is not a valid maximum torch version")});
    }
}

} // namespace

void Gates::writeJson(Json& results) const
{
    results["target"] = {
        {"torch", torch}, {"torch_is_default", torchIsDefault}, {"python", python.empty() ? Json() : Json(python)}};
    results["gates"] = {
        {"grad_hook", gradHook == GradHook::PostAccumulateGrad ? "post_accumulate_grad" : "accumulate_grad_node"},
        {"first_try", firstTry ? Json(firstTry == Compiler::Compile ? "compile" : "jit.script") : Json()},
        {"compile_works", compileWorks ? Json(*compileWorks) : Json()}};
    if (inRange)
        results["in_range"] = *inRange;
}

void checkTarget(const TargetSettings& target)
{
    if (target != TargetSettings()) // so that the table is not parsed for nothing
        static_cast<void>(gatesFor(target));
}

Gates gatesFor(const TargetSettings& target)
{
    const Version torch = target.torch.empty() ? measuredTorchVersions().back().release(3)
                                               : Version::require(target.torch, "torch version");
    const auto python = target.python.empty() ? std::nullopt : std::optional(pythonSeries(target.python));

    Gates gates{.torch = torch.text(), .torchIsDefault = target.torch.empty(), .python = python ? python->text() : ""};
    if (!target.minTorch.empty() || !target.maxTorch.empty())
        judgeRange(torch, target, gates);
    chooseGradHook(torch, gates);
    chooseCompiler(torch, python, gates);
    if (python)
        compareWithTrials(torch, *python, gates);
    return gates;
}

bool torchInRange(std::string_view torch, std::string_view minimum, std::string_view maximum)
{
    const Version version = Version::require(torch, "torch version");
    return (minimum.empty() || version >= Version::require(minimum, "minimum torch version")) &&
           (maximum.empty() || version <= Version::require(maximum, "maximum torch version"));
}

Version pythonSeries(std::string_view python)
{
    const std::optional<Version> version = Version::parse(python);
    if (!version || version->releaseLength() < 2 || version->hasEpoch())
        throw Error(concat("'", printable(elided(python, 60)), "' is not a valid Python version: write it as 3.12"));
    return version->series();
}

TargetSettings withProducer(TargetSettings target, const GraphInfo& info)
{
    const auto producer = info.producer.find("torch");
    if (target.torch.empty() && producer != info.producer.end() && Version::parse(producer->second))
        target.torch = producer->second;
    return target;
}

} // namespace fxlens
