#include "core/run/Sequence.h"

#include "core/base/Text.h"
#include "core/run/Compilations.h"
#include "core/torch/c10d/Program.h"

#include <algorithm>
#include <array>
#include <bit>
#include <set>

namespace fxlens {
namespace {

using Graphs = Stages::Graphs;
constexpr Stages::Direction Directions[] = {Stages::Forward, Stages::Backward};

/// Of one frame. Dynamo gives up there too.
constexpr std::size_t MostCompilations = 256;

/// A compilation, and the stage that stands for it.
struct Chosen : Stages {
    std::array<Graphs, 2> chosen; ///< By direction.

    [[nodiscard]] std::string_view frame() const { return id.substr(0, id.rfind('/')); }
    /// The levels that are whole, as bits.
    [[nodiscard]] unsigned levels(Direction direction) const
    {
        const auto& own = graphs[direction];
        unsigned bits = 0;
        for (const Level level : {Other, Dynamo, Aot, PostGrad})
            bits |= own[level].empty() ? 0 : 1U << level;
        return own[Aot].empty() || own[Aot].size() == own[PostGrad].size() ? bits : bits & ~(1U << PostGrad);
    }
};

struct Process {
    std::vector<Chosen> compilations;
    /// The compilations of each function, first to last, with the functions in order of their first.
    std::vector<std::vector<const Chosen*>> frames;
};

void chooseStages(std::map<std::int64_t, Process>& ranks)
{
    std::map<std::pair<std::string_view, Stages::Direction>, unsigned> common;
    for (const auto& [number, rank] : ranks) {
        for (const Chosen& compilation : rank.compilations) {
            for (const auto direction : Directions) {
                if (const unsigned levels = compilation.levels(direction); levels != 0)
                    common.try_emplace({compilation.id, direction}, levels).first->second &= levels;
            }
        }
    }
    for (auto& [number, rank] : ranks) {
        for (Chosen& compilation : rank.compilations) {
            for (const auto direction : Directions) {
                const unsigned shared = common[{compilation.id, direction}] & ~(1U << Stages::Other);
                if (const unsigned levels = shared != 0 ? shared : compilation.levels(direction); levels != 0)
                    compilation.chosen[direction] = compilation.graphs[direction][std::bit_width(levels) - 1];
                if (direction == Stages::Forward && shared == 1U << Stages::Dynamo) // some rank got no further
                    break;
            }
        }
    }
}

/// Nullopt unless each graph has a record of its runs.
std::optional<Sequence> recordedRuns(const Document& document, const Process& rank)
{
    Sequence runs{.end = RecordedRuns::End::Whole};
    std::vector<std::pair<std::int64_t, std::size_t>> positionsAndGraphs;
    for (const Chosen& compilation : rank.compilations) {
        for (const Graphs& graphs : compilation.chosen) {
            for (const std::size_t graph : graphs) {
                const std::optional<RecordedRuns>& recorded = document.graphs[graph].info.runs;
                if (!recorded)
                    return std::nullopt;
                runs.end = std::max(*runs.end, recorded->end);
                for (const std::int64_t position : recorded->positions)
                    positionsAndGraphs.emplace_back(position, graph);
            }
        }
    }
    std::sort(positionsAndGraphs.begin(), positionsAndGraphs.end());
    for (const auto& [position, graph] : positionsAndGraphs)
        runs.graphs.push_back(graph);
    return runs;
}

/// The kinds and groups of a compilation's collectives. Empty if it has none.
std::string patternOf(const Document& document, const Chosen& compilation, ranks::Programs& programs)
{
    std::string pattern;
    for (const Graphs& graphs : compilation.chosen) {
        for (const std::size_t index : graphs) {
            const ranks::Program& program = programs.of(document.graphs[index]);
            for (const ranks::Collective& each : program.collectives)
                pattern +=
                    concat(each.kind, " ", ranks::groupName(document.graphs[index], program.groups[each.group]), ";");
        }
    }
    return pattern;
}

void gatherFrames(Process& rank)
{
    std::map<std::string_view, std::size_t> indices;
    for (const Chosen& compilation : rank.compilations) {
        const auto [entry, isNew] = indices.try_emplace(compilation.frame(), indices.size());
        (isNew ? rank.frames.emplace_back() : rank.frames[entry->second]).push_back(&compilation);
    }
}

/// Ranks recompile for reasons of their own, such as the length of a batch. Where they do not all recompile as often,
/// this keeps only the recompilations that bring other collectives.
void dropRepeats(const Document& document, std::map<std::int64_t, Process>& ranks, std::size_t frame,
                 ranks::Programs& programs)
{
    const std::size_t count = ranks.begin()->second.frames[frame].size();
    if (std::all_of(ranks.begin(), ranks.end(), [&](auto& each) { return each.second.frames[frame].size() == count; }))
        return;
    for (auto& [number, rank] : ranks) {
        std::vector<const Chosen*> kept;
        std::set<std::string> patterns{""};
        for (const Chosen* compilation : rank.frames[frame]) {
            if (patterns.insert(patternOf(document, *compilation, programs)).second || kept.empty())
                kept.push_back(compilation);
        }
        rank.frames[frame] = std::move(kept);
    }
}

/// For each step after the first, the frames that run in it. Frames can be paired up only if all ranks have the same.
std::vector<std::vector<std::size_t>> laterSteps(const Document& document, std::map<std::int64_t, Process>& ranks,
                                                 ranks::Programs& programs)
{
    const auto& frames = ranks.begin()->second.frames;
    for (const auto& [number, rank] : ranks) {
        if (!std::equal(frames.begin(), frames.end(), rank.frames.begin(), rank.frames.end(),
                        [](const auto& a, const auto& b) { return a.front()->frame() == b.front()->frame(); }))
            return {};
    }
    std::vector<std::vector<std::size_t>> steps;
    for (std::size_t frame = 0; frame < frames.size(); ++frame) {
        dropRepeats(document, ranks, frame, programs);
        std::size_t most = 0;
        for (const auto& [number, rank] : ranks)
            most = std::max(most, std::min(rank.frames[frame].size(), MostCompilations));
        steps.resize(std::max(steps.size(), most - 1));
        for (std::size_t step = 0; step + 1 < most; ++step)
            steps[step].push_back(frame);
    }
    return steps;
}

void addStep(const std::vector<const Chosen*>& compilations, Graphs& graphs)
{
    for (const Chosen* each : compilations)
        graphs.insert(graphs.end(), each->chosen[Stages::Forward].begin(), each->chosen[Stages::Forward].end());
    for (auto each = compilations.rbegin(); each != compilations.rend(); ++each)
        graphs.insert(graphs.end(), (*each)->chosen[Stages::Backward].rbegin(),
                      (*each)->chosen[Stages::Backward].rend());
}

Sequence assumedRuns(const Process& rank, const std::vector<std::vector<std::size_t>>& later)
{
    Sequence runs;
    std::vector<const Chosen*> compilations;
    for (const auto& frame : rank.frames)
        compilations.push_back(frame.front());
    addStep(compilations, runs.graphs);
    for (std::size_t step = 0; step < later.size(); ++step) {
        compilations.clear();
        for (const std::size_t frame : later[step])
            compilations.push_back(rank.frames[frame][std::min(step + 1, rank.frames[frame].size() - 1)]);
        addStep(compilations, runs.graphs);
    }
    return runs;
}

} // namespace

std::vector<Sequence::Stretch> Sequence::stretches() const
{
    std::vector<Stretch> result;
    std::map<std::size_t, Graphs::const_iterator> seen; // since the last stretch
    auto first = graphs.begin();
    for (auto at = first; at != graphs.end();) {
        const auto [entry, isNew] = seen.try_emplace(*at, at);
        if (isNew) {
            ++at;
            continue;
        }
        const auto start = entry->second;
        const auto size = at - start;
        const auto count = (std::mismatch(at, graphs.end(), start).first - start) / size;
        if (count > 1 && start != first)
            result.push_back({{first, start}});
        result.push_back({{count > 1 ? start : first, at}, static_cast<std::size_t>(count)});
        first = at = start + count * size;
        seen.clear();
    }
    if (first != graphs.end())
        result.push_back({{first, graphs.end()}});
    return result;
}

std::vector<Sequence> findSequences(const Document& document, std::size_t runsAgo)
{
    auto compilations = compilationsOf(document, runsAgo);
    if (compilations.empty())
        return {};
    if (compilations.size() > 1)
        compilations.erase(std::nullopt);
    std::map<std::int64_t, Process> processes;
    for (auto& [rank, all] : compilations) {
        if (all.size() > 1) // beside the compilations, a graph that belongs to none is a copy
            std::erase_if(all, [](const Stages& each) { return each.id.empty(); });
        Process& process = processes[rank.value_or(0)];
        for (Stages& compilation : all)
            process.compilations.push_back({std::move(compilation)});
        gatherFrames(process);
    }
    chooseStages(processes);
    ranks::Programs programs;
    const auto later = laterSteps(document, processes, programs);

    std::vector<Sequence> sequences;
    for (const auto& [rank, process] : processes) {
        std::optional<Sequence> recorded = recordedRuns(document, process);
        Sequence& sequence = sequences.emplace_back(recorded ? std::move(*recorded) : assumedRuns(process, later));
        sequence.rank = rank;
        sequence.tracedTwice = std::ranges::any_of(process.compilations, &Stages::tracedTwice);
    }
    return sequences;
}

} // namespace fxlens
