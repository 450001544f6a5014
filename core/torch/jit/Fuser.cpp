// Each fuser goes through the program from its end, and lets a step take in the producers of its inputs, the latest
// first, until a whole round changes nothing. They differ in their tables, and in these ways:
//
// - te treats `cat` as any other operator, takes views only from within a group, and at the end joins each group to
//   the one before it if neither needs the other.
// - The old fuser lets `cat` only end a group and `chunk` only start one. It reaches the producers of a `chunk` by
//   applying them to each part.
#include "core/torch/jit/Fuser.h"

#include "core/base/Error.h"
#include "core/torch/jit/Schedule.h"

#include <algorithm>
#include <array>

namespace fxlens::fusion {
namespace {

/// The most inputs and outputs that two units may have together, and still be merged.
constexpr std::size_t MostArguments = 128;
/// Real graphs need two or three.
constexpr int MostRounds = 32;
/// In the order of Schedule::Obstacle.
constexpr std::array<std::string_view, 5> ObstacleReasons{"", "joining its fusible neighbour would make a cycle",
                                                          "a write in place lies between it and its fusible neighbour",
                                                          "a side effect lies between it and its fusible neighbour",
                                                          "its fusible neighbour is too far away for fxlens to tell"};

class Fuser
{
public:
    Fuser(const NodeFacts& facts, const Program& program, const FuserOptions& options, const std::stop_token& stop)
        : m_facts(facts)
        , m_program(program)
        , m_fuser(options.fuser)
        , m_stop(stop)
        , m_schedule(program)
        , m_refusals(findRefusals(facts, program, options))
        , m_obstacles(program.steps.size())
        , m_isGroup(program.steps.size(), false)
    {
    }

    Grouping run()
    {
        int rounds = 0;
        for (bool changed = true; changed && rounds < MostRounds; ++rounds) {
            changed = false;
            forEachFromLast([&](StepId unit) {
                while (startsGroup(unit) && takeOneProducer(unit))
                    changed = true;
            });
        }
        if (m_fuser == JitFuser::TensorExpr)
            joinNeighbours();
        if (m_fuser == JitFuser::Old) {
            forEachFromLast([&](StepId unit) { endWithCat(unit); });
            forEachFromLast([&](StepId unit) { startWithChunks(unit); });
        }
        return grouping(m_schedule.isCutShort() || rounds == MostRounds);
    }

private:
    template <typename Visit>
    void forEachFromLast(Visit visit)
    {
        for (StepId unit = m_schedule.last(); unit.valid(); unit = m_schedule.previous(unit)) {
            throwIfStopped(m_stop);
            visit(unit);
        }
    }

    /// Whether the unit is still that operator alone. For the old fuser, a `chunk` with its producers counts too.
    [[nodiscard]] bool is(StepId unit, std::string_view name) const
    {
        return !m_isGroup[unit] && m_facts.rule(m_program.steps[unit].node).name == name;
    }

    [[nodiscard]] bool isFusible(StepId unit) const
    {
        return m_refusals[unit].empty() && !(m_fuser == JitFuser::Old && (is(unit, "cat") || is(unit, "chunk")));
    }

    [[nodiscard]] bool isViewForTe(StepId unit) const
    {
        return m_fuser == JitFuser::TensorExpr && (is(unit, "unsqueeze") || is(unit, "chunk"));
    }

    [[nodiscard]] bool convertsNothing(StepId unit) const
    {
        const Step& step = m_program.steps[unit];
        const Value* result = m_facts.graph.output(step.node);
        return is(unit, "to") && result && step.operands[0].value && *result == *step.operands[0].value;
    }

    bool startsGroup(StepId unit)
    {
        if (!isFusible(unit) || isViewForTe(unit))
            return false;
        if (m_fuser != JitFuser::TensorExpr)
            return true;
        if (is(unit, "cat") && 2 * m_program.steps[unit].items.size() + 4 > MostArguments)
            return false;
        if (is(unit, "cat") || is(unit, "conv2d")) // each is a group even alone, which its neighbours may join
            m_isGroup[unit] = true;
        return !convertsNothing(unit);
    }

    /// A group has its constants inside, and a lone step has them as inputs.
    [[nodiscard]] std::size_t argumentCount(StepId unit) const
    {
        const Step& step = m_program.steps[unit];
        return m_schedule.outputs(unit).size() + (m_isGroup[unit] || m_schedule.size(unit) > 1
                                                      ? m_schedule.inputCount(unit)
                                                      : step.operands.size() + step.items.size());
    }

    [[nodiscard]] bool feedsOnly(StepId producer, StepId unit) const
    {
        return std::ranges::all_of(m_schedule.outputs(producer),
                                   [&](ResultId result) { return m_schedule.isUsedOnlyBy(result, unit); });
    }

    bool refuse(StepId mover, StepId unit, std::string_view why)
    {
        m_obstacles[mover] = m_obstacles[unit] = why;
        return false;
    }

    bool merge(StepId mover, StepId unit)
    {
        if (m_fuser != JitFuser::Old && m_program.steps[mover].place != m_program.steps[unit].place)
            return refuse(mover, unit, "its fusible neighbour is on another device");
        if (argumentCount(mover) + argumentCount(unit) > MostArguments)
            return refuse(mover, unit, "a kernel with it would have more than 128 arguments");
        const Schedule::Obstacle obstacle = m_schedule.merge(mover, unit);
        return obstacle == Schedule::Obstacle::None ||
               refuse(mover, unit, ObstacleReasons[static_cast<std::size_t>(obstacle)]);
    }

