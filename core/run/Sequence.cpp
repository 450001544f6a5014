#include "core/run/Sequence.h"

#include "core/base/Text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <set>

namespace fxlens::ranks {
namespace {

/// How far a graph is lowered. Inductor may reorder, merge or drop collectives, so later is closer to what runs.
enum Level : std::uint8_t { Other, Dynamo, Aot, PostGrad, LevelCount };
enum Direction : std::uint8_t { Forward, Backward };

/// Of one frame. Dynamo gives up there too.
constexpr std::size_t MostCompilations = 256;

using Graphs = std::vector<std::size_t>;

struct Compilation {
    std::string_view id;
    std::array<std::array<Graphs, LevelCount>, 2> stages; ///< By direction and level. DDP makes several of one stage.
    std::array<Graphs, 2> chosen;

    [[nodiscard]] std::string_view frame() const { return id.substr(0, id.rfind('/')); }
    /// The levels that are whole, as bits.
    [[nodiscard]] unsigned levels(Direction direction) const
    {
        const auto& graphs = stages[direction];
        unsigned bits = 0;
        for (const Level level : {Other, Dynamo, Aot, PostGrad})
            bits |= graphs[level].empty() ? 0 : 1U << level;
        return graphs[Aot].empty() || graphs[Aot].size() == graphs[PostGrad].size() ? bits : bits & ~(1U << PostGrad);
    }
};

struct Rank {
    std::vector<Compilation> compilations;
    std::map<std::string_view, std::size_t> indices; ///< By id.
    bool tracedTwice = false;
    /// The compilations of each function, first to last, with the functions in order of their first.
    std::vector<std::vector<const Compilation*>> frames;
};

Level levelOf(const GraphInfo& info)
{
    if (info.stage == "forward" || info.stage == "backward")
        return Aot;
    if (info.stage == "post-grad")
        return PostGrad;
    return info.stage == "dynamo" ? Dynamo : Other;
}

/// A trace records both of Inductor's graphs under one name. The backward one takes the gradients of the outputs.
Direction directionOf(const Graph& graph)
{
    if (graph.info.stage != "post-grad")
        return graph.info.stage == "backward" ? Backward : Forward;
    return contains(graph.info.name, "backward") || graph.find("tangents_1").valid() ? Backward : Forward;
}

void addGraph(const Document& document, std::size_t index, Rank& rank)
{
    const GraphInfo& info = document.graphs[index].info;
    const auto [entry, isNew] = rank.indices.try_emplace(info.compileId, rank.compilations.size());
    Compilation& compilation =
        isNew ? rank.compilations.emplace_back(Compilation{info.compileId}) : rank.compilations[entry->second];
    const Level level = levelOf(info);
    Graphs& peers = compilation.stages[directionOf(document.graphs[index])][level];
    const GraphInfo* peer = peers.empty() ? nullptr : &document.graphs[peers.front()].info;
    if (peer && level == Dynamo && !info.compileId.empty()) { // the job, or Dynamo, started again
        rank.tracedTwice |= peer->file != info.file;
        compilation.stages = {};
    } else if (peer && (peer->stage != info.stage || (level == PostGrad && peer->name != info.name))) {
        return; // another print of the same graph
    }
    peers.push_back(index);
}

void chooseStages(std::map<std::int64_t, Rank>& ranks)
{
    std::map<std::pair<std::string_view, Direction>, unsigned> common;
    for (const auto& [number, rank] : ranks) {
        for (const Compilation& compilation : rank.compilations) {
            for (const Direction direction : {Forward, Backward}) {
                if (const unsigned levels = compilation.levels(direction); levels != 0)
                    common.try_emplace({compilation.id, direction}, levels).first->second &= levels;
            }
        }
    }
    for (auto& [number, rank] : ranks) {
        for (Compilation& compilation : rank.compilations) {
            for (const Direction direction : {Forward, Backward}) {
                const unsigned shared = common[{compilation.id, direction}] & ~(1U << Other);
                if (const unsigned levels = shared != 0 ? shared : compilation.levels(direction); levels != 0)
                    compilation.chosen[direction] = compilation.stages[direction][std::bit_width(levels) - 1];
                if (direction == Forward && shared == 1U << Dynamo) // some rank got no further
                    break;
            }
        }
    }
}

/// Nullopt unless each graph has a record of its runs.
std::optional<RankRuns> recordedRuns(const Document& document, const Rank& rank)
{
    RankRuns runs{.end = RecordedRuns::End::Whole};
    std::vector<std::pair<std::int64_t, std::size_t>> positionsAndGraphs;
    for (const Compilation& compilation : rank.compilations) {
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
std::string patternOf(const Document& document, const Compilation& compilation, Programs& programs)
{
    std::string pattern;
    for (const Graphs& graphs : compilation.chosen) {
        for (const std::size_t index : graphs) {
            const Program& program = programs.of(document.graphs[index]);
            for (const Collective& each : program.collectives)
                pattern += concat(each.kind, " ", groupName(document.graphs[index], program.groups[each.group]), ";");
        }
    }
    return pattern;
}

void gatherFrames(Rank& rank)
{
    std::map<std::string_view, std::size_t> indices;
    for (const Compilation& compilation : rank.compilations) {
        const auto [entry, isNew] = indices.try_emplace(compilation.frame(), indices.size());
        (isNew ? rank.frames.emplace_back() : rank.frames[entry->second]).push_back(&compilation);
    }
}

/// Ranks recompile for reasons of their own, such as the length of a batch. Where they do not all recompile as often,
/// this keeps only the recompilations that bring other collectives.
void dropRepeats(const Document& document, std::map<std::int64_t, Rank>& ranks, std::size_t frame, Programs& programs)
{
    const std::size_t count = ranks.begin()->second.frames[frame].size();
    if (std::all_of(ranks.begin(), ranks.end(), [&](auto& each) { return each.second.frames[frame].size() == count; }))
        return;
    for (auto& [number, rank] : ranks) {
        std::vector<const Compilation*> kept;
        std::set<std::string> patterns{""};
        for (const Compilation* compilation : rank.frames[frame]) {
            if (patterns.insert(patternOf(document, *compilation, programs)).second || kept.empty())
                kept.push_back(compilation);
        }
        rank.frames[frame] = std::move(kept);
    }
}

/// For each step after the first, the frames that run in it. Frames can be paired up only if all ranks have the same.
std::vector<std::vector<std::size_t>> laterSteps(const Document& document, std::map<std::int64_t, Rank>& ranks,
                                                 Programs& programs)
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

void addStep(const std::vector<const Compilation*>& compilations, Graphs& graphs)
{
    for (const Compilation* each : compilations)
        graphs.insert(graphs.end(), each->chosen[Forward].begin(), each->chosen[Forward].end());
    for (auto each = compilations.rbegin(); each != compilations.rend(); ++each)
        graphs.insert(graphs.end(), (*each)->chosen[Backward].rbegin(), (*each)->chosen[Backward].rend());
}

RankRuns assumedRuns(const Rank& rank, const std::vector<std::vector<std::size_t>>& later)
{
    RankRuns runs;
    std::vector<const Compilation*> compilations;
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

std::vector<RankRuns> findRuns(const Document& document, std::size_t runsAgo, Programs& programs)
{
    std::map<std::int64_t, Rank> ranks;
    for (std::size_t index = 0; index < document.graphs.size(); ++index) {
        if (const GraphInfo& info = document.graphs[index].info; info.rank && !info.parent && info.standsIn(runsAgo))
            addGraph(document, index, ranks[*info.rank]);
    }
    if (ranks.size() < 2)
        return {};
    for (auto& [number, rank] : ranks) {
        if (rank.compilations.size() > 1) // beside the compilations, a graph that belongs to none is a copy
            std::erase_if(rank.compilations, [](const Compilation& each) { return each.id.empty(); });
        gatherFrames(rank);
    }
    chooseStages(ranks);
    const auto later = laterSteps(document, ranks, programs);

    std::vector<RankRuns> result;
    for (const auto& [number, rank] : ranks) {
        std::optional<RankRuns> recorded = recordedRuns(document, rank);
        RankRuns& runs = result.emplace_back(recorded ? std::move(*recorded) : assumedRuns(rank, later));
        runs.rank = number;
        runs.tracedTwice = rank.tracedTwice;
    }
    return result;
}

} // namespace fxlens::ranks
