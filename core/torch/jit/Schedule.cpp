#include "core/torch/jit/Schedule.h"

#include <algorithm>

namespace fxlens::fusion {
namespace {

constexpr std::uint64_t Spacing = std::uint64_t{1} << 40;
constexpr std::int64_t BudgetForAny = 20'000'000;
constexpr std::int64_t BudgetPerStep = 100;
constexpr std::int64_t ShortSearch = 64;

/// Appends the shorter to the longer.
template <typename T>
void takeAll(std::vector<T>& into, std::vector<T>& from)
{
    if (into.size() < from.size())
        into.swap(from);
    into.insert(into.end(), from.begin(), from.end());
    from = {};
}

} // namespace

Schedule::Schedule(const Program& program)
    : m_program(program)
    , m_units(program.steps.size())
    , m_userCounts(program.producers.size(), 0)
    , m_budget(BudgetForAny + BudgetPerStep * std::ssize(program.steps))
{
    for (const StepId id : program.steps.ids()) {
        const Step& step = program.steps[id];
        Unit& unit = m_units[id];
        unit.parent = id;
        unit.previous = std::exchange(m_last, id);
        (unit.previous.valid() ? m_units[unit.previous].next : m_first) = id;
        for (const StepId needed : step.needs) {
            const bool isHazard = std::ranges::binary_search(step.hazards, needed);
            unit.needs.push_back({needed, isHazard});
            m_units[needed].followers.push_back({id, isHazard});
        }
        step.forEachOperand([&](const Operand& operand) {
            if (operand.result.valid())
                unit.inputs.push_back(operand.result);
        });
        std::ranges::sort(unit.inputs);
        unit.inputs.erase(std::unique(unit.inputs.begin(), unit.inputs.end()), unit.inputs.end());
        for (const ResultId input : unit.inputs) {
            if (m_userCounts[input]++ == 0)
                m_units[program.producers[input]].outputs.push_back(input);
        }
    }
    renumber();
}

StepId Schedule::unitOf(StepId step)
{
    while (m_units[step].parent != step)
        step = m_units[step].parent = m_units[m_units[step].parent].parent;
    return step;
}

std::vector<ResultId> Schedule::inputs(StepId unit)
{
    std::vector<ResultId> results = m_units[unit].inputs;
    std::ranges::sort(results, std::greater(),
                      [&](ResultId result) { return std::pair(position(producerOf(result)), result); });
    return results;
}

bool Schedule::isUsedOnlyBy(ResultId result, StepId unit) const
{
    return m_userCounts[result] == (std::ranges::binary_search(m_units[unit].inputs, result) ? 1U : 0U);
}

/// The search goes on from whatever is nearest to `unit`, and so meets an obstacle soon.
Schedule::Obstacle Schedule::findDependents(StepId mover, StepId unit, std::vector<StepId>& dependents)
{
    const bool down = position(mover) < position(unit);
    const auto isFurther = [&](StepId a, StepId b) {
        return down ? position(a) < position(b) : position(a) > position(b);
    };
    std::int64_t allowance = std::max(m_budget, ShortSearch);
    std::vector<StepId> frontier{mover};
    m_units[mover].behindHazard = false;
    ++m_searches;
    while (!frontier.empty()) {
        std::ranges::pop_heap(frontier, isFurther);
        const StepId from = frontier.back();
        frontier.pop_back();
        std::vector<Link>& links = down ? m_units[from].followers : m_units[from].needs;
        allowance -= std::ssize(links);
        if (allowance < 0) {
            m_cutShort = true;
            return Obstacle::TooFar;
        }
        m_budget -= std::ssize(links);
        std::erase_if(links, [&](const Link& link) { return unitOf(link.other) == from; });
        for (const Link& link : links) {
            const StepId to = unitOf(link.other);
            const bool behindHazard = link.isHazard || m_units[from].behindHazard;
            if (to == unit && (from != mover || !down))
                return behindHazard ? Obstacle::Write : Obstacle::Path;
            if (!isFurther(to, unit) || std::exchange(m_units[to].lastSearch, m_searches) == m_searches)
                continue;
            m_units[to].behindHazard = behindHazard;
            dependents.push_back(to);
            frontier.push_back(to);
            std::ranges::push_heap(frontier, isFurther);
        }
    }
    return Obstacle::None;
}

void Schedule::unlink(StepId unit)
{
    const StepId before = m_units[unit].previous;
    const StepId after = m_units[unit].next;
    (before.valid() ? m_units[before].next : m_first) = after;
    (after.valid() ? m_units[after].previous : m_last) = before;
}

/// `place` is invalid for the front of the list.
void Schedule::insertAfter(StepId place, std::span<const StepId> units)
{
    const StepId after = place.valid() ? m_units[place].next : m_first;
    std::uint64_t next = place.valid() ? position(place) : 0;
    const std::uint64_t stride = ((after.valid() ? position(after) : next + Spacing) - next) / (units.size() + 1);
    for (const StepId unit : units) {
        m_units[unit].position = next += stride;
        m_units[unit].previous = place;
        (place.valid() ? m_units[place].next : m_first) = unit;
        place = unit;
    }
    m_units[place].next = after;
    (after.valid() ? m_units[after].previous : m_last) = place;
    if (stride == 0)
        renumber();
}

void Schedule::renumber()
{
    std::uint64_t next = 0;
    for (StepId unit = m_first; unit.valid(); unit = m_units[unit].next)
        m_units[unit].position = next += Spacing;
    m_budget -= std::ssize(m_units);
}

void Schedule::absorb(StepId mover, StepId unit)
{
    Unit& from = m_units[mover];
    Unit& into = m_units[unit];
    from.parent = unit;
    into.size += from.size;
    takeAll(into.needs, from.needs);
    takeAll(into.followers, from.followers);
    takeAll(into.inputs, from.inputs);
    takeAll(into.outputs, from.outputs);
    std::ranges::sort(into.inputs);
    ResultId before;
    std::erase_if(into.inputs, [&](ResultId input) {
        const bool goes = std::exchange(before, input) == input || producerOf(input) == unit;
        m_userCounts[input] -= goes ? 1 : 0;
        return goes;
    });
    std::erase_if(into.outputs, [&](ResultId output) { return m_userCounts[output] == 0; });
}

Schedule::Obstacle Schedule::merge(StepId mover, StepId unit)
{
    if (m_program.steps[mover].stretch != m_program.steps[unit].stretch)
        return Obstacle::SideEffect;
    std::vector<StepId> dependents;
    if (const Obstacle obstacle = findDependents(mover, unit, dependents); obstacle != Obstacle::None)
        return obstacle;
    if (!dependents.empty() && m_budget < 0) { // moving them may take a renumbering
        m_cutShort = true;
        return Obstacle::TooFar;
    }
    const bool down = position(mover) < position(unit);
    unlink(mover);
    std::ranges::sort(dependents, {}, [&](StepId dependent) { return position(dependent); });
    for (const StepId dependent : dependents)
        unlink(dependent);
    if (!dependents.empty())
        insertAfter(down ? unit : previous(unit), dependents);
    absorb(mover, unit);
    return Obstacle::None;
}

} // namespace fxlens::fusion