    bool takeOneProducer(StepId unit)
    {
        for (const ResultId input : m_schedule.inputs(unit)) {
            const StepId producer = m_schedule.producerOf(input);
            if (m_fuser == JitFuser::Old && is(producer, "chunk") && moveChunkUp(producer, unit))
                return true;
            if (!isFusible(producer) || endsWithCat(input))
                continue;
            if (isViewForTe(producer) && !m_schedule.isUsedOnlyBy(m_program.steps[producer].firstResult, unit))
                m_obstacles[producer] = "te takes a view only if one kernel has all its users";
            else if (merge(producer, unit))
                return m_isGroup[unit] = true;
        }
        return false;
    }

    void joinNeighbours()
    {
        std::vector<StepId> groups;
        forEachFromLast([&](StepId unit) {
            if (m_isGroup[unit])
                groups.push_back(unit);
        });
        StepId earlier;
        for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
            if (!earlier.valid() || !merge(*group, earlier))
                earlier = *group;
        }
    }

    /// A producer that is applied to an unused part keeps the chunk out of the group, and from moving further.
    [[nodiscard]] bool feedsDeadCopy(StepId chunk) const
    {
        return m_fuser == JitFuser::Old && m_program.steps[chunk].hasUnusedPart && m_schedule.size(chunk) > 1;
    }

    /// The producer stays with the chunk until `startWithChunks`, since only what feeds it alone may follow it.
    bool moveChunkUp(StepId chunk, StepId user)
    {
        if (!m_refusals[chunk].empty() || !feedsOnly(chunk, user) || m_schedule.inputCount(chunk) > MostArguments ||
            feedsDeadCopy(chunk))
            return false;
        for (const ResultId input : m_schedule.inputs(chunk)) {
            const StepId producer = m_schedule.producerOf(input);
            if (isFusible(producer) && !endsWithCat(input) && feedsOnly(producer, chunk) && merge(producer, chunk))
                return m_isGroup[user] = true;
        }
        return false;
    }

    [[nodiscard]] bool endsWithCat(ResultId result) const
    {
        return m_fuser == JitFuser::Old &&
               m_facts.rule(m_program.steps[m_program.producers[result]].node).name == "cat";
    }

    void endWithCat(StepId unit)
    {
        if (!is(unit, "cat") || !m_refusals[unit].empty() || argumentCount(unit) > MostArguments)
            return;
        const auto takes = [&](ResultId input) {
            const StepId producer = m_schedule.producerOf(input);
            return isFusible(producer) && !endsWithCat(input) && merge(producer, unit);
        };
        while (std::ranges::any_of(m_schedule.inputs(unit), takes))
            m_isGroup[unit] = true;
    }

    void startWithChunks(StepId unit)
    {
        const auto takes = [&](ResultId input) {
            const StepId chunk = m_schedule.producerOf(input);
            return is(chunk, "chunk") && m_refusals[chunk].empty() && feedsOnly(chunk, unit) && merge(chunk, unit);
        };
        while (m_isGroup[unit] && std::ranges::any_of(m_schedule.inputs(unit), takes)) {
        }
    }

    [[nodiscard]] std::string_view whyAlone(StepId step) const
    {
        if (!m_refusals[step].empty() || !m_obstacles[step].empty())
            return m_refusals[step].empty() ? m_obstacles[step] : m_refusals[step];
        if (m_fuser == JitFuser::Old && is(step, "cat"))
            return "the old fuser lets cat only end a group, and none of its producers is fusible";
        if (isViewForTe(step) || (m_fuser == JitFuser::Old && is(step, "chunk")))
            return "it is a view, which joins only a kernel that has all its users";
        if (m_fuser == JitFuser::TensorExpr && convertsNothing(step))
            return "it converts nothing, and so starts no group";
        return "a group needs two operators, and no neighbour could join it";
    }

    /// Empty for nearly every step in a kernel.
    std::string_view whyNotComputed(StepId step)
    {
        const StepId twin = m_program.steps[step].twin;
        if (twin.valid() && m_schedule.unitOf(twin) == m_schedule.unitOf(step))
            return "it repeats an earlier call in its group, so the fuser removes it";
        return feedsDeadCopy(step) ? "one of its parts is unused, so only its producer joins the group" : "";
    }

    Grouping grouping(bool cutShort)
    {
        Grouping result{.cutShort = cutShort};
        for (const StepId step : m_program.steps.ids()) {
            const StepId unit = m_schedule.unitOf(step);
            const bool isKernel = m_schedule.size(unit) > 1 ||
                                  (m_isGroup[unit] && m_facts.rule(m_program.steps[unit].node).name == "conv2d");
            result.units.add(unit);
            result.isKernel.add(isKernel);
            result.positions.add(m_schedule.position(unit));
            result.reasons.add(isKernel ? whyNotComputed(step) : whyAlone(step));
        }
        return result;
    }

    const NodeFacts& m_facts;
    const Program& m_program;
    JitFuser m_fuser;
    const std::stop_token& m_stop;
    Schedule m_schedule;
    Column<StepId, std::string_view> m_refusals;
    Column<StepId, std::string_view> m_obstacles; ///< What last kept each unit from a merge.
    Column<StepId, bool> m_isGroup;
};

} // namespace

Grouping runFuser(const NodeFacts& facts, const Program& program, const FuserOptions& options,
                  const std::stop_token& stop)
{
    return Fuser(facts, program, options, stop).run();
}

} // namespace fxlens::fusion
