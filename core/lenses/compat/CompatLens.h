#pragma once

#include "core/lenses/Lenses.h"
#include "core/torch/versions/OperatorUses.h"
#include "core/torch/versions/Transforms.h"

namespace fxlens {

struct CompatResult final : LensResult {
    std::shared_ptr<const OperatorUses> uses;
    std::shared_ptr<const Transforms> transforms;

    /// The version that was judged: the target, else the one that made the file, else the newest that the table
    /// knows. Absent if the target is not a version.
    std::optional<Version> torch;
    /// The measured version that stands for it. If it is null, what is missing is unknown.
    const Version* measuredOn = nullptr;

    /// These point into `uses`, in order of first use.
    std::vector<const OperatorUse*> missing;
    std::vector<const OperatorUse*> missingNearby; ///< Without `measuredOn`: absent from a neighbouring version.
    std::vector<const OperatorUse*> unknown;       ///< Not in the table.

    void writeJson(const Graph& graph, Json& object) const override;
};

/// Finds the operators that the target torch lacks, and the nodes under a functorch transform. With no target, it
/// has notes at most. A bad version gives a finding and no exception. What needs no graph is in Gates.h.
[[nodiscard]] Report runCompatLens(const LensInput& input);
[[nodiscard]] Lens compatRow();

/// The measured series that have an operator, as runs: `1.13, 2.8 to 2.14`.
[[nodiscard]] std::string versionsText(VersionSet versions);

/// A guard that raises RuntimeError outside the minimum and maximum, and warns on another series of torch or Python
/// than the target's. Both parts are empty if no version is set. Only normal spellings of versions enter the code:
/// any setting that is not a version throws Error.
[[nodiscard]] ScriptPart versionGuardScript(const TargetSettings& target);

} // namespace fxlens
