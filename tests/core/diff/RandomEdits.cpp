#include "tests/core/diff/RandomEdits.h"

#include "core/base/Text.h"
#include "core/graph/Catalogue.h"
#include "core/graph/NodeCopy.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace fxlens::test {
namespace {

enum class Edit : std::uint8_t { Insert, Delete, Operator, Argument, Shape, Dtype, Device, Placement, Count };

constexpr std::string_view Targets[] = {"torch.ops.aten.relu.default",  "torch.ops.aten.neg.default",
                                        "torch.ops.aten.clone.default", "torch.ops.aten.sigmoid.default",
                                        "torch.ops.aten.mul.Tensor",    "torch.ops.aten.sub.Tensor"};

struct Node {
    NodeId original; ///< For an inserted node, the one that it follows.
    std::string target;
    std::vector<NodeId> operands; ///< The nodes among its arguments, or its inputs if it has no arguments.
    std::vector<Value> outputs;
    bool inserted = false;
    bool deleted = false;
    bool otherArgument = false;
    std::string_view change;
};

class Editor
{
public:
    Editor(const Graph& graph, const EditOptions& options, std::mt19937& random)
        : m_graph(graph)
        , m_options(options)
        , m_random(random)
    {
        for (const NodeId id : graph.nodes()) {
            Node& node = m_nodes.emplace_back(Node{id, std::string(graph.target(id))});
            graph.forEachLeaf(id, [&](Argument leaf) {
                if (leaf.node().valid())
                    node.operands.push_back(leaf.node());
            });
            if (node.operands.empty())
                node.operands.assign(graph.inputs(id).begin(), graph.inputs(id).end());
            for (const ValueId value : graph.outputs(id))
                node.outputs.push_back(graph.value(value));
            m_order.push_back(id);
        }
    }

    Trial run()
    {
        Trial trial{build([&](NodeId id) { return std::string(m_graph.name(id)); })};
        for (std::size_t tries = 0, done = 0; done < m_options.count && tries < 100 * m_options.count; ++tries) {
            const NodeId id(m_random() % m_graph.nodeCount());
            if (m_taken.contains(id) || !edit(id, static_cast<Edit>(m_random() % static_cast<unsigned>(Edit::Count))))
                continue;
            ++done;
            m_taken.insert(id);
            for (const auto neighbours : {m_graph.inputs(id), m_graph.users(id)}) {
                if (m_options.apart)
                    m_taken.insert(neighbours.begin(), neighbours.end());
            }
        }
        if (m_options.shuffles)
            shuffle();

        std::vector<std::size_t> numbers(m_nodes.size());
        std::iota(numbers.begin(), numbers.end(), 0);
        std::shuffle(numbers.begin(), numbers.end(), m_random);
        const auto newName = [&](NodeId id) { return "n" + std::to_string(numbers[id.index]); };
        trial.b = build(newName);
        for (const NodeId id : m_nodes.ids()) {
            const Node& node = m_nodes[id];
            if (node.inserted)
                trial.edits.push_back("+ " + newName(id));
            else if (node.deleted)
                trial.edits.push_back(concat("- ", m_graph.name(id)));
            else if (!node.change.empty())
                trial.edits.push_back(concat("~ ", m_graph.name(id), " ", newName(id), " ", node.change));
        }
        std::sort(trial.edits.begin(), trial.edits.end());
        return trial;
    }

private:
    /// False if the node has nothing for this edit to work on.
    bool edit(NodeId id, Edit kind)
    {
        Node& node = m_nodes[id];
        const bool calls = m_graph.op(id) == Op::CallFunction || m_graph.op(id) == Op::CallMethod;
        const std::string target(Targets[m_random() % std::size(Targets)]);
        switch (kind) {
        case Edit::Insert:
            return insertAfter(id, target);
        case Edit::Delete:
            return calls && remove(id);
        case Edit::Operator:
            if (!calls || isSameOperator(id, target))
                return false;
            node.target = target;
            node.change = "operator";
            return true;
        case Edit::Argument:
            if (!calls || m_graph.args(id).empty())
                return false;
            node.otherArgument = true;
            node.change = "argument";
            return true;
        default:
            return !node.outputs.empty() && changeResult(node, kind);
        }
    }

    static bool changeResult(Node& node, Edit kind)
    {
        Value& value = node.outputs[0];
        if (kind == Edit::Shape && value.shape && !value.shape->empty()) {
            const auto* size = std::get_if<std::int64_t>(&value.shape->back());
            value.shape->back() = size ? 2 * *size + 1 : 7;
            node.change = "shape";
        } else if (kind == Edit::Dtype && !value.dtype.empty()) {
            value.dtype = value.dtype == "float32" ? "bfloat16" : "float32";
            node.change = "dtype";
        } else if (kind == Edit::Device && !value.device.empty()) {
            value.device = value.device == "cpu" ? "cuda:0" : "cpu";
            node.change = "device";
        } else if (kind == Edit::Placement && !value.placements.empty()) {
            value.placements[0] = value.placements[0] == "R" ? "S(0)" : "R";
            node.change = "placement";
        }
        return !node.change.empty();
    }

    /// The new node stands before all users, or before one.
    bool insertAfter(NodeId id, const std::string& target)
    {
        const auto users = m_graph.users(id);
        if (users.empty() || (m_options.apart && isBesideOperator(id, target, true)))
            return false;
        const NodeId added = m_nodes.add({id, target, {id}, m_nodes[id].outputs, true});
        const NodeId only = m_random() % 2 == 0 ? users[m_random() % users.size()] : NodeId();
        for (const NodeId user : m_graph.nodes()) {
            if (!only.valid() || user == only)
                std::replace(m_nodes[user].operands.begin(), m_nodes[user].operands.end(), id, added);
        }
        m_order.insert(std::find(m_order.begin(), m_order.end(), id) + 1, added);
        return true;
    }

