#include "core/base/Text.h"
#include "core/lenses/profile/ProfileText.h"
#include "core/lenses/report/Figures.h"
#include "core/lenses/step/StepResult.h"

#include <array>
#include <cstdio>
#include <numeric>

namespace fxlens::profile {
namespace {

using kineto::Trace;

Table totalsTable(std::string title, std::string column, std::span<const kineto::Total> totals, double whole)
{
    Table table{std::move(title), {std::move(column), "Calls", "Time", "Share"}};
    for (const kineto::Total& total : totals.first(std::min(totals.size(), MostTableRows))) {
        table.rows.push_back(
            {{std::string(total.name), withCommas(total.count), timeText(total.time), formatPercent(total.time, whole)},
             total.longest});
    }
    return table;
}

/// The numbers below `count` that have the greatest weights above 0.
template <typename Weight>
std::vector<std::size_t> heaviestOf(std::size_t count, Weight weight)
{
    std::vector<std::size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](std::size_t index) { return weight(index) <= 0; });
    std::ranges::stable_sort(order, std::greater(), weight);
    order.resize(std::min(order.size(), MostTableRows));
    return order;
}

Table moduleTable(const ProfileResult& result)
{
    const std::vector<std::pair<std::string, ModuleTime>> modules(result.modules.begin(), result.modules.end());
    Table table{"Modules", {"Module", "Forward", "Backward", "Share"}};
    for (const std::size_t index : heaviestOf(modules.size(), [&](std::size_t at) {
             return modules[at].first.empty() ? 0 : modules[at].second.time();
         })) {
        const auto& [path, module] = modules[index];
        table.rows.push_back({.cells = {path, module.forward > 0 ? timeText(module.forward) : "",
                                        module.backward > 0 ? timeText(module.backward) : "",
                                        formatPercent(module.time(), result.trace->totalCost)},
                              .node = module.node,
                              .module = path});
    }
    return table;
}

void addSiteTables(const ProfileResult& result, const Graph& graph, std::vector<Table>& tables)
{
    const std::vector<profiler::Site>& sites = result.times->sites;
    const auto add = [&](Table& table, std::size_t index, std::vector<std::string> cells) {
        const profiler::Site& site = sites[index];
        cells.emplace(cells.begin(),
                      site.kernel.empty() ? graph.name(site.nodes.front()) : std::string_view(site.kernel));
        table.rows.push_back(
            {std::move(cells), site.events.front(), nullptr, site.nodes.empty() ? NodeId() : site.nodes.back()});
    };
    Table nodes{"Nodes", {"Node or kernel", "Forward", "Predicted", "Backward", "Share"}};
    for (const std::size_t index : heaviestOf(sites.size(), [&](std::size_t at) { return sites[at].time(); })) {
        const profiler::Site& site = sites[index];
        const auto limit = result.predictions[index].limit;
        add(nodes, index,
            {site.forward > 0 ? timeText(site.forward) : "", limit ? timeText(*limit) : "",
             site.backward > 0 ? timeText(site.backward) : "", formatPercent(site.time(), result.trace->totalCost)});
    }
    Table slow{"Furthest below the limit", {"Node or kernel", "Measured", "Predicted", "Reaches"}};
    const auto lost = [&](std::size_t at) {
        const Prediction& prediction = result.predictions[at];
        return result.trace->hasWork && prediction.limit ? prediction.measured - *prediction.limit : 0;
    };
    for (const std::size_t index : heaviestOf(sites.size(), lost)) {
        const auto& [measured, flops, limit] = result.predictions[index];
        add(slow, index, {timeText(measured), timeText(*limit), formatPercent(*limit, measured)});
    }
    tables.push_back(std::move(nodes));
    tables.push_back(std::move(slow));
}

