#include "core/diff/matching/Profile.h"

#include "core/base/Text.h"
#include "core/diff/matching/Symbols.h"
#include "core/graph/CollectiveCall.h"

#include <algorithm>
#include <optional>

namespace fxlens::matching {
namespace {

using Kind = Argument::Kind;

Hash hashOf(std::string_view text)
{
    return text.empty() ? 0 : std::hash<std::string_view>()(text) | 1;
}

/// `layers..conv1` for `layers.17.conv1`.
std::string withoutIndices(std::string_view path)
{
    std::string result;
    for (const char c : path) {
        if (!isDigit(c) || (!result.empty() && result.back() != '_' && isWordChar(result.back())))
            result += c;
    }
    return result;
}

std::string stemOf(std::string_view name)
{
    return withoutIndices(name.substr(0, name.find_last_not_of("0123456789_") + 1));
}

/// The keywords of a node's keyword arguments, by name. Each is followed by its value.
std::vector<const Argument*> sortedKeywords(const Graph& graph, NodeId node)
{
    std::vector<const Argument*> keywords;
    const auto named = graph.kwargs(node);
    for (std::size_t at = 0; at + 1 < named.size(); at += 2)
        keywords.push_back(&named[at]);
    std::stable_sort(keywords.begin(), keywords.end(),
                     [&](const Argument* a, const Argument* b) { return graph.string(*a) < graph.string(*b); });
    return keywords;
}

// This and Profiler::addArgument recurse over the nesting of brackets, which readers bound.
void addOperands(const Graph& graph, Argument argument, Rows<NodeId, Argument>& operands)
{
    if (argument.is(Kind::Node))
        operands.append(argument);
    for (const Argument item : graph.items(argument))
        addOperands(graph, item, operands);
}

class Profiler
{
public:
    Profiler(const Graph& graph, const Reading& reading)
        : m_graph(graph)
        , m_reading(reading)
        , m_operatorNames(graph.stringCount())
    {
        for (const Value& value : graph.values())
            m_values.add(hashesOf(value));
        if (reading.groups)
            m_operators.emplace(graph);
        for (const NodeId node : graph.nodes())
            m_givesArguments = m_givesArguments || !graph.args(node).empty();
    }

    Profile of(NodeId node)
    {
        Profile profile;
        setOperator(node, profile);
        setArguments(node, profile);
        for (const ValueId value : m_graph.outputs(node)) {
            for (const Feature feature : {Shapes, Dtypes, Devices, Placements}) {
                Hash& hash = profile.features[feature];
                if (const Hash part = m_values[value][feature - Shapes]; part != 0 || hash != 0)
                    hash = mix(hash, part);
            }
        }
        setPaths(node, profile);
        setSource(node, profile);
        return profile;
    }

private:
    [[nodiscard]] std::array<Hash, 4> hashesOf(const Value& value) const
    {
        const std::string_view device = value.device;
        return {hashOf(withoutSymbolNumbers(sizesText(value))), hashOf(value.dtype),
                hashOf(device == m_reading.ownDevice ? device.substr(0, device.find(':')) : device),
                hashOf(join(value.placements, ","))};
    }

    void setOperator(NodeId node, Profile& profile)
    {
        const Op op = m_graph.op(node);
        if (!isCall(op)) {
            profile.kind = hashOf(opName(op));
            return;
        }
        const std::string_view target = m_graph.target(node);
        profile.spelling = hashOf(target);
        profile.namesOverload = target.starts_with("torch.ops.") && std::count(target.begin(), target.end(), '.') == 4;
        if (op == Op::CallModule) {
            profile.kind = mix(1, withoutIndices(target));
            return;
        }
        if (target.starts_with("<function boolean_dispatch.")) // a table prints this wrapper for several operators
            return;
        Hash& name = m_operatorNames[m_graph.targetId(node)];
        if (name == 0) {
            const std::string spelt = lookUpOperator(op, target).name;
            name = hashOf(m_reading.stems ? stemOf(spelt) : spelt);
        }
        profile.kind = name;
        profile.features[Spelling] = m_reading.stems ? 0 : profile.spelling;
    }