    /// Its users get its first input.
    bool remove(NodeId id)
    {
        if (m_nodes[id].operands.empty() || m_nodes[id].operands[0] == id ||
            (m_options.apart && isBesideOperator(id, m_nodes[id].target, false)))
            return false;
        const NodeId input = m_nodes[id].operands[0];
        for (Node& user : m_nodes)
            std::replace(user.operands.begin(), user.operands.end(), id, input);
        m_nodes[id].deleted = true;
        std::erase(m_order, id);
        return true;
    }

    [[nodiscard]] bool isSameOperator(NodeId id, std::string_view target) const
    {
        const std::string name = lookUpOperator(Op::CallFunction, m_graph.target(id)).name;
        return name.substr(0, name.find_last_not_of("0123456789_") + 1) ==
                   lookUpOperator(Op::CallFunction, target).name ||
               m_graph.target(id) == target;
    }

    [[nodiscard]] bool isBesideOperator(NodeId id, std::string_view target, bool itselfToo) const
    {
        const auto has = [&](NodeId other) { return isSameOperator(other, target); };
        return (itselfToo && has(id)) || std::ranges::any_of(m_graph.inputs(id), has) ||
               std::ranges::any_of(m_graph.users(id), has);
    }

    /// Delays each node by a random amount, though never to before an input.
    void shuffle()
    {
        Column<NodeId, std::size_t> times(m_nodes.size());
        for (const NodeId id : m_order) {
            for (const NodeId input : m_nodes[id].operands)
                times[id] = std::max(times[id], times[input]);
            times[id] += 1 + m_random() % 1000;
        }
        std::stable_sort(m_order.begin(), m_order.end(), [&](NodeId x, NodeId y) { return times[x] < times[y]; });
    }

    Graph build(const std::function<std::string(NodeId)>& nameOf) const
    {
        Column<NodeId, NodeId> places(m_nodes.size());
        for (std::size_t place = 0; place < m_order.size(); ++place)
            places[m_order[place]] = NodeId(place);
        GraphBuilder builder;
        for (const NodeId id : m_order) {
            const Node& node = m_nodes[id];
            const Op op = node.inserted ? Op::CallFunction : m_graph.op(id);
            const std::string name = nameOf(id);
            const std::string& target = op == Op::Placeholder ? name : node.target;
            const NodeId copy = m_options.strips || node.inserted
                                    ? builder.addNode(name, op, target)
                                    : copyNode(builder, m_graph, id, name, m_graph.op(id), target);
            if (node.inserted && !m_options.strips)
                builder.setModule(copy, m_graph.module(node.original));
            for (const Value& value : node.outputs)
                builder.addOutput(copy, builder.intern(value));
            addArguments(builder, node, copy, places);
        }
        return builder.finish();
    }

    void addArguments(GraphBuilder& builder, const Node& node, NodeId copy, const Column<NodeId, NodeId>& places) const
    {
        auto operand = node.operands.begin();
        const auto next = [&](Argument old) { return Argument::ofNode(places[*operand++], old.output()); };
        if (node.inserted) {
            builder.setArguments(copy, std::array{next({})});
            return;
        }
        std::vector<Argument> args = copyArguments(builder, m_graph, m_graph.args(node.original), next);
        const std::vector<Argument> kwargs = copyArguments(builder, m_graph, m_graph.kwargs(node.original), next);
        if (node.otherArgument && args.back().is(Argument::Kind::Integer))
            args.back() = Argument::ofInteger(args.back().integer() ^ 1);
        else if (node.otherArgument)
            args.push_back(Argument::ofInteger(1));
        builder.setArguments(copy, args, kwargs);
        while (operand != node.operands.end())
            builder.addInput(copy, next({}).node());
    }

    const Graph& m_graph;
    const EditOptions& m_options;
    std::mt19937& m_random;
    Column<NodeId, Node> m_nodes;
    std::vector<NodeId> m_order;
    std::set<NodeId> m_taken;
};

} // namespace

Trial randomTrial(const Graph& graph, const EditOptions& options, std::mt19937& random)
{
    return Editor(graph, options, random).run();
}

std::vector<std::string> editsOf(const Diff& diff, const Graph& a, const Graph& b)
{
    std::vector<std::string> edits;
    for (const NodeId node : diff.added)
        edits.push_back(concat("+ ", b.name(node)));
    for (const NodeId node : diff.removed)
        edits.push_back(concat("- ", a.name(node)));
    for (const Change& change : diff.changed)
        edits.push_back(concat("~ ", a.name(change.a), " ", b.name(change.b), " ", change.aspects()));
    std::sort(edits.begin(), edits.end());
    return edits;
}

unsigned exactTrials(const Graph& graph, EditOptions options, unsigned trials, unsigned firstSeed)
{
    unsigned exact = 0;
    for (unsigned seed = firstSeed; seed < firstSeed + trials; ++seed) {
        std::mt19937 random(seed);
        options.count = 1 + seed % 20;
        const Trial trial = randomTrial(graph, options, random);
        exact += editsOf(diffGraphs(trial.a, trial.b), trial.a, trial.b) == trial.edits ? 1 : 0;
    }
    return exact;
}

} // namespace fxlens::test