/// Drops the columns that are empty in every row, and the tables that have no rows.
std::vector<Table> tidied(std::vector<Table> tables)
{
    std::erase_if(tables, [](const Table& table) { return table.rows.empty(); });
    for (Table& table : tables) {
        for (std::size_t column = table.columns.size(); --column > 0;) {
            if (std::ranges::any_of(table.rows, [&](const Table::Row& row) { return !row.cells[column].empty(); }))
                continue;
            table.columns.erase(table.columns.begin() + static_cast<std::ptrdiff_t>(column));
            for (Table::Row& row : table.rows)
                row.cells.erase(row.cells.begin() + static_cast<std::ptrdiff_t>(column));
        }
    }
    return tables;
}

} // namespace

std::string timeText(double nanoseconds)
{
    return formatSeconds(nanoseconds / 1e9);
}

Lines sentencesOf(const Trace& trace)
{
    const kineto::Breakdown& figures = trace.breakdown;
    const std::string steps = trace.steps.empty() ? "" : " in " + counted(trace.steps.size(), "step");
    Lines lines;
    if (trace.hasWork) {
        if (figures.spansCompiling()) {
            lines.push_back(concat("After compiling, the GPU was busy for ",
                                   formatPercent(figures.busyAfterCompiling, figures.spanAfterCompiling), " of ",
                                   timeText(figures.spanAfterCompiling), "."));
        }
        lines.push_back(concat(figures.spansCompiling() ? "With compiling, it" : "The GPU", " was busy for ",
                               formatPercent(figures.busy, figures.span), " of ", timeText(figures.span), steps, "."));
        lines.push_back(concat(counted(figures.kernelCount, "kernel"), trace.gpu.empty() ? "" : " on " + trace.gpu,
                               ": ", timeText(figures.compute), " of compute",
                               figures.communication == 0
                                   ? ""
                                   : concat(", and ", timeText(figures.communication), " of communication, of which ",
                                            timeText(figures.exposedCommunication), " is exposed"),
                               figures.span > figures.busy ? ". Idle for " + timeText(figures.span - figures.busy) : "",
                               "."));
    } else {
        lines.push_back(concat("Operators ran on the host for ", timeText(trace.totalCost), steps,
                               trace.compiledAt > trace.start ? ", without compiling." : "."));
        lines.emplace_back("The trace has no GPU work, so all times are the host's.");
    }
    if (trace.isCutOff)
        lines.emplace_back("The trace is cut off, and these figures cover only what it holds.");
    return lines;
}

std::vector<Table> tablesOf(const Trace& trace)
{
    Table gaps{"Idle gaps", {"The host was in", "At", "Idle"}};
    for (const kineto::Gap& gap : trace.breakdown.gaps) {
        gaps.rows.push_back({{std::string(gap.host.valid() ? trace.name(gap.host) : "(nothing that was recorded)"),
                              timeText(static_cast<double>(gap.start - trace.start)),
                              timeText(static_cast<double>(gap.end - gap.start))},
                             gap.host,
                             &gap});
    }
    return tidied({totalsTable("Kernels", "Kernel", trace.breakdown.kernels, trace.totalCost),
                   totalsTable("Operators", "Operator", trace.breakdown.operators, trace.totalCost), std::move(gaps)});
}

Lines sentencesOf(const ProfileResult& result)
{
    Lines lines;
    if (result.measured && !result.measured->refusal.empty()) {
        lines.push_back(concat("Nothing is placed: ", result.measured->refusal, "."));
    } else if (result.measured && !result.measured->graphs.empty()) {
        lines.push_back(concat(formatPercent(result.measured->placed), " of the time found its node",
                               result.measured->placed < 0.9995 ? ", and the rest is left out" : "", "."));
        if (!result.times)
            lines.emplace_back("This graph did not run in the profile.");
        else if (std::ranges::any_of(result.times->sites,
                                     [](const auto& site) { return site.nodes.empty() && !site.kernel.empty(); }))
            lines.emplace_back(
                "The file does not give the nodes of every kernel; record it with INDUCTOR_PROVENANCE=1.");
    }
    if (std::ranges::any_of(result.predictions, [](const Prediction& each) { return each.limit.has_value(); }))
        lines.push_back(concat("Predicted times are at the limit of ", result.gpu->name, "."));
    if (result.step) {
        lines.push_back(concat("The predicted training step, ", step::subjectText(*result.step), ", peaks at ",
                               step::peakText(*result.step), "; the snapshot at ",
                               formatBytes(static_cast<double>(result.snapshot->fullest()->peak.allocated)), "."));
    }
    return lines;
}

