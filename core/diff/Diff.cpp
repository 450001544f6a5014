#include "core/diff/Diff.h"

#include "core/base/Text.h"
#include "core/diff/Plumbing.h"
#include "core/diff/matching/Passes.h"
#include "core/diff/matching/Symbols.h"
#include "core/graph/CollectiveCall.h"

namespace fxlens {
namespace {

std::string argumentsText(const Graph& graph, NodeId node)
{
    std::vector<std::string> parts;
    for (const Argument argument : graph.args(node))
        parts.push_back(argumentText(graph, argument));
    const auto named = graph.kwargs(node);
    for (std::size_t at = 0; at + 1 < named.size(); at += 2)
        parts.push_back(concat(graph.string(named[at]), "=", argumentText(graph, named[at + 1])));
    return concat("(", join(parts, ", "), ")");
}

std::string inputsText(const matching::Side& side, NodeId node)
{
    std::vector<std::string> names;
    for (const Argument operand : side.operands[node])
        names.push_back(argumentText(side.graph, operand));
    if (names.empty()) {
        for (const NodeId input : side.graph.inputs(node))
            names.emplace_back(side.graph.name(input));
    }
    for (const NodeId needed : side.graph.dependencies(node))
        names.push_back(concat("after ", side.graph.name(needed)));
    return concat("(", join(names, ", "), ")");
}

std::string resultText(const Value& value, Aspect aspect)
{
    if (aspect == Aspect::Shape)
        return matching::sizesText(value);
    if (aspect == Aspect::Placement)
        return join(value.placements, " ");
    return aspect == Aspect::Dtype ? value.dtype : value.device;
}

std::string aspectText(const matching::Side& side, NodeId node, Aspect aspect)
{
    const Graph& graph = side.graph;
    if (aspect == Aspect::Operator)
        return std::string(isCall(graph.op(node)) ? graph.target(node) : opName(graph.op(node)));
    if (aspect == Aspect::Argument)
        return argumentsText(graph, node);
    if (aspect == Aspect::Input)
        return inputsText(side, node);
    std::vector<std::string> parts;
    for (const ValueId value : graph.outputs(node)) {
        const std::string text = resultText(graph.value(value), aspect);
        parts.push_back(text.empty() ? "?" : text);
    }
    return join(parts, ", ");
}

/// For each collective that both graphs have, its place among those, from 1. Other nodes have 0.
Column<NodeId, std::uint32_t> collectivePlaces(const Graph& graph, const Column<NodeId, NodeId>& partners)
{
    const Operators operators(graph);
    Column<NodeId, std::uint32_t> places;
    std::uint32_t count = 0;
    for (const NodeId node : graph.nodes())
        places.add(partners[node].valid() && communicates(operators[node]) ? ++count : 0);
    return places;
}

/// Two ranks that issue their collectives in different orders can wait for each other forever.
void addOrderChanges(const Graph& a, const Graph& b, Diff& diff)
{
    const auto inA = collectivePlaces(a, diff.inB);
    const auto inB = collectivePlaces(b, diff.inA);
    std::vector<Change> changed;
    auto next = diff.changed.begin();
    for (const NodeId node : b.nodes()) {
        const NodeId before = diff.inA[node];
        const bool hasChanged = next != diff.changed.end() && next->b == node;
        Change change = hasChanged ? std::move(*next++) : Change{before, node};
        if (inB[node] != 0 && inA[before] != 0 && inA[before] != inB[node])
            change.details.push_back({Aspect::Order, std::to_string(inA[before]), std::to_string(inB[node])});
        if (!change.details.empty())
            changed.push_back(std::move(change));
    }
    diff.changed = std::move(changed);
}

/// Cuts off all but a little of what two long texts start with, so that the difference is in what is shown.
std::pair<std::string, std::string> aroundDifference(std::string_view a, std::string_view b)
{
    constexpr std::size_t Longest = 60;
    const auto common =
        static_cast<std::size_t>(std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first - a.begin());
    const std::size_t start =
        common > Longest / 2 && std::max(a.size(), b.size()) > Longest ? a.rfind(' ', common - 1) : a.npos;
    const auto cut = [start](std::string_view text) {
        return elided(start == text.npos ? std::string(text) : concat("…", text.substr(start)), Longest);
    };
    return {cut(a), cut(b)};
}

Diff diffAsWritten(const Graph& a, const Graph& b, const std::stop_token& stop)
{
    using namespace matching;
    const Sides sides(a, b);
    const Pairing pairing = match(sides, stop);
    Diff diff{pairing.partners(A), pairing.partners(B)};
    const SymbolMap symbols(a, b, diff.inB);
    for (const NodeId node : a.nodes()) {
        if (!diff.inB[node].valid())
            diff.removed.push_back(node);
    }
    for (const NodeId node : b.nodes()) {
        const Pair pair{diff.inA[node], node};
        if (!pair[A].valid()) {
            diff.added.push_back(node);
            continue;
        }
        Aspects aspects = sides.differences(pair);
        aspects.add(Aspect::Input, pairing.rewiredInputs(pair) > 0);
        aspects.add(Aspect::Shape, !symbols.agrees(pair[A], node));
        if (aspects.none())
            continue;
        Change& change = diff.changed.emplace_back(Change{pair[A], node});
        for (std::size_t index = 0; index < AspectCount; ++index) {
            const auto aspect = static_cast<Aspect>(index);
            if (aspects.has(aspect))
                change.details.push_back(
                    {aspect, aspectText(sides[A], pair[A], aspect), aspectText(sides[B], node, aspect)});
        }
    }
    if (areOfTwoRanks(a, b))
        addOrderChanges(a, b, diff);
    return diff;
}

} // namespace

std::string_view aspectName(Aspect aspect)
{
    constexpr std::array<std::string_view, AspectCount> Names{"operator", "argument", "input",     "shape",
                                                              "dtype",    "device",   "placement", "order"};
    return Names[static_cast<std::size_t>(aspect)];
}

std::string Change::aspects() const
{
    std::vector<std::string> names;
    for (const Detail& detail : details)
        names.emplace_back(aspectName(detail.aspect));
    return join(names, ", ");
}

std::string Change::text() const
{
    std::vector<std::string> parts;
    for (const Detail& detail : details) {
        const auto [before, after] = aroundDifference(detail.a, detail.b);
        parts.push_back(concat(aspectName(detail.aspect), " ", before, " → ", after));
    }
    return join(parts, "; ");
}

std::string Diff::summary() const
{
    std::vector<std::string> parts;
    for (const auto& [count, word] :
         {std::pair{added.size(), " added"}, {removed.size(), " removed"}, {changed.size(), " changed"}}) {
        if (count > 0)
            parts.push_back(withCommas(count) + word);
    }
    return parts.empty() ? "no differences" : join(parts, " · ");
}

Diff diffGraphs(const Graph& a, const Graph& b, const std::stop_token& stop)
{
    if (!differInPlumbing(a, b))
        return diffAsWritten(a, b, stop);
    const WithoutPlumbing first(a);
    const WithoutPlumbing second(b);
    Diff diff = diffAsWritten(first.graph, second.graph, stop);
    const auto partners = std::exchange(diff.inB, Column<NodeId, NodeId>(a.nodeCount()));
    diff.inA = Column<NodeId, NodeId>(b.nodeCount());
    for (const NodeId node : partners.ids()) {
        if (!partners[node].valid())
            continue;
        diff.inB[first.originals[node]] = second.originals[partners[node]];
        diff.inA[second.originals[partners[node]]] = first.originals[node];
    }
    for (NodeId& node : diff.removed)
        node = first.originals[node];
    for (NodeId& node : diff.added)
        node = second.originals[node];
    for (Change& change : diff.changed) {
        change.a = first.originals[change.a];
        change.b = second.originals[change.b];
    }
    return diff;
}

} // namespace fxlens
