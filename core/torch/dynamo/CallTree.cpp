#include "core/torch/dynamo/CallTree.h"

namespace fxlens::dynamo {

void CallTree::add(NodeId node, std::span<const Level> levels)
{
    const auto position = static_cast<std::uint32_t>(nodes.size());
    const auto openStep = [&](Step step, CallId call) {
        step.first = position;
        step.call = call;
        return steps.add(step);
    };
    if (m_open.empty())
        m_open.push_back({0, openStep({}, calls.add({}))});

    for (std::size_t depth = 1; depth <= levels.size(); ++depth) {
        const Level& level = levels[depth - 1];
        if (depth >= m_open.size() || m_open[depth].id != level.id) {
            m_open.resize(depth);
            PythonCall call = level.call;
            call.first = position;
            call.caller = m_open.back().step;
            m_open.push_back({level.id, openStep(level.step, calls.add(call))});
        } else if (steps[m_open[depth].step].instruction != level.step.instruction) {
            m_open.resize(depth + 1);
            m_open.back().step = openStep(level.step, steps[m_open.back().step].call);
        }
    }
    m_open.resize(levels.size() + 1);
    for (const Open& open : m_open)
        steps[open.step].last = calls[steps[open.step].call].last = position + 1;
    nodes.push_back(node);
    stepAt.push_back(m_open.back().step);
}

void CallTree::finish()
{
    std::vector<std::pair<CallId, StepId>> stepEntries;
    for (const StepId step : steps.ids())
        stepEntries.emplace_back(steps[step].call, step);
    std::vector<std::pair<StepId, CallId>> calleeEntries;
    for (const CallId call : calls.ids()) {
        if (call != Root)
            calleeEntries.emplace_back(calls[call].caller, call);
    }
    stepsOf = {calls.size(), stepEntries};
    calleesOf = {steps.size(), calleeEntries};
}

CallTree recordedCalls(const Graph& graph, std::span<const NodeId> nodes)
{
    CallTree tree;
    std::vector<CallTree::Level> levels;
    for (const NodeId node : nodes) {
        levels.clear();
        for (const CallFrame& frame : graph.calls(node)) {
            levels.push_back({frame.id,
                              {.function = frame.function,
                               .module = frame.module,
                               .skipped = frame.skipped,
                               .irregular = frame.irregular,
                               .takesObjects = frame.takesObjects},
                              {.instruction = frame.step, .line = frame.line, .blocks = frame.blocks}});
        }
        tree.add(node, levels);
    }
    tree.finish();
    return tree;
}

} // namespace fxlens::dynamo