std::vector<Table> tablesOf(const ProfileResult& result, const Graph& graph)
{
    std::vector<Table> tables;
    if (result.times) {
        tables.push_back(moduleTable(result));
        addSiteTables(result, graph, tables);
        // Kernels that span modules count for none of them, so the modules may leave out what matters.
        double inModules = 0;
        for (const auto& [path, module] : result.modules)
            inModules += path.empty() || contains(path, ".") ? 0 : module.time();
        if (2 * inModules < result.times->time())
            std::swap(tables[0], tables[1]);
    }
    Table held{"Peak by module", {"Module", "Alive", "Share"}};
    for (const auto& [name, bytes] :
         std::span(result.bytesByModule).first(std::min(result.bytesByModule.size(), MostTableRows))) {
        const auto peak = static_cast<double>(result.snapshot->fullest()->peak.allocated);
        held.rows.push_back(
            {{name, formatBytes(static_cast<double>(bytes)), formatPercent(static_cast<double>(bytes), peak)}});
    }
    Table predicted{"Predicted peak", {"Kind", "Predicted"}};
    for (std::size_t kind = 0; result.step && kind < step::KindNames.size(); ++kind)
        predicted.rows.push_back({{std::string(step::KindNames[kind]),
                                   formatBytes(static_cast<double>(result.step->outcome.byKind[kind]))}});
    tables.push_back(std::move(held));
    tables.push_back(std::move(predicted));
    return tidied(std::move(tables));
}

std::vector<const Trace*> tracesOf(const Document& document)
{
    std::vector<const Trace*> traces = document.attached<Trace>();
    std::ranges::stable_sort(traces, {}, &Trace::rank);
    return traces;
}

Straggler stragglerOf(const Document& document)
{
    std::vector<const Trace*> traces = tracesOf(document);
    if (traces.size() < 2 || !traces.front()->rank || traces.front()->rank == traces.back()->rank)
        return {};
    Straggler result{.table = {"Ranks", {"Rank", "Busy", "Compute", "Collectives", "Exposed"}}};
    const auto waits = [](const Trace* trace) { return trace->breakdown.communication; };
    const bool areAlike =
        std::ranges::adjacent_find(traces, {}, &Trace::rank) == traces.end() &&
        std::ranges::all_of(traces, [&](const Trace* trace) {
            return waits(trace) > 0 && !trace->isCutOff && trace->steps.size() == traces.front()->steps.size();
        });
    std::ranges::stable_sort(traces, {}, waits);
    for (const Trace* trace : std::span(traces).first(std::min(traces.size(), MostTableRows))) {
        const kineto::Breakdown& figures = trace->breakdown;
        if (trace->hasWork) {
            result.table.rows.push_back(
                {{std::to_string(*trace->rank), formatPercent(figures.busy, figures.span), timeText(figures.compute),
                  timeText(figures.communication), timeText(figures.exposedCommunication)}});
        }
    }
    constexpr double Notable = 0.01; // of the span
    const Trace* typical = traces[traces.size() / 2];
    if (!areAlike) {
        result.sentence = "The straggler is not known: that takes one whole trace for each rank, of the same steps, "
                          "with NCCL's kernels.";
    } else if (const double lead = waits(typical) - waits(traces.front()); lead > Notable * typical->breakdown.span) {
        result.rank = traces.front()->rank;
        result.sentence =
            concat("Of these ", counted(traces.size(), "rank"), ", rank ", std::to_string(*result.rank),
                   " is the straggler: a typical other spends ", timeText(lead), " longer in collectives.");
    } else {
        result.sentence = concat("None of these ", counted(traces.size(), "rank"), " keeps the others waiting.");
    }
    return result;
}

} // namespace fxlens::profile
