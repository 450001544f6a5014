#include "core/torch/jit/Program.h"

#include "core/base/Text.h"
#include "core/graph/Items.h"
#include "core/torch/jit/Tidying.h"
#include "core/torch/ops/DeviceMap.h"

#include <algorithm>

namespace fxlens::fusion {
namespace {

using Kind = Operand::Kind;

/// Tuples with more items than this are not seen through, which keeps the number of edges linear.
constexpr std::size_t LargestTuple = 16;

template <typename T>
void sortDistinct(std::vector<T>& items)
{
    std::ranges::sort(items);
    items.erase(std::unique(items.begin(), items.end()), items.end());
}

class ProgramBuilder
{
public:
    ProgramBuilder(const NodeFacts& facts, const ProgramOptions& options)
        : m_facts(facts)
        , m_graph(facts.graph)
        , m_options(options)
        , m_run(facts, options.dependencies)
        , m_tidying(facts, m_run, m_program)
        , m_fates(m_graph.nodeCount())
    {
    }

    Program build()
    {
        m_program.removals.assign(m_graph.nodeCount(), Removal::OnCycle);
        m_program.steps.reserve(m_graph.nodeCount());
        for (const NodeId node : m_run.order)
            m_program.removals[node] = m_run.alive[node] ? add(node) : Removal::Unused;
        findUnusedParts();
        return std::move(m_program);
    }

private:
    /// What became of a node.
    struct Fate {
        StepId step;                    ///< The step that computes it, if one does.
        std::vector<StepId> sources;    ///< Otherwise the steps that it needs,
        std::vector<Operand> standsFor; ///< and its results, or the items of its list.
        bool isList = false;
    };
    struct Accesses {
        StepId lastWrite;
        std::vector<StepId> readsSince;
    };

    ResultId resultOf(StepId step, std::uint32_t output, const Value* value)
    {
        ResultId result = m_program.steps[step].firstResult;
        if (output > 0) {
            const auto [entry, isNew] = m_laterResults.try_emplace({step, output}, m_program.producers.size());
            if (isNew) {
                m_program.producers.add(step);
                m_program.values.add(nullptr);
            }
            result = entry->second;
        }
        m_program.values[result] = value ? value : m_program.values[result];
        return result;
    }

    Operand computed(StepId step, std::uint32_t output, NodeId node, const Value* value)
    {
        return {.kind = Kind::Computed,
                .gives = m_facts.gives(node),
                .result = resultOf(step, output, value),
                .node = node,
                .value = value,
                .place = m_options.places[node]};
    }

    /// For an argument without items.
    Operand leafOf(Argument argument)
    {
        const NodeId node = argument.node();
        if (!node.valid())
            return {.gives = argument.is(Argument::Kind::Real) ? Gives::Real : Gives::Integer, .literal = argument};
        const Fate& fate = m_fates[node];
        if (fate.step.valid())
            return computed(fate.step, argument.output(), node, m_graph.output(node, argument.output()));
        if (fate.isList || argument.output() >= fate.standsFor.size())
            return {.literal = argument, .node = node};
        return fate.standsFor[argument.output()];
    }

    /// Recurses over the nesting of brackets, which readers bound.
    void addItems(Argument argument, Step& step)
    {
        if (argument.hasItems()) {
            for (const Argument item : m_graph.items(argument))
                addItems(item, step);
        } else if (const NodeId node = argument.node(); node.valid() && m_fates[node].isList) {
            std::ranges::copy_if(m_fates[node].standsFor, std::back_inserter(step.items),
                                 [](const Operand& item) { return item.kind != Kind::Literal; });
        } else if (const Operand item = leafOf(argument); item.kind != Kind::Literal) {
            step.items.push_back(item);
        }
    }

    void addOperand(Argument argument, std::string_view keyword, Step& step)
    {
        Operand operand{.literal = argument, .node = argument.node()};
        if (argument.hasItems() || (operand.node.valid() && m_fates[operand.node].isList)) {
            const std::size_t before = step.items.size();
            addItems(argument, step);
            if (step.items.size() > before)
                operand.kind = step.items[before].isTensor() ? Kind::Tensors : Kind::Numbers;
        } else {
            operand = leafOf(argument);
        }
        operand.keyword = keyword;
        step.operands.push_back(operand);
    }

