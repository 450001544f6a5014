#include "core/base/Text.h"
#include "core/lenses/memory/MemoryLens.h"
#include "core/lenses/memory/Model.h"

#include <algorithm>
#include <cmath>

namespace fxlens::memory {
namespace {

std::optional<double> amountOf(const NodeCost& cost, Measure measure)
{
    if (measure == Measure::Memory)
        return cost.allocated;
    return measure == Measure::Flops ? cost.flops : cost.bytesMoved;
}

Tally tallyOf(const MemoryResult& result, Measure measure)
{
    Tally tally{.unit = measure == Measure::Flops ? Tally::Unit::Flops : Tally::Unit::Bytes,
                .noun = measure == Measure::Memory  ? "allocated"
                        : measure == Measure::Flops ? ""
                                                    : "moved"};
    for (const NodeId node : result.costs.ids()) {
        if (const double amount = amountOf(result.costs[node], measure).value_or(0); amount > 0)
            tally.amounts.emplace_back(node, amount);
    }
    return tally;
}

/// Nodes and folded groups share one scale, so it runs from above the typical node to a quarter of the whole graph.
std::vector<double> heatStepsOf(const Tally& tally)
{
    const auto roundedDown = [&](double amount) {
        const double unit = tally.unit == Tally::Unit::Flops ? std::pow(10, std::floor(std::log10(amount)))
                                                             : std::exp2(std::floor(std::log2(amount)));
        return std::floor(amount / unit) * unit;
    };
    std::vector<double> amounts;
    double whole = 0;
    for (const auto& [node, amount] : tally.amounts)
        whole += amounts.emplace_back(amount);
    const auto median = amounts.begin() + std::ssize(amounts) / 2;
    std::ranges::nth_element(amounts, median);
    const double high = roundedDown(std::max(whole / 4, 16.0));
    const double low = roundedDown(std::min(2 * *median, high / 8));
    return {low, roundedDown(low * std::sqrt(high / low)), high};
}

/// Nodes with no amount stay plain.
void addHeatMap(const MemoryResult& result, Measure measure, Marks& marks)
{
    marks.legendTitle = measure == Measure::Memory ? "Allocated" : measure == Measure::Flops ? "FLOPs" : "Bytes moved";
    const Tally& tally = marks.tallies.emplace_back(tallyOf(result, measure));
    const auto text = [&](std::size_t at) {
        return measure == Measure::Flops ? formatFlops(marks.heatSteps[at]) : formatBytes(marks.heatSteps[at]);
    };
    if (!tally.amounts.empty()) {
        marks.heatSteps = heatStepsOf(tally);
        marks.legend = {{"Under " + text(0), Hue::Heat1},
                        {"From " + text(0), Hue::Heat2},
                        {"From " + text(1), Hue::Heat3},
                        {"From " + text(2), Hue::Heat4}};
    }
    for (const auto& [node, amount] : tally.amounts)
        marks.categories[node] = marks.heatOf(amount);

    const auto unknown = static_cast<std::uint8_t>(marks.legend.size());
    for (const NodeId node : result.costs.ids()) {
        if (amountOf(result.costs[node], measure))
            continue;
        marks.categories[node] = unknown;
        if (marks.legend.size() == unknown)
            marks.legend.push_back({"Unknown", Hue::Grey});
    }
}

void addBounds(const MemoryResult& result, Marks& marks)
{
    marks.legendTitle = "Bound by";
    marks.legend = {{"Compute", Hue::Orange}, {"Memory", Hue::Blue}};
    marks.tallies = {{.noun = "compute-bound node"}, {.noun = "memory-bound node"}};
    for (const NodeId node : result.costs.ids()) {
        if (result.costs[node].bound == Bound::None)
            continue;
        marks.categories[node] = result.costs[node].bound == Bound::Compute ? 0 : 1;
        marks.tallies[marks.categories[node]].amounts.emplace_back(node, 1);
    }
}

Finding doesNotFit(const MemoryResult& result)
{
    const std::string room = concat(formatBytes(*result.gpu->capacity), " of ", result.gpu->name, ".");
    if (result.gpuBytes <= result.gpu->capacity)
        return {"does-not-fit", Severity::Warning, "A tensor is too large to count, and far past the " + room};
    NodeId node = result.peakNode;
    std::string place;
    for (std::size_t at = 0; at < result.devices.size() && place.empty(); ++at) {
        if (result.model->devices[at].isAccelerator && result.devices[at].peakBytes == result.gpuBytes) {
            node = result.devices[at].peakNode;
            place = " on " + result.devices[at].name;
        }
    }
    return {"does-not-fit",
            Severity::Warning,
            concat("This graph's peak", place, " is ", result.complete ? "" : "at least ",
                   formatBytes(*result.gpuBytes), ", which is ", formatBytes(*result.gpuBytes - *result.gpu->capacity),
                   " more than the ", room),
            {node}};
}

} // namespace

std::vector<std::string> describeLeftOut(const MemoryResult& result)
{
    if (!result.model)
        return {"The file gives no shapes, so no size is known."};
    const Model& model = *result.model;
    std::vector<std::string> sentences;
    if (model.isPartial)
        sentences.emplace_back("The rest of the graph: the file holds only a part of it.");
    if (result.unknownSizes > 0)
        sentences.push_back(concat("Tensors of unknown size, at ", counted(result.unknownSizes, "node"), "."));
    std::vector<std::string> unset;
    for (const Symbol& symbol : result.symbols) {
        if (!symbol.value)
            unset.push_back(symbol.name);
    }
    if (!unset.empty())
        sentences.push_back(concat("Sizes that use a symbol with no value: ", elided(join(unset, ", "), 80), "."));
    if (model.hidesTensors)
        sentences.emplace_back("What called modules and nested graphs hold and compute inside.");
    if (model.hidesCasts)
        sentences.emplace_back("The copies that autocast makes of float32 operands.");
    if (result.unknownFlops > 0)
        sentences.push_back(concat("The FLOPs of ", counted(result.unknownFlops, "node"), "."));
    if (!model.inRunOrder)
        sentences.emplace_back("Uses of a value before the node that makes it: the file's order is not that of a run.");
    if (model.guessCount > 0) {
        sentences.push_back(concat("Strides or devices that the file does not print. They decide whether ",
                                   counted(model.guessCount, "node"), " would copy; inputs are taken as contiguous."));
    }
    if (!model.likelyViews.empty()) {
        sentences.push_back(concat("A storage of its own for ", counted(model.likelyViews.size(), "input"),
                                   " whose strides suggest a block of the same tensor as another input."));
    }
    if (!model.namesParameters)
        sentences.emplace_back("Which inputs are parameters: the file does not say, so they count as inputs.");
    sentences.emplace_back("Allocator rounding and fragmentation, the CUDA context, and workspaces inside operators.");
    sentences.emplace_back("Optimizer state, what autograd saves for a backward pass that the graph lacks, and other "
                           "tensors outside the graph.");
    return sentences;
}

Marks marksOf(const MemoryResult& result, Measure measure)
{
    Marks marks{.categories = Column<NodeId, std::uint8_t>(result.costs.size(), Marks::NoCategory)};
    if (measure == Measure::Bound)
        addBounds(result, marks);
    else
        addHeatMap(result, measure, marks);
    if (result.peakBytes)
        marks.badges.push_back({result.peakNode, "peak " + formatBytes(*result.peakBytes), Hue::Red});
    return marks;
}

Report reportOn(const std::shared_ptr<const MemoryResult>& result, const Settings& all)
{
    const MemorySettings& settings = all.memory;
    Report report{.result = result};
    if (!settings.gpu.empty() && !findGpu(settings.gpu))
        report.findings.push_back({"unknown-gpu", Severity::Note, concat("No GPU is called '", settings.gpu, "'.")});
    if (!result->model)
        return report;
    if (result->peakBytes)
        report.summary = concat("peak ", result->complete ? "" : "≥ ", formatBytes(*result->peakBytes));
    if (result->fit == Fit::DoesNotFit) {
        Finding& finding = report.findings.emplace_back(doesNotFit(*result));
        if (!all.sharding.plan.mesh.empty()) { // then it is the sharding lens that judges the fit
            finding.severity = Severity::Note;
            finding.message = "Without the sharding plan: " + finding.message;
        }
    }
    for (const Symbol& symbol : result->symbols) {
        if (symbol.value && (*symbol.value < symbol.minimum || *symbol.value > symbol.maximum.value_or(INT64_MAX))) {
            report.findings.push_back({"symbol-out-of-range", Severity::Note,
                                       concat(symbol.name, " = ", std::to_string(*symbol.value),
                                              " is outside the range that the graph holds for.")});
        }
    }
    report.marks = marksOf(*result, settings.measure);
    return report;
}

} // namespace fxlens::memory
