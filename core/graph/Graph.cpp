#include "core/graph/Graph.h"

#include "core/base/Text.h"

#include <algorithm>
#include <array>

namespace fxlens {
namespace {

constexpr std::array<std::string_view, 6> OpNames{"placeholder", "get_attr",    "call_function",
                                                  "call_method", "call_module", "output"};

} // namespace

std::string_view opName(Op op)
{
    return OpNames[static_cast<std::size_t>(op)];
}

std::optional<Op> opFromName(std::string_view name)
{
    const auto* found = std::ranges::find(OpNames, name);
    return found == OpNames.end() ? std::nullopt : std::optional(static_cast<Op>(found - OpNames.begin()));
}

std::string Frame::shortPlace() const
{
    return concat(afterLast(afterLast(file, '/'), '\\'), line > 0 ? ":" + std::to_string(line) : "");
}

Graph Graph::twin(std::span<const Renaming> renamings, std::ptrdiff_t lineShift) const
{
    Graph twin;
    twin.info = info;
    twin.m_columns = m_columns;
    twin.m_renamed = m_renamed;
    twin.m_lineShift = m_lineShift + lineShift;
    for (const auto& [argument, text] : renamings)
        twin.m_renamed[StringId(argument.position())] = text;
    return twin;
}

std::size_t Graph::line(NodeId node) const
{
    const std::ptrdiff_t stored = m_columns->lines[node];
    return stored == 0 ? 0 : static_cast<std::size_t>(stored + m_lineShift);
}

NodeId Graph::find(std::string_view name) const
{
    const StringId id = m_columns->strings.find(name);
    return id.index < m_columns->nodeByName.size() ? m_columns->nodeByName[id] : NodeId();
}

Argument Graph::argument(NodeId node, std::string_view keyword, std::size_t position) const
{
    const auto named = kwargs(node);
    for (std::size_t at = 0; at + 1 < named.size(); at += 2) {
        if (string(named[at]) == keyword)
            return named[at + 1];
    }
    return position < args(node).size() ? args(node)[position] : Argument();
}

std::span<const Argument> Graph::items(Argument argument) const
{
    if (!argument.hasItems())
        return {};
    return {m_columns->items.data() + argument.position(), argument.m_count};
}

std::string_view Graph::string(Argument argument) const
{
    if (!argument.hasString())
        return "";
    const StringId id(argument.position());
    const auto renamed = argument.is(Argument::Kind::String) ? m_renamed.find(id) : m_renamed.end();
    return renamed == m_renamed.end() ? m_columns->strings[id] : renamed->second;
}

const Value* Graph::output(NodeId node, std::size_t index) const
{
    return index < outputs(node).size() ? &m_columns->values[outputs(node)[index]] : nullptr;
}

std::span<const Frame> Graph::stack(NodeId node) const
{
    if (!m_columns->stackIds[node].valid())
        return {};
    return m_columns->stacks[m_columns->stackIds[node]];
}

std::span<const CallFrame> Graph::calls(NodeId node) const
{
    if (node.index >= m_columns->calls.size())
        return {};
    return m_columns->calls[node];
}

const Frame* Graph::source(NodeId node) const
{
    return stack(node).empty() ? nullptr : &stack(node).back();
}

} // namespace fxlens