    Step stepFor(NodeId node)
    {
        Step step{.node = node, .place = m_options.places[node], .stretch = m_stretch};
        const auto args = m_graph.args(node);
        const auto kwargs = m_graph.kwargs(node);
        step.operands.reserve(args.size() + kwargs.size() / 2);
        // `inplace` is the last parameter of the functions that have it, and no operand of their operators.
        const auto schemas = m_facts.operators[node].schemas;
        const bool endsInFlag = schemas.size() == 1 && !args.empty() && args.size() == schemas[0].parameters.size() &&
                                schemas[0].parameters.back().name == "inplace";
        for (const Argument argument : args.first(args.size() - endsInFlag))
            addOperand(argument, {}, step);
        for (std::size_t index = 0; index + 1 < kwargs.size(); index += 2)
            addOperand(kwargs[index + 1], m_graph.string(kwargs[index]), step);
        for (const NodeId input : args.empty() && kwargs.empty() ? m_graph.inputs(node) : std::span<const NodeId>())
            addOperand(Argument::ofNode(input), {}, step);

        if (step.operands.size() > 1) {
            Operand& second = step.operands[1];
            if (m_facts.rule(node).has(Mark::Commutes) && !step.operands[0].isTensor() && second.isTensor() &&
                second.keyword.empty())
                std::swap(step.operands[0], second);
            if (m_facts.rule(node).has(Mark::TakesConstantAsNumber) && second.kind == Kind::ConstantTensor &&
                second.value && second.value->shape && second.value->shape->empty())
                second = {.gives = contains(second.value->dtype, "float") ? Gives::Real : Gives::Integer,
                          .literal = second.literal};
        }
        for (const NodeId needed : m_run.needs[node]) {
            const Fate& fate = m_fates[needed];
            if (fate.step.valid())
                step.needs.push_back(fate.step);
            step.needs.insert(step.needs.end(), fate.sources.begin(), fate.sources.end());
        }
        sortDistinct(step.needs);
        return step;
    }

    [[nodiscard]] bool isSplit(const Step& step) const
    {
        if (m_facts.rule(step.node).name != "chunk" || step.operands.size() < 2 ||
            std::any_of(step.operands.begin() + 1, step.operands.end(),
                        [](const Operand& operand) { return !operand.literal.is(Argument::Kind::Integer); }))
            return false;
        const std::int64_t parts = step.operands[1].literal.integer();
        return m_graph.outputs(step.node).size() > 1 || std::ranges::all_of(m_graph.users(step.node), [&](NodeId user) {
                   return m_facts.isTorchScript
                              ? m_facts.operators[user].name == "unpack" && std::ssize(m_graph.outputs(user)) == parts
                              : itemIndex(user) >= 0;
               });
    }

    /// Negative unless the node is a `getitem` with a fixed index from the front.
    [[nodiscard]] std::int64_t itemIndex(NodeId node) const
    {
        const std::int64_t index = pickOf(m_graph, node, m_facts.operators[node]).index;
        return index <= INT32_MAX ? index : -1;
    }

    /// A list is seen through if that copies its items only once, or if they are few.
    [[nodiscard]] bool isPlainList(const Step& step) const
    {
        const auto users = m_graph.users(step.node);
        if (m_facts.operators[step.node].name != "pack" ||
            std::ranges::any_of(step.operands, [](const Operand& item) { return item.kind >= Kind::Tensors; }))
            return false;
        if (step.needs.empty() && step.operands.size() <= LargestTuple)
            return true;
        const auto unpacks = [&](NodeId user) { return m_facts.operators[user].name == "unpack"; };
        return (users.size() == 1 && m_facts.rule(users[0]).has(Mark::ReadsList)) ||
               (m_options.tidies && std::max(step.needs.size(), step.operands.size()) <= LargestTuple &&
                std::ranges::all_of(users, unpacks));
    }

    /// Sees through constants, lists, and the nodes that take a list or a `chunk` apart.
    bool seeThrough(const Step& step, Fate& fate)
    {
        const NodeId node = step.node;
        const NodeId whole = firstOperand(m_graph, node);
        if (m_facts.operators[node].name == "constant") {
            fate.standsFor = {constantFor(node, m_graph.argument(node, "value"))};
        } else if (isPlainList(step)) {
            fate.isList = true;
            fate.standsFor = step.operands;
        } else {
            return whole.valid() && takeApart(node, m_fates[whole], fate);
        }
        return true;
    }

    bool takeApart(NodeId node, const Fate& source, Fate& fate)
    {
        const bool unpacks = m_facts.operators[node].name == "unpack";
        if (unpacks && source.isList) {
            fate.standsFor = source.standsFor;
            return true;
        }
        if ((!unpacks && itemIndex(node) < 0) || !source.step.valid() || !m_program.steps[source.step].isSplit)
            return false;
        const auto first = static_cast<std::uint32_t>(unpacks ? 0 : itemIndex(node));
        for (std::uint32_t part = 0; part < (unpacks ? m_graph.outputs(node).size() : 1); ++part)
            fate.standsFor.push_back(computed(source.step, first + part, node, m_graph.output(node, part)));
        return true;
    }

    [[nodiscard]] Operand constantFor(NodeId node, Argument literal) const
    {
        return {.kind = m_facts.mayGiveTensor(node) ? Kind::ConstantTensor : Kind::Literal,
                .gives = m_facts.gives(node),
                .literal = literal,
                .node = node,
                .value = m_graph.output(node),
                .place = m_options.places[node]};
    }

