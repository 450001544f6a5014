#include "core/groups/passes/NodeFacts.h"

#include "core/base/Text.h"
#include "core/groups/names/MangledName.h"

#include <algorithm>

namespace fxlens::grouping {
namespace {

/// With more unexplained placeholders than this, most are parameters or saved activations.
constexpr std::size_t MaxRealInputs = 12;

/// Hashes `u3 + 1` like `u7 + 1`: each call of a module gets new symbols for its data-dependent sizes.
Hash mixExpression(Hash hash, std::string_view text)
{
    bool inSymbol = false;
    for (const char c : text) {
        if (inSymbol && isDigit(c))
            continue;
        inSymbol = c == 'u';
        hash = mix(hash, static_cast<unsigned char>(c));
    }
    return hash;
}

Hash hashOf(const Value& value)
{
    Hash hash = mixExpression(mix(mix(0, value.dtype), value.device), value.sym);
    for (const std::string& placement : value.placements)
        hash = mix(hash, placement);
    if (value.shape)
        hash = mixExpression(hash, extentsText(*value.shape));
    return hash | 1;
}

} // namespace

NodeFacts::NodeFacts(const Graph& graph)
    : m_graph(graph)
    , m_paths(std::make_shared<const ParameterPaths>(graph))
    , m_roles(graph.nodeCount(), Role::Body)
    , m_kinds(graph.nodeCount())
{
    findKinds();
    findRoles();
    for (const Value& value : graph.values())
        m_valueHashes.add(hashOf(value));
}

Hash NodeFacts::resultHash(NodeId node) const
{
    Hash hash = 0;
    for (const ValueId value : m_graph.outputs(node))
        hash = mix(hash, m_valueHashes[value]);
    return hash;
}

NodeId NodeFacts::chipOwner(NodeId node) const
{
    if (m_roles[node] != Role::Parameter)
        return {};
    const auto users = m_graph.users(node);
    return users.size() == 1 && m_roles[users[0]] == Role::Body ? users[0] : NodeId();
}

void NodeFacts::findKinds()
{
    // A file of bare names may have as many spellings as nodes, and real programs have a few hundred operators.
    constexpr std::size_t MaxLookUps = 4096;
    StringPool spellings;
    for (const NodeId node : m_graph.nodes()) {
        const Op op = m_graph.op(node);
        const std::string_view module = paths().calledModule(node);
        std::string_view spelling = m_graph.target(node);
        if (!isCall(op) || !paths()[node].empty())
            spelling = {};
        else if (!module.empty())
            spelling = afterLast(module, '.');
        else if (isBare(m_graph, node))
            spelling = withoutCounter(spelling);

        const StringId id = spellings.intern(spelling);
        m_kinds[node] = id.index;
        if (id.index == m_operators.size()) {
            const bool isOperator = !spelling.empty() && module.empty() && id.index < MaxLookUps;
            m_operators.push_back(isOperator ? lookUpOperator(op, spelling) : Operator{});
        }
    }
}

void NodeFacts::findRoles()
{
    Column<NodeId, bool> isOrdered(m_graph.nodeCount());
    for (const NodeId node : m_graph.nodes()) {
        for (const NodeId needed : m_graph.dependencies(node))
            isOrdered[node] = isOrdered[needed] = true;
    }

    // Bare names that end in `output` are those of an FX graph, which starts with its placeholders.
    const NodeId bareOutput = m_graph.find("output");
    bool amongBareInputs = bareOutput.valid() && isBare(m_graph, bareOutput);
    std::vector<NodeId> placeholders;
    for (const NodeId node : m_graph.nodes()) {
        const Op op = m_graph.op(node);
        const bool isSource = m_graph.inputs(node).empty();
        const bool isInModule = !m_graph.module(node).empty();
        amongBareInputs = amongBareInputs && isSource && isBare(m_graph, node);
        if (isOrdered[node])
            continue;
        if (!isSource) {
            if (m_graph.users(node).empty() && !isInModule && (op == Op::Output || node == bareOutput))
                m_roles[node] = Role::Output;
        } else if (op == Op::GetAttr || !paths()[node].empty() || operation(node).name == "Constant" ||
                   operation(node).name == "constant") {
            m_roles[node] = Role::Parameter;
        } else if (!isInModule && (op == Op::Placeholder || amongBareInputs)) {
            m_roles[node] = Role::Input;
            placeholders.push_back(node);
        }
    }
    if (placeholders.size() > MaxRealInputs)
        findRealInputs(placeholders);
}

/// Keeps the placeholders that look like data as inputs, unless there are so many that the look means nothing.
void NodeFacts::findRealInputs(const std::vector<NodeId>& placeholders)
{
    std::vector<NodeId> gradients;
    std::vector<NodeId> data;
    for (const NodeId node : placeholders) {
        m_roles[node] = Role::Parameter;
        if (m_graph.name(node).starts_with("tangents_"))
            gradients.push_back(node);
        else if (looksLikeData(node))
            data.push_back(node);
    }
    for (const auto* nodes : {&gradients, &data}) {
        if (nodes->size() <= MaxRealInputs / 2) {
            for (const NodeId node : *nodes)
                m_roles[node] = Role::Input;
        }
    }
}

/// True for indices, and for what a layer takes in the place of its input rather than its weight.
bool NodeFacts::looksLikeData(NodeId placeholder) const
{
    const auto users = m_graph.users(placeholder);
    if (users.empty())
        return false;
    const Value* value = m_graph.output(placeholder);
    if (value && value->dtype.starts_with("int") && value->shape && !value->shape->empty())
        return true;

    const std::string_view name = operation(users[0]).name;
    const auto operands = m_graph.inputs(users[0]);
    if (name == "embedding" || name == "addmm")
        return operands.size() > 1 && operands[1] == placeholder;
    const bool isLayer = name == "linear" || name == "mm" || name == "convolution" || contains(name, "_norm") ||
                         (name.starts_with("conv") && name.ends_with('d'));
    return isLayer && operands[0] == placeholder;
}

} // namespace fxlens::grouping
