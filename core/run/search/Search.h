#pragma once

#include "core/compute/Engine.h"
#include "core/run/search/Plan.h"

#include <functional>
#include <stop_token>

/// The search for the fastest plan that fits. docs/internals/step.md says what it covers.
namespace fxlens::search {

constexpr std::int64_t MostGpus = 1 << 17;
constexpr std::int64_t MostInGlobalBatch = 1'000'000'000;

struct Result {
    /// The front of peak against throughput, in two parts.
    std::vector<Plan> plans;    ///< Those that fit, fastest first.
    std::vector<Plan> tooLarge; ///< The others, nearest first.
    std::vector<Plan> sample;   ///< Some of all that were tried, for a picture.

    std::int64_t gpus = 1;
    std::int64_t limit = 0; ///< The largest peak that fits with the headroom.
    std::optional<std::int64_t> tokensPerSample;
    std::vector<std::string> missing; ///< The step's. With any, peaks are lower bounds, and no plan is known to fit.
    std::map<std::size_t, std::pair<std::string, std::string>> leftOut; ///< Meshes by their order, and why.

    /// If nothing fits: the fewest GPUs on which something does, and the most that were tried.
    std::optional<std::int64_t> fewestGpus;
    std::int64_t mostGpusTried = 0;

    std::size_t searched = 0; ///< The candidates that the engine costed.
    std::size_t meshesDone = 0;
    std::size_t meshCount = 0;
    std::string engine;
    std::string engineNote; ///< Why `auto` wanted CUDA and ran on the CPU.

    /// The fastest that fits, or else the nearest. A finished search has one.
    [[nodiscard]] const Plan& first() const { return (plans.empty() ? tooLarge : plans).front(); }
};

struct Request {
    const Document& document;
    std::size_t graphIndex;
    const Settings& settings; ///< What they give stays fixed.
    std::int64_t gpus = 1;
    std::optional<std::int64_t> globalBatch;
    compute::EngineChoice engine = compute::EngineChoice::Auto;
    std::stop_token stop = {}; ///< Once it is stopped, Cancelled is thrown.
    /// Is given the best so far after each mesh, on any thread but on one at a time.
    std::function<void(const Result&)> progress;
};

/// Uses every core, and gives the same on any number of them. Throws Error if no candidate has a step and a time.
[[nodiscard]] Result findPlans(const Request& request);

} // namespace fxlens::search