    Removal tidy(const Step& step, Fate& fate)
    {
        if (m_tidying.isConstant(step)) {
            fate.standsFor = {constantFor(step.node, Argument::ofNode(step.node))};
            return Removal::Constant;
        }
        if (const Operand* same =
                step.needs.size() <= LargestTuple ? m_tidying.unchangedOperand(step, m_options.isLegacy) : nullptr) {
            fate.standsFor = {*same};
            return Removal::Idle;
        }
        fate.step = m_tidying.earlierTwin(step);
        return fate.step.valid() ? Removal::Repeated : Removal::None;
    }

    /// A write waits for the reads before it, and a read for the write before it.
    void addHazards(Step& step, StepId id)
    {
        const NodeId written = m_facts.written(step.node);
        step.forEachOperand([&](const Operand& operand) {
            if (!operand.isTensor() || !m_run.isWritten[m_run.storages[operand.node]])
                return;
            Accesses& accesses = m_accesses[m_run.storages[operand.node]];
            step.hazards.push_back(accesses.lastWrite);
            accesses.readsSince.push_back(id);
        });
        if (written.valid()) {
            Accesses& accesses = m_accesses[m_run.storages[written]];
            step.hazards.insert(step.hazards.end(), accesses.readsSince.begin(), accesses.readsSince.end());
            accesses = {id, {}};
        }
        std::erase_if(step.hazards, [&](StepId other) {
            return !other.valid() || other == id || std::ranges::binary_search(step.needs, other);
        });
        sortDistinct(step.hazards);
        step.needs.insert(step.needs.end(), step.hazards.begin(), step.hazards.end());
    }

    void findUnusedParts()
    {
        Column<ResultId, bool> isUsed(m_program.producers.size(), false);
        Column<StepId, std::int64_t> usedParts(m_program.steps.size(), 0);
        for (const Step& step : m_program.steps) {
            step.forEachOperand([&](const Operand& operand) {
                if (operand.result.valid() && !isUsed[operand.result]) {
                    isUsed[operand.result] = true;
                    ++usedParts[m_program.producers[operand.result]];
                }
            });
        }
        for (const StepId id : m_program.steps.ids()) {
            Step& step = m_program.steps[id];
            step.hasUnusedPart = step.isSplit && usedParts[id] < step.operands[1].literal.integer();
        }
    }

    Removal add(NodeId node)
    {
        Step step = stepFor(node);
        Fate& fate = m_fates[node];
        const bool isPlumbing = !m_run.isOrdered[node] && seeThrough(step, fate);
        const Removal removal = !isPlumbing && m_options.tidies ? tidy(step, fate) : Removal::None;
        if (isPlumbing || removal != Removal::None) {
            if (!fate.step.valid())
                fate.sources = step.needs;
            m_program.shortcuts.push_back({node, fate.step.valid() ? std::vector{fate.step} : fate.sources});
            return removal;
        }
        fate.step = StepId(m_program.steps.size());
        if (m_options.isLegacy && !m_options.tidies && !m_facts.rule(node).overloads.empty())
            step.twin = m_tidying.earlierTwin(step);
        step.isSplit = isSplit(step);
        step.firstResult = m_program.producers.add(fate.step);
        m_program.values.add(m_graph.output(node));
        addHazards(step, fate.step);
        m_stretch += m_facts.rule(node).has(Mark::SideEffect) ? 1 : 0;
        m_program.steps.add(std::move(step));
        return Removal::None;
    }

    const NodeFacts& m_facts;
    const Graph& m_graph;
    const ProgramOptions& m_options;
    const RunOrder m_run;
    Program m_program;
    Tidying m_tidying;
    Column<NodeId, Fate> m_fates;
    std::map<std::pair<StepId, std::uint32_t>, ResultId> m_laterResults;
    std::map<NodeId, Accesses> m_accesses; ///< By storage.
    std::uint32_t m_stretch = 0;
};

} // namespace

Program makeProgram(const NodeFacts& facts, const ProgramOptions& options)
{
    return ProgramBuilder(facts, options).build();
}

std::vector<std::int64_t> integersOf(const Graph& graph, const Operand& operand)
{
    const Argument literal = operand.literal;
    const auto items = literal.node().valid() ? graph.args(literal.node())
                       : literal.hasItems()   ? graph.items(literal)
                                              : std::span(&literal, 1);
    std::vector<std::int64_t> numbers;
    for (Argument item : operand.kind == Kind::Literal ? items : std::span<const Argument>()) {
        item = item.node().valid() ? graph.argument(item.node(), "value") : item;
        if (!item.is(Argument::Kind::Integer))
            return {};
        numbers.push_back(item.integer());
    }
    return numbers;
}

} // namespace fxlens::fusion
