#pragma once

#include "core/torch/versions/Version.h"

#include <span>

namespace fxlens {

/// Some of the measured versions of torch: bit i stands for `measuredTorchVersions()[i]`.
using VersionSet = std::uint32_t;

/// What `torch.compile` did in one real install.
struct CompileTrial {
    Version torch;
    Version python;
    std::string error; ///< Empty if it worked.
};

/// The builds of torch that the table was measured on, oldest first. The table is parsed on first use, by any thread.
[[nodiscard]] std::span<const Version> measuredTorchVersions();
/// Oldest torch first.
[[nodiscard]] std::span<const CompileTrial> compileTrials();

/// The versions that have an ATen overload (`add.Tensor`), or any overload of a name (`add`). Empty if none has.
[[nodiscard]] VersionSet versionsWith(std::string_view atenOperator);
/// The same for a function or method of torch, by its bare name. Empty too if it is older than the ATen operator.
[[nodiscard]] VersionSet versionsWithCallable(std::string_view name);

/// Whether what was measured on `measured` holds for `torch`: the two differ at most in their patch and build.
/// A nightly or a release candidate that leads up to a series is not part of it.
[[nodiscard]] bool standsFor(const Version& measured, const Version& torch);
/// The index of the measured version that stands for `torch`, if one does.
[[nodiscard]] std::optional<std::size_t> measuredIndexOf(const Version& torch);
/// The last measured version before `torch` and the first one after it, as far as they exist.
[[nodiscard]] VersionSet neighboursOf(const Version& torch);

/// The choices for a picker, oldest first: `2.1.2`, `3.11`. The last torch is the default.
[[nodiscard]] std::vector<std::string> knownTorchVersions();
[[nodiscard]] std::vector<std::string> knownPythonVersions();

} // namespace fxlens