    void setArguments(NodeId node, Profile& profile)
    {
        m_holes = 0;
        const auto call = m_operators ? collectiveCall(m_graph, node, (*m_operators)[node]) : std::nullopt;
        m_group = call ? m_graph.string(call->group) : "";
        for (const Argument argument : m_graph.args(node))
            addArgument(argument, profile);
        Hash& hash = profile.features[Arguments];
        for (const Argument* keyword : sortedKeywords(m_graph, node)) {
            hash = mix(hash, m_graph.string(*keyword));
            addArgument(keyword[1], profile);
        }
        if (m_graph.op(node) == Op::Output) // formats differ in how they wrap the results
            hash = mix(profile.constants, m_holes);

        const bool hasAny = m_holes + profile.constantCount > 0;
        if (m_holes > 0 || (m_graph.inputs(node).empty() && (hasAny || (m_givesArguments && isCall(m_graph.op(node))))))
            profile.given = Profile::Given::All;
        else if (hasAny)
            profile.given = Profile::Given::Constants;
    }

    void addArgument(Argument argument, Profile& profile)
    {
        Hash& hash = profile.features[Arguments];
        if (argument.hasItems() || argument.is(Kind::Node)) {
            m_holes += argument.is(Kind::Node) ? 1 : 0;
            hash = mix(mix(hash, static_cast<Hash>(argument.kind())), m_graph.items(argument).size());
            for (const Argument item : m_graph.items(argument))
                addArgument(item, profile);
            return;
        }
        // Formats differ in what they tag as a device, a dtype or mere text, and an address differs from run to run.
        std::string_view text = m_graph.string(argument);
        if (argument.is(Kind::Text))
            text = text.substr(0, text.find(" at 0x"));
        if (text == m_reading.ownDevice)
            text = text.substr(0, text.find(':'));
        if (!m_group.empty() && text == m_group && m_reading.groups->contains(text))
            text = m_reading.groups->find(text)->second;
        const Hash constant = argument.hasString()
                                  ? hashOf(text)
                                  : mix(static_cast<Hash>(argument.kind()), static_cast<Hash>(argument.integer()));
        hash = mix(hash, constant);
        profile.constants = mix(profile.constants, constant);
        ++profile.constantCount;
    }

    void setPaths(NodeId node, Profile& profile)
    {
        const Op op = m_graph.op(node);
        const std::string_view module = m_graph.module(node);
        const std::string_view parameter = m_graph.parameter(node);
        const std::string_view attribute = op == Op::GetAttr || op == Op::CallModule ? m_graph.target(node) : "";
        if (module != m_lastModule) {
            m_lastModule = module;
            m_lastModuleHash = hashOf(withoutIndices(module));
        }
        profile.features[Module] = m_lastModuleHash;
        profile.features[Parameter] = hashOf(withoutIndices(parameter));
        profile.features[Path] = hashOf(module) + 3 * hashOf(parameter) + 5 * hashOf(attribute);
    }

    void setSource(NodeId node, Profile& profile)
    {
        const StackId stack = m_graph.stackId(node);
        if (!stack.valid())
            return;
        if (stack.index >= m_sources.size())
            m_sources.resize(stack.index + 1);
        auto& [function, code] = m_sources[stack];
        const Frame& frame = *m_graph.source(node);
        if (function == 0) {
            function = mix(hashOf(withoutIndices(afterLast(frame.file, '/'))), frame.function);
            code = hashOf(frame.code);
        }
        profile.features[Function] = function;
        profile.features[Code] = code;
        profile.features[Line] = static_cast<Hash>(frame.line);
    }

    const Graph& m_graph;
    const Reading& m_reading;
    Column<StringId, Hash> m_operatorNames;
    Column<ValueId, std::array<Hash, 4>> m_values;
    Column<StackId, std::pair<Hash, Hash>> m_sources;
    std::optional<Operators> m_operators;
    std::string_view m_group; ///< The process group of the node at hand.
    std::string_view m_lastModule;
    Hash m_lastModuleHash = 0;
    bool m_givesArguments = false;
    std::size_t m_holes = 0;
};

} // namespace

Column<NodeId, Profile> profilesOf(const Graph& graph, const Reading& reading)
{
    Profiler profiler(graph, reading);
    Column<NodeId, Profile> profiles;
    profiles.reserve(graph.nodeCount());
    for (const NodeId node : graph.nodes())
        profiles.add(profiler.of(node));
    return profiles;
}

Rows<NodeId, Argument> operandsOf(const Graph& graph)
{
    Rows<NodeId, Argument> operands;
    for (const NodeId node : graph.nodes()) {
        for (const Argument argument : graph.args(node))
            addOperands(graph, argument, operands);
        for (const Argument* keyword : sortedKeywords(graph, node))
            addOperands(graph, keyword[1], operands);
        operands.endRow();
    }
    return operands;
}

} // namespace fxlens::matching
