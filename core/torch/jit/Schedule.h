#pragma once

#include "core/torch/jit/Program.h"

namespace fxlens::fusion {

/// The steps of a program as a list of units that can be merged. A unit is one step or several, and goes by the id
/// of one of them.
///
/// The list is always an order in which the units can run, so no merge makes a cycle. To merge two units, a search
/// looks for what lies between them and depends on the one that moves. That goes to the far side of the other unit,
/// as TorchScript's alias analysis would move it, since later decisions of the fusers depend on this order.
///
/// Searches share a budget that is linear in the program. Once it is spent, each may take only a few steps.
class Schedule
{
public:
    enum class Obstacle : std::uint8_t { None, Path, Write, SideEffect, TooFar };

    explicit Schedule(const Program& program);

    [[nodiscard]] StepId unitOf(StepId step);
    [[nodiscard]] StepId producerOf(ResultId result) { return unitOf(m_program.producers[result]); }
    /// These are invalid past either end of the list.
    [[nodiscard]] StepId last() const { return m_last; }
    [[nodiscard]] StepId previous(StepId unit) const { return m_units[unit].previous; }

    [[nodiscard]] std::uint64_t position(StepId unit) const { return m_units[unit].position; }
    [[nodiscard]] std::size_t size(StepId unit) const { return m_units[unit].size; }
    /// The results that a unit takes from others, those of the latest unit first.
    [[nodiscard]] std::vector<ResultId> inputs(StepId unit);
    /// The results that other units take from it.
    [[nodiscard]] std::span<const ResultId> outputs(StepId unit) const { return m_units[unit].outputs; }
    [[nodiscard]] std::size_t inputCount(StepId unit) const { return m_units[unit].inputs.size(); }
    /// True too if nothing uses the result.
    [[nodiscard]] bool isUsedOnlyBy(ResultId result, StepId unit) const;
    [[nodiscard]] bool isCutShort() const { return m_cutShort; }

    /// Moves `mover` next to `unit`, which may come before or after it, and makes it a part of that unit. A mover
    /// that comes later must not need the unit at all.
    Obstacle merge(StepId mover, StepId unit);

private:
    struct Link {
        StepId other;
        bool isHazard;
    };
    struct Unit {
        StepId parent;
        StepId previous;
        StepId next;
        std::uint64_t position = 0;
        std::size_t size = 1;
        std::vector<Link> needs;
        std::vector<Link> followers;
        std::vector<ResultId> inputs; ///< Sorted.
        std::vector<ResultId> outputs;
        std::uint64_t lastSearch = 0;
        bool behindHazard = false; ///< That search reached it through one.
    };

    Obstacle findDependents(StepId mover, StepId unit, std::vector<StepId>& dependents);
    void unlink(StepId unit);
    void insertAfter(StepId place, std::span<const StepId> units);
    void renumber();
    void absorb(StepId mover, StepId unit);

    const Program& m_program;
    Column<StepId, Unit> m_units;
    Column<ResultId, std::uint32_t> m_userCounts; ///< Of units, other than the producer's.
    StepId m_first;
    StepId m_last;
    std::uint64_t m_searches = 0;
    std::int64_t m_budget;
    bool m_cutShort = false;
};

} // namespace fxlens::fusion
