#pragma once

#include "core/torch/jit/RunOrder.h"

#include <unordered_map>

namespace fxlens::fusion {

/// Finds the calls that the executor removes before it fuses. Steps are offered to it in the order of the run.
class Tidying
{
public:
    Tidying(const NodeFacts& facts, const RunOrder& run, const Program& program);

    /// Whether all its operands are constant, so that it is computed once and for all.
    [[nodiscard]] bool isConstant(const Step& step) const;
    /// The operand that it gives back unchanged, as `x * 1` and `x.t().t()` do. Null if there is none.
    [[nodiscard]] const Operand* unchangedOperand(const Step& step, bool knowsTypes) const;
    /// An earlier step that computes the same. If there is none, `step` is remembered as the program's next.
    [[nodiscard]] StepId earlierTwin(const Step& step);

private:
    [[nodiscard]] bool isPure(const Step& step) const;
    [[nodiscard]] bool mayShare(NodeId a, NodeId b) const;
    [[nodiscard]] std::string keyOf(const Step& step) const;

    const NodeFacts& m_facts;
    const RunOrder& m_run;
    const Program& m_program;
    std::unordered_map<std::string, StepId> m_seen;
};

} // namespace fxlens::fusion
