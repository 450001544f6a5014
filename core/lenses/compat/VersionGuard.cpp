#include "core/base/Text.h"
#include "core/lenses/LensRow.h"
#include "core/lenses/compat/CompatLens.h"
#include "core/lenses/compat/Gates.h"

namespace fxlens {
namespace {

/// TorchVersion compares by PEP 440, and unlike `packaging` it is there wherever torch is.
std::string boundCheck(const Version& bound, std::string_view beyond, std::string_view within)
{
    return concat("if TorchVersion(torch.__version__) ", beyond, " \"", bound.text(), "\":\n",
                  "    raise RuntimeError(f\"This script needs torch ", within, " ", bound.text(),
                  ", not {torch.__version__}\")\n");
}

std::string seriesCheck(std::string_view product, const Version& series, std::string_view running)
{
    return concat("if not ", running, ".startswith(\"", series.text(), ".\"):\n",
                  "    warnings.warn(f\"This script was made for ", product, " ", series.text(), ", not {", running,
                  "}\", stacklevel=1)\n");
}

} // namespace

ScriptPart versionGuardScript(const TargetSettings& target)
{
    ScriptPart guard{ScriptPart::Stage::Guard};
    if (!target.minTorch.empty())
        guard.statements += boundCheck(Version::require(target.minTorch, "minimum torch version"), "<", ">=");
    if (!target.maxTorch.empty())
        guard.statements += boundCheck(Version::require(target.maxTorch, "maximum torch version"), ">", "<=");
    if (!target.torch.empty()) {
        const Version series = Version::require(target.torch, "torch version").series();
        guard.statements += seriesCheck("torch", series, "torch.__version__");
    }
    if (!target.python.empty())
        guard.statements += seriesCheck("Python", pythonSeries(target.python), "platform.python_version()");

    const bool bounded = !target.minTorch.empty() || !target.maxTorch.empty();
    if (!target.python.empty())
        guard.imports.emplace_back("import platform");
    if (!target.python.empty() || !target.torch.empty())
        guard.imports.emplace_back("import warnings");
    if (bounded || !target.torch.empty())
        guard.imports.emplace_back("import torch");
    if (bounded)
        guard.imports.emplace_back("from torch.torch_version import TorchVersion");
    return guard;
}

} // namespace fxlens
