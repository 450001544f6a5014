#include "core/io/ValueGraph.h"

#include "core/base/Error.h"
#include "core/graph/Limits.h"

#include <algorithm>
#include <set>

namespace fxlens {

ValueGraph::ValueGraph(Document& document, GraphInfo info, ValueGraph* parent, Scope scope)
    : m_document(document)
    , m_index(document.graphs.size())
    , m_depth(parent ? parent->m_depth + 1 : 0)
    , m_parent(parent)
    , m_outer(scope == Scope::SeesParent ? parent : nullptr)
{
    limits::require(m_depth, limits::Nesting, "graphs within each other");
    limits::require(m_index + 1, limits::Graphs, "graphs");
    if (parent)
        info.parent = parent->m_index;
    m_builder.info() = std::move(info);
    document.graphs.emplace_back();
}

void ValueGraph::markPartial()
{
    for (ValueGraph* graph = this; graph; graph = graph->m_parent)
        graph->m_builder.info().partial = true;
}

// Recurses over the graphs around this one, whose number the constructor has bounded.
const ValueGraph::Definition* ValueGraph::find(const std::string& name)
{
    if (const auto own = m_definitions.find(name); own != m_definitions.end())
        return &own->second;
    const Definition* outer = m_outer ? m_outer->find(name) : nullptr;
    if (!outer && !isPartial())
        return nullptr;
    if (outer)
        m_captured.push_back(outer->result);
    addPlaceholder({name, outer && outer->value.valid() ? m_outer->m_builder.graph().value(outer->value) : Value()});
    return &m_definitions.at(name);
}

Argument ValueGraph::use(std::string_view name, std::size_t line)
{
    if (const Definition* definition = find(std::string(name)))
        return definition->result;
    return m_earlyUses.emplace_back(m_builder.makeString(Argument::Kind::Name, name), line).first;
}

NodeId ValueGraph::addNode(std::string_view name, Op op, std::string_view target, std::span<const Result> results,
                           std::size_t line)
{
    const NodeId node = m_builder.addNode(m_builder.uniqueName(name), op, target, line);
    // Unknown results are kept where they hold the place of others.
    const bool described = results.size() > 1 || (!results.empty() && results[0].value != Value());
    std::uint32_t index = 0;
    for (const Result& result : results) {
        const Definition definition{Argument::ofNode(node, index++),
                                    described ? m_builder.intern(result.value) : ValueId()};
        if (described)
            m_builder.addOutput(node, definition.value);
        if (!result.name.empty() && !m_definitions.emplace(result.name, definition).second)
            throw Error(concat("the value '", result.name, "' is defined twice"), line);
    }
    return node;
}

NodeId ValueGraph::addPlaceholder(const Result& input, std::size_t line)
{
    return addNode(input.name.empty() ? "input" : input.name, Op::Placeholder, input.name, {&input, 1}, line);
}

void ValueGraph::addOutput(std::span<const Argument> values, std::size_t line)
{
    const Argument list = m_builder.makeItems(Argument::Kind::List, values);
    m_builder.setArguments(addNode("output", Op::Output, "output", {}, line), {&list, 1});
}

std::vector<Argument> ValueGraph::finish()
{
    for (const auto& [use, line] : m_earlyUses) {
        const std::string name(m_builder.graph().string(use));
        const auto definition = m_definitions.find(name);
        if (definition == m_definitions.end())
            throw Error(
                concat("graph '", m_builder.info().name, "' uses the value '", name, "', which nothing defines"), line);
        m_builder.bindName(name, definition->second.result);
    }
    m_document.graphs[m_index] = m_builder.finish();
    return std::move(m_captured);
}

void addKeyword(GraphBuilder& builder, std::vector<Argument>& kwargs, std::string_view keyword, Argument value)
{
    kwargs.push_back(builder.makeString(Argument::Kind::String, keyword));
    kwargs.push_back(value);
}

void addCaptured(GraphBuilder& builder, std::vector<Argument>& kwargs, std::vector<Argument> captured)
{
    std::set<std::pair<NodeId, std::uint32_t>> seen;
    std::erase_if(captured, [&](Argument value) { return !seen.emplace(value.node(), value.output()).second; });
    if (!captured.empty())
        addKeyword(builder, kwargs, "captured", builder.makeItems(Argument::Kind::List, captured));
}

std::string modulePathOf(std::span<const std::string_view> scopes)
{
    std::string path;
    std::string_view previous;
    for (const std::string_view scope : scopes) {
        if (scope.empty())
            continue;
        // A member of a Sequential repeats the name of the Sequential.
        if (!previous.empty() && scope.starts_with(previous) && scope.substr(previous.size()).starts_with('.'))
            path += scope.substr(previous.size());
        else
            path += concat(path.empty() ? "" : ".", scope);
        previous = scope;
    }
    return path;
}

} // namespace fxlens
