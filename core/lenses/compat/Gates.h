#pragma once

#include "core/lenses/report/Report.h"
#include "core/torch/versions/Version.h"

namespace fxlens {

enum class GradHook : std::uint8_t { PostAccumulateGrad, AccumulateGradNode };
enum class Compiler : std::uint8_t { Compile, JitScript };

/// What follows from the target's versions alone: the choices that a portable library makes, and the range.
struct Gates {
    std::string torch;           ///< The version that was judged, in normal spelling.
    bool torchIsDefault = false; ///< None was set, so it is the newest that the table knows.
    std::string python;          ///< Empty if none is set.

    GradHook gradHook = GradHook::PostAccumulateGrad;
    std::optional<Compiler> firstTry; ///< Unknown if it depends on Python's version and none is set.
    std::optional<bool> compileWorks; ///< Whether `torch.compile` accepts the pair. Unknown unless it was measured.
    std::optional<bool> inRange;      ///< Absent if there is neither a minimum nor a maximum.

    /// Plain text for people. The one about the range is empty if there is no range.
    std::string gradHookSentence;
    std::string compilerSentence;
    std::string rangeSentence;

    /// They name no nodes, and belong at the top level. There are none if nothing is set.
    std::vector<Finding> findings;

    /// Adds `target`, `gates` and, with a range, `in_range` to the top-level object of `--json` output.
    void writeJson(Json& results) const;
};

/// Throws Error, naming the setting, for a version that cannot be read. Like `torchInRange`, it lets a bad maximum
/// pass when the minimum fails; `gatesFor` then has a finding about it.
void checkTarget(const TargetSettings& target);

/// Throws what `checkTarget` throws.
[[nodiscard]] Gates gatesFor(const TargetSettings& target);

/// Whether `minimum <= torch <= maximum` by PEP 440. An empty bound is none. Throws Error for a bad version,
/// except that the maximum is not read when the minimum fails.
[[nodiscard]] bool torchInRange(std::string_view torch, std::string_view minimum, std::string_view maximum);

/// The first two numbers of a Python version, which is all that gates look at. Throws Error unless it has both.
[[nodiscard]] Version pythonSeries(std::string_view python);

/// `target`, with the torch that made a graph standing in if none is set and the file names a valid one.
[[nodiscard]] TargetSettings withProducer(TargetSettings target, const GraphInfo& info);

} // namespace fxlens
