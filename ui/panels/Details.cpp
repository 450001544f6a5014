#include "ui/panels/Details.h"

#include "core/base/Text.h"
#include "core/graph/MadeGraph.h"
#include "core/graph/Naming.h"
#include "ui/panels/LensPanels.h"

#include <algorithm>
#include <utility>

namespace fxlens {
namespace {

constexpr std::size_t MostListed = 24;

class DetailsWriter
{
public:
    explicit DetailsWriter(const GraphModel& model)
        : m_model(model)
        , m_graph(model.graph)
    {
    }

    Details ofNode(NodeId node, const LensDetails& ofLenses)
    {
        for (const ValueId output : m_graph.outputs(node).first(std::min(m_graph.outputs(node).size(), MostListed)))
            addValue(m_graph.value(output));
        for (const auto& [label, text] : ofLenses)
            addRow(label, text);
        addRow("Parameter", (*m_model.parameters)[node]);
        if ((*m_model.parameters)[node].empty())
            addRow("Stands for", readableSource(sourceOfInput(m_graph, node)));
        const MadeGraph* made = madeOf(m_graph);
        addNodes(made ? made->inputsLabel : "Inputs", m_graph.inputs(node));
        addNodes("After", m_graph.dependencies(node));
        addNodes(made ? made->usersLabel : "Users", m_graph.users(node));
        addRow("Arguments", argumentsOf(node), true);
        addRow("Module", m_model.tree.modulePath(node));
        if (m_graph.line(node) > 0)
            addRow("Printed at", concat(afterLast(m_graph.info.file, '/'), ":", std::to_string(m_graph.line(node))));

        const std::string_view kind = m_graph.op(node) == Op::CallFunction ? "" : opName(m_graph.op(node));
        const bool namesItself = !isCall(m_graph.op(node)) && m_graph.target(node) == m_graph.name(node);
        const std::string subtitle = made && !made->captions.empty()
                                         ? made->captions[node]
                                         : concat(kind, " ", namesItself ? "" : m_graph.target(node));
        const auto stack = m_graph.stack(node);
        return {std::string(m_graph.name(node)), std::string(trimmed(subtitle)), std::move(m_rows),
                stack.last(std::min(stack.size(), MostListed))};
    }

    Details ofGroup(const Entry& entry)
    {
        const Group& group = m_model.tree.groups[entry.first];
        const std::size_t members = m_model.groupsOf(entry).size();
        addRow("Holds", counted(m_model.nodeCountOf(entry), "node"));
        if (entry.isStack())
            addRow("Repeats", concat(withCommas(members), " equal blocks of ", counted(group.nodeCount, "node")));
        Column<NodeId, bool> inside(m_graph.nodeCount(), false);
        for (const NodeId node : m_graph.nodes())
            inside[node] = m_model.holds(entry, node);
        std::vector<NodeId> inputs;
        std::vector<NodeId> outputs;
        for (const NodeId node : m_graph.nodes()) {
            if (std::ranges::any_of(m_graph.users(node), [&](NodeId user) { return inside[user] != inside[node]; }))
                (inside[node] ? outputs : inputs).push_back(node);
        }
        addNodes("Takes", inputs);
        addNodes("Gives", outputs);
        if (group.kind != GroupKind::Module)
            addRow("Grouped", "By fxlens, from repetition and source lines. The file names no module here.");
        return {m_model.nameOf(entry), group.path, std::move(m_rows)};
    }

    Details ofGraph()
    {
        const GraphInfo& info = m_graph.info;
        addRow("Size", concat(counted(m_graph.nodeCount(), "node"), ", ", counted(m_graph.edgeCount(), "edge")));
        addRow("File", afterLast(info.file, '/'));
        if (info.parent)
            addRow("Nested in", graphLabel(m_model.document->graphs[*info.parent].info));
        std::vector<std::string> parts;
        for (const MeshDimension& dimension : info.mesh)
            parts.push_back(concat(dimension.name, " ", std::to_string(dimension.size)));
        addRow("Mesh", join(std::exchange(parts, {}), " × "));
        for (const auto& [symbol, range] : info.symbolRanges)
            parts.push_back(concat(symbol, " in ", range));
        for (const auto& [symbol, origin] : info.symbolOrigins)
            parts.push_back(concat(symbol, " is ", origin.source,
                                   origin.example ? concat(" (", std::to_string(*origin.example), ")") : ""));
        addRow("Symbols", join(std::exchange(parts, {}), ", "));
        for (const auto& [tool, version] : info.producer)
            parts.push_back(concat(tool, " ", version));
        addRow("Made with", join(parts, ", "));
        return {graphLabel(info), info.format, std::move(m_rows)};
    }

private:
    void addRow(std::string label, std::string_view text, bool isCode = false)
    {
        if (!text.empty())
            m_rows.push_back({.label = std::move(label), .text = elided(text, isCode ? 600 : 300), .isCode = isCode});
    }

    void addNodes(std::string label, std::span<const NodeId> nodes)
    {
        const auto listed = nodes.first(std::min(nodes.size(), MostListed));
        if (!nodes.empty()) {
            m_rows.push_back(
                {std::move(label),
                 nodes.size() > MostListed ? concat("and ", withCommas(nodes.size() - MostListed), " more") : "",
                 {listed.begin(), listed.end()}});
        }
    }

    void addValue(const Value& value)
    {
        std::vector<std::string> parts{withSymbolLabels(m_graph.info, value.typeText()), value.device,
                                       join(value.placements, " ")};
        if (const auto bytes = value.bytes())
            parts.push_back(formatBytes(static_cast<double>(*bytes)));
        std::erase(parts, "");
        addRow("Output", parts.empty() ? "not known" : join(parts, " · "));
        if (value.stride && !value.stride->empty())
            addRow("Stride", withSymbolLabels(m_graph.info, extentsText(*value.stride)));
    }

    /// Empty if they are only the inputs.
    [[nodiscard]] std::string argumentsOf(NodeId node) const
    {
        const auto args = m_graph.args(node);
        const auto kwargs = m_graph.kwargs(node);
        if (kwargs.empty() && args.size() == m_graph.inputs(node).size() &&
            std::all_of(args.begin(), args.end(), [](Argument arg) { return arg.node().valid(); }))
            return {};
        std::vector<std::string> parts;
        for (const Argument arg : args)
            parts.push_back(argumentText(m_graph, arg));
        for (std::size_t at = 0; at + 1 < kwargs.size(); at += 2)
            parts.push_back(concat(m_graph.string(kwargs[at]), "=", argumentText(m_graph, kwargs[at + 1])));
        return join(parts, ", ");
    }

    const GraphModel& m_model;
    const Graph& m_graph;
    std::vector<Details::Row> m_rows;
};

} // namespace

LensDetails lensDetails(const Analysis& analysis, NodeId node)
{
    LensDetails details;
    for (const LensUi& row : allLensUis()) {
        if (row.detailText)
            details.emplace_back(row.detailLabel, row.detailText(analysis, node));
    }
    return details;
}

Details detailsOf(const GraphModel& model, const Entry& entry, const LensDetails& ofLenses)
{
    DetailsWriter writer(model);
    return entry.node.valid() ? writer.ofNode(entry.node, ofLenses)
           : entry.valid()    ? writer.ofGroup(entry)
                              : writer.ofGraph();
}

std::string frameText(const Frame& frame)
{
    return concat(frame.shortPlace(), frame.function.empty() ? "" : " in ", frame.function);
}

} // namespace fxlens
