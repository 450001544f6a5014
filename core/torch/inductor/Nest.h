#pragma once

#include "core/torch/inductor/Program.h"

namespace fxlens::inductor {

/// The addresses in one storage that a loop nest touches, in order.
struct Access {
    StorageId storage;
    IndexId addresses;
    friend auto operator<=>(const Access&, const Access&) = default;
};

/// The sizes of loops, outermost first, each as the id of a shape.
struct Loops {
    IndexId parallel;
    IndexId reduced;
    bool operator==(const Loops&) const = default;
};

/// One or more steps that run as one kernel.
struct Nest {
    std::vector<StepId> steps;  ///< Empty once it is part of another, or if nothing needs it.
    std::vector<Access> reads;  ///< Sorted, and without those that match its own writes.
    std::vector<Access> writes; ///< Sorted.
    Loops loops;                ///< Of its first reduction, or else of its first step.
    IndexId shape;              ///< That of all its steps, or invalid if they differ.
    std::uint32_t first = 0;    ///< Its first and last step's places among those that run.
    std::uint32_t last = 0;
    bool generated = false;
    bool reduces = false;
    bool onGpu = false;

    // The CPU can also run different nests one after another inside the outer loops that they have in common.
    std::size_t commonLoops = 0; ///< 0 for a plain nest.
    Loops firstLoops;
    Loops lastLoops;
};

/// A step alone, with its loops ordered for locality and joined wherever all its addresses allow.
[[nodiscard]] Nest nestOf(Program& program, StepId id);
/// Joins `second` to `first`, either into the same loops or, with `commonLoops`, after it inside that many.
void absorb(const Indexing& indices, Nest& first, Nest& second, std::size_t commonLoops);

/// Drops the steps that nothing needs, and fuses the rest as Inductor's scheduler does: in rounds, the pairs that save
/// most memory traffic first, and never across a path that leaves a pair and comes back. The result is in an order in
/// which it can run.
[[nodiscard]] std::vector<Nest> schedule(Program& program, const Config& config, const std::stop_token& stop);

} // namespace fxlens::inductor
