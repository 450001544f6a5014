#pragma once

#include "core/lenses/Lenses.h"
#include "core/run/step/Step.h"

namespace fxlens::step {

/// The training step of the settings.
struct Result {
    Run run;
    Outcome outcome;
    Fit fit = Fit::Unknown;
    Settings settings; ///< Those that it is for.

    [[nodiscard]] bool isComplete() const { return run.missing.empty(); }
};

/// The latest is kept in the input's cache. Throws Error if the graph has no training step.
[[nodiscard]] std::shared_ptr<const Result> resultOf(const LensInput& input);

/// `76.1 GiB`, or `at least 76.1 GiB`
[[nodiscard]] std::string peakText(const Result& result);
/// `fits in 79.2 GiB`, `is tight in 79.2 GiB` and so on. Empty without a capacity.
[[nodiscard]] std::string fitText(const Result& result);
/// `AdamW at batch 2 on each rank`
[[nodiscard]] std::string subjectText(const Result& result);
/// The verdict as one sentence, from those three.
[[nodiscard]] std::string verdictOf(const Result& result);
/// With three significant digits at least.
[[nodiscard]] std::string numberText(double number);

/// All that `fxlens step` prints.
[[nodiscard]] Lines linesOf(const Result& result);
/// Its `step` object.
[[nodiscard]] Json jsonOf(const Result& result);

[[nodiscard]] ProgramCommand stepCommand();

} // namespace fxlens::step
