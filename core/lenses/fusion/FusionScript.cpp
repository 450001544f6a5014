#include "core/base/Text.h"
#include "core/lenses/LensRow.h"
#include "core/lenses/fusion/FusionLens.h"
#include "core/lenses/fusion/Switches.h"

namespace fxlens {
namespace {

using namespace fusion;

std::string call(std::string_view setter, bool on)
{
    return concat("torch._C.", setter, on ? "(True)\n" : "(False)\n");
}

/// A number, or `true`, `false` or `none` with a capital.
std::string pythonLiteral(std::string value)
{
    if (!isDigit(value.front()))
        value.front() = static_cast<char>(value.front() - 'a' + 'A');
    return value;
}

void addJitSwitches(const Switches& switches, ScriptPart& script)
{
    std::string ofNvfuser;
    for (const auto [key, on] : switches.jit) {
        const std::string_view setter = jitSwitches()[static_cast<std::size_t>(key)].setter;
        if (key == JitSwitch::NvfuserFallback) {
            script.imports.emplace_back("import os");
            script.statements += on ? "os.environ.pop(\"PYTORCH_NVFUSER_DISABLE_FALLBACK\", None)\n"
                                    : "os.environ[\"PYTORCH_NVFUSER_DISABLE_FALLBACK\"] = \"1\"\n";
        } else if (key == JitSwitch::Nvfuser || key == JitSwitch::NvfuserGuard) {
            ofNvfuser += "    " + call(setter, on);
        } else {
            script.statements += call(setter, on);
        }
        if (key == JitSwitch::FuseOnCpu && on)
            script.statements +=
                call("_jit_override_can_fuse_on_cpu_legacy", true) + call("_jit_set_te_must_use_llvm_cpu", false);
    }
    if (!ofNvfuser.empty())
        script.statements += "if torch.__version__ < \"2.2.0.dev0\":\n" + ofNvfuser;
    if (switches[JitSwitch::Nvfuser])
        script.statements += "else:\n    warnings.warn(f\"torch {torch.__version__} has no nvFuser\", stacklevel=1)\n";
}

void addInductorSwitches(const FusionSettings& settings, ScriptPart& script)
{
    script.statements += "if torch.__version__ < \"2.0.0.dev0\":\n"
                         "    warnings.warn(f\"torch {torch.__version__} has no Inductor\", stacklevel=1)\n"
                         "else:\n"
                         "    import torch._inductor.config  # torch.compile(model) uses Inductor\n";
    std::vector<std::string> entries;
    for (const inductor::Switch& known : inductor::switches()) {
        if (settings.switches.contains(std::string(known.name)))
            entries.push_back(concat("\"", known.name, "\": ", pythonLiteral(switchValue(settings, known.name))));
    }
    if (!entries.empty()) {
        script.statements +=
            concat("\n    for name, value in {", join(entries, ", "), "}.items():\n",
                   "        if hasattr(torch._inductor.config, name):\n"
                   "            setattr(torch._inductor.config, name, value)\n"
                   "        else:\n"
                   "            warnings.warn(f\"torch {torch.__version__} has no {name}\", stacklevel=1)\n");
    }
}

} // namespace

ScriptPart fusionScript(const FusionSettings& settings)
{
    const Switches switches(settings);
    ScriptPart script{ScriptPart::Stage::Switches};
    addJitSwitches(switches, script);
    if (switches.setsInductor || (switches.preset && switches.preset->name == InductorPreset))
        addInductorSwitches(settings, script);
    if (script.statements.empty())
        return script;
    if (contains(script.statements, "warnings."))
        script.imports.emplace_back("import warnings");
    script.imports.emplace_back("import torch");
    script.statements = concat("# The fuser", switches.preset ? ": " : "", switches.preset ? switches.preset->name : "",
                               ". Set it before the model first runs.\n", script.statements);
    return script;
}

} // namespace fxlens
