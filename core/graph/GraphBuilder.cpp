#include "core/graph/GraphBuilder.h"

#include "core/base/Error.h"
#include "core/base/Hash.h"
#include "core/graph/Limits.h"

namespace fxlens {
namespace {

template <typename IdType, typename T>
IdType internIn(Column<IdType, T>& pool, std::unordered_multimap<std::size_t, IdType>& index, std::size_t hash, T item)
{
    for (auto [entry, end] = index.equal_range(hash); entry != end; ++entry) {
        if (pool[entry->second] == item)
            return entry->second;
    }
    return index.emplace(hash, pool.add(std::move(item)))->second;
}

} // namespace

NodeId GraphBuilder::addNode(std::string_view name, Op op, std::string_view target, std::size_t line)
{
    limits::require(m_graph.nodeCount() + 1, limits::Nodes, "nodes in one graph", line);
    const StringId nameId = columns().strings.intern(name);
    claim(nameId, NodeId(m_graph.nodeCount()), line);
    columns().ops.add(op);
    columns().targets.add(columns().strings.intern(target));
    columns().modules.emplace_back();
    columns().parameters.emplace_back();
    columns().stackIds.emplace_back();
    columns().lines.add(static_cast<std::uint32_t>(line));
    columns().args.emplace_back();
    columns().kwargs.emplace_back();
    return columns().names.add(nameId);
}

void GraphBuilder::claim(StringId name, NodeId node, std::size_t line)
{
    if (name.index >= columns().nodeByName.size())
        columns().nodeByName.resize(name.index + 1);
    NodeId& owner = columns().nodeByName[name];
    if (owner.valid()) {
        const std::size_t first = m_graph.line(owner);
        throw Error(concat("two nodes are called '", columns().strings[name], "'",
                           first == 0 ? "" : "; the first is on line " + std::to_string(first)),
                    line);
    }
    owner = node;
}

void GraphBuilder::rename(NodeId node, std::string_view name)
{
    const StringId nameId = columns().strings.intern(name);
    if (nameId == columns().names[node])
        return;
    claim(nameId, node, m_graph.line(node)); // first, so that a refusal leaves the node as it was
    columns().nodeByName[std::exchange(columns().names[node], nameId)] = NodeId();
}

std::string GraphBuilder::uniqueName(std::string_view base)
{
    std::string name(base);
    while (m_graph.find(name).valid())
        name = concat(base, "_", std::to_string(++m_lastSuffixes[std::string(base)]));
    return name;
}

Argument GraphBuilder::makeString(Argument::Kind kind, std::string_view text, std::uint32_t output)
{
    m_hasNames = m_hasNames || kind == Argument::Kind::Name;
    return {kind, output, columns().strings.intern(text).index};
}

void GraphBuilder::bindName(std::string_view name, Argument result)
{
    m_boundNames[columns().strings[columns().strings.intern(name)]] = result;
}

Argument GraphBuilder::makeItems(Argument::Kind kind, std::span<const Argument> items)
{
    limits::require(columns().items.size() + items.size(), limits::Items, "arguments in one graph");
    const auto first = static_cast<std::int64_t>(columns().items.size());
    columns().items.insert(columns().items.end(), items.begin(), items.end());
    return {kind, static_cast<std::uint32_t>(items.size()), first};
}

void GraphBuilder::setArguments(NodeId node, std::span<const Argument> args, std::span<const Argument> kwargs)
{
    columns().args[node] = makeItems(Argument::Kind::List, args);
    columns().kwargs[node] = makeItems(Argument::Kind::Dict, kwargs);
}

ValueId GraphBuilder::intern(Value value)
{
    Hash hash = mixLocally(0, value.dtype, value.device, value.sym, value.layout, value.storage, value.offset);
    for (const auto* extents : {&value.shape, &value.stride}) {
        for (const Extent& extent : extents->value_or(Extents()))
            hash = mixLocally(hash, extent);
    }
    for (const std::string& placement : value.placements)
        hash = mixLocally(hash, placement);
    return internIn(columns().values, m_valuesByHash, hash, std::move(value));
}

StackId GraphBuilder::intern(std::vector<Frame> stack)
{
    if (stack.empty())
        return {};
    Hash hash = 0;
    for (const Frame& frame : stack)
        hash = mixLocally(hash, frame.file, frame.line, frame.function, frame.code);
    return internIn(columns().stacks, m_stacksByHash, hash, std::move(stack));
}

void GraphBuilder::setCalls(NodeId node, std::vector<CallFrame> calls)
{
    if (calls.empty())
        return;
    if (node.index >= columns().calls.size())
        columns().calls.resize(node.index + 1);
    columns().calls[node] = std::move(calls);
}

void GraphBuilder::resolve(NodeId node, Argument list, std::vector<UnknownName>* unknownNames)
{
    for (std::size_t at = 0; at < m_graph.items(list).size(); ++at) {
        Argument& item = columns().items[list.position() + at];
        if (item.hasItems())
            resolve(node, item, unknownNames);
        if (!item.is(Argument::Kind::Name))
            continue;
        const std::string_view name = m_graph.string(item);
        if (const auto bound = m_boundNames.find(name); bound != m_boundNames.end()) {
            item = bound->second;
        } else if (const NodeId producer = m_graph.find(name); producer.valid()) {
            item = Argument::ofNode(producer, item.output());
        } else if (unknownNames) {
            unknownNames->push_back({node, std::string(name)});
            item.m_kind = Argument::Kind::Text;
        } else {
            throw Error(concat("node '", m_graph.name(node), "' uses '", name, "', which is not in the graph"),
                        m_graph.line(node));
        }
    }
}

void GraphBuilder::connect()
{
    const std::size_t count = m_graph.nodeCount();
    const Rows<NodeId, NodeId> givenInputs(count, m_inputs);
    std::vector<std::pair<NodeId, NodeId>> uses;
    Column<NodeId, NodeId> lastUser(count);
    for (const NodeId node : m_graph.nodes()) {
        const auto use = [&](NodeId producer) {
            if (!producer.valid() || std::exchange(lastUser[producer], node) == node)
                return;
            columns().inputs.append(producer);
            uses.emplace_back(producer, node);
        };
        for (const NodeId producer : givenInputs[node])
            use(producer);
        m_graph.forEachLeaf(node, [&](Argument leaf) { use(leaf.node()); });
        columns().inputs.endRow();
    }
    columns().users = {count, uses};
    columns().dependencies = {count, m_dependencies};
}

Graph GraphBuilder::finish(std::vector<UnknownName>* unknownNames)
{
    if (m_hasNames) {
        for (const NodeId node : m_graph.nodes()) {
            resolve(node, columns().args[node], unknownNames);
            resolve(node, columns().kwargs[node], unknownNames);
        }
    }
    connect();
    columns().outputs = {m_graph.nodeCount(), m_outputs};
    return std::move(m_graph);
}

} // namespace fxlens
