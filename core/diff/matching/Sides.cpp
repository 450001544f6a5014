#include "core/diff/matching/Sides.h"

#include "core/base/Text.h"
#include "core/diff/matching/Symbols.h"
#include "core/graph/CollectiveCall.h"
#include "core/groups/names/MangledName.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <unordered_set>

namespace fxlens::matching {
namespace {

bool isMostlyBare(const Graph& graph)
{
    std::size_t bare = 0;
    for (const NodeId node : graph.nodes())
        bare += grouping::isBare(graph, node) ? 1 : 0;
    // The first call of an operator is named after it in any graph, but only plain DOT has no arguments besides.
    const bool hasArguments = bare > 0 && !graph.args(NodeId(graph.nodeCount() - 1)).empty();
    return 2 * bare > graph.nodeCount() && !hasArguments;
}

/// The device with an index that most nodes are on, if the graphs are those of two ranks.
std::string ownDevice(const Graph& graph, const Graph& other)
{
    if (!areOfTwoRanks(graph, other))
        return {};
    std::map<std::string_view, std::size_t> counts{{"", 0}};
    for (const NodeId node : graph.nodes()) {
        if (const Value* value = graph.output(node); value && contains(value->device, ":"))
            ++counts[value->device];
    }
    const auto fewer = [](const auto& x, const auto& y) { return x.second < y.second; };
    return std::string(std::max_element(counts.begin(), counts.end(), fewer)->first);
}

/// The names of the process groups that a graph uses, in order of first use.
std::vector<std::string> groupsOf(const Graph& graph)
{
    const Operators operators(graph);
    std::vector<std::string> names;
    std::unordered_set<std::string_view> seen{""};
    for (const NodeId node : graph.nodes()) {
        if (const auto call = collectiveCall(graph, node, operators[node]);
            call && seen.insert(graph.string(call->group)).second)
            names.emplace_back(graph.string(call->group));
    }
    return names;
}

/// A group that the other rank neither uses nor is known to be in goes by its place among such groups, and its size.
std::map<std::string, std::string, std::less<>> ownGroups(const Graph& graph, const Graph& other)
{
    const std::vector<std::string> used = groupsOf(other);
    const std::unordered_set<std::string_view> shared(used.begin(), used.end());
    std::map<std::string, std::string, std::less<>> names;
    for (const std::string& name : groupsOf(graph)) {
        const auto members = graph.info.processGroups.find(name);
        const bool isKnown = members != graph.info.processGroups.end() && !other.info.processGroups.empty();
        if (!shared.contains(name) && !(isKnown && std::ranges::count(members->second, other.info.rank) > 0))
            names.emplace(name, concat("own group ", std::to_string(names.size()), " of ",
                                       isKnown ? std::to_string(members->second.size()) : "?"));
    }
    return names;
}

Side makeSide(const Graph& graph, const Graph& other)
{
    Side side{graph, {isMostlyBare(graph) || isMostlyBare(other), ownDevice(graph, other)}};
    if (areOfTwoRanks(graph, other))
        side.reading.groups = ownGroups(graph, other);
    side.profiles = profilesOf(graph, side.reading);
    side.operands = operandsOf(graph);
    std::vector<std::pair<NodeId, NodeId>> uses;
    for (const NodeId node : graph.nodes()) {
        for (const auto producers : {graph.inputs(node), graph.dependencies(node)}) {
            for (const NodeId producer : producers) {
                side.neighbours[Up].append(producer);
                uses.emplace_back(producer, node);
            }
        }
        side.neighbours[Up].endRow();
    }
    side.neighbours[Down] = {graph.nodeCount(), uses};
    return side;
}

/// About how many nodes of A can be given a node of B with the same key. Keys that collide count as the same.
template <typename Key>
std::size_t overlap(const Sides& sides, Key key)
{
    std::vector<std::uint32_t> counts(std::bit_ceil(4 * sides[A].profiles.size() + 1024));
    const auto countOf = [&](const Profile& profile) -> auto&
    {
        return counts[key(profile) & (counts.size() - 1)];
    };
    for (const Profile& profile : sides[A].profiles)
        ++countOf(profile);
    std::size_t common = 0;
    for (const Profile& profile : sides[B].profiles) {
        if (std::uint32_t& count = countOf(profile); count > 0) {
            --count;
            ++common;
        }
    }
    return common;
}

bool operatorsDiffer(const Profile& a, const Profile& b)
{
    if (a.namesOverload && b.namesOverload)
        return a.spelling != b.spelling;
    return a.kind != b.kind && a.kind != 0 && b.kind != 0;
}

bool argumentsDiffer(const Profile& a, const Profile& b)
{
    if (a.given != b.given || a.given == Profile::Given::Nothing)
        return false;
    // Each spelling has its own signature: `x.view(2, 3)` is `aten.view(x, [2, 3])`, and ONNX's Conv lists other
    // things.
    if (a.spelling != b.spelling && !operatorsDiffer(a, b))
        return a.constantCount == b.constantCount && a.constants != b.constants;
    return a.features[Arguments] != b.features[Arguments];
}

bool extentsDiffer(const Extent& a, const Extent& b)
{
    const auto* first = std::get_if<std::string>(&a);
    const auto* second = std::get_if<std::string>(&b);
    if (first && second)
        return withoutSymbolNumbers(*first) != withoutSymbolNumbers(*second);
    return a != b && a != Extent() && b != Extent();
}

bool shapesDiffer(const Value& a, const Value& b)
{
    if (a.shape && b.shape)
        return !std::equal(a.shape->begin(), a.shape->end(), b.shape->begin(), b.shape->end(),
                           std::not_fn(extentsDiffer));
    return (a.shape || !a.sym.empty()) && (b.shape || !b.sym.empty()) && extentsDiffer(sizesText(a), sizesText(b));
}

/// `cuda` does not say which one.
bool devicesDiffer(std::string_view a, std::string_view b)
{
    if (!contains(a, ":") || !contains(b, ":"))
        return !a.empty() && !b.empty() && a.substr(0, a.find(':')) != b.substr(0, b.find(':'));
    return a != b;
}

template <typename T>
bool givenAndDifferent(const T& a, const T& b)
{
    return !a.empty() && !b.empty() && a != b;
}

} // namespace

bool Side::feeds(NodeId producer, NodeId user) const
{
    const auto users = neighbours[Down][producer];
    return std::binary_search(users.begin(), users.end(), user);
}

std::size_t Side::slotsOf(NodeId producer, NodeId user) const
{
    constexpr std::size_t MostSlots = 32;
    const auto all = operands[user];
    std::size_t slots = 0;
    for (std::size_t slot = 0; slot < all.size() && all.size() <= MostSlots; ++slot)
        slots |= all[slot].node() == producer ? std::size_t{1} << slot : 0;
    return slots;
}

bool Sides::feedAlike(Pair producers, Pair users) const
{
    if (!at(A).feeds(producers[A], users[A]) || !at(B).feeds(producers[B], users[B]))
        return false;
    const std::size_t inA = at(A).slotsOf(producers[A], users[A]);
    const std::size_t inB = at(B).slotsOf(producers[B], users[B]);
    return inA == inB || (inA & inB) != 0 || at(A).operands[users[A]].size() != at(B).operands[users[B]].size();
}

Sides::Sides(const Graph& a, const Graph& b)
    : std::array<Side, 2>{makeSide(a, b), makeSide(b, a)}
{
    if (at(A).reading.stems)
        forgetMeaninglessNames();
    label();
}

/// Names stand in for operators only if the other graph has most of them too.
void Sides::forgetMeaninglessNames()
{
    std::unordered_set<Hash> inA;
    for (const Profile& profile : at(A).profiles)
        inA.insert(profile.kind);
    const auto known = std::count_if(at(B).profiles.begin(), at(B).profiles.end(),
                                     [&](const Profile& profile) { return inA.contains(profile.kind); });
    const bool meaningless = 2 * known < std::ssize(at(B).profiles);
    for (Side& side : *this) {
        // Beside real operators, a name is only a hint: FX calls a `getitem` after what it gets.
        if (side.operands.items().size() > side.graph.edgeCount() / 2)
            m_comparesOperators = false;
        for (const NodeId node : side.graph.nodes()) {
            // Names do not tell inputs and the output from calls.
            if (meaningless || !isCall(side.graph.op(node)))
                side.profiles[node].kind = 0;
        }
    }
}

void Sides::label()
{
    const std::size_t byKind = overlap(*this, [](const Profile& profile) { return mix(profile.kind, 0); });
    for (std::size_t feature = 0; feature < FeatureCount; ++feature) {
        const auto key = [feature](const Profile& profile) { return mix(profile.kind, profile.features[feature]); };
        m_shared[feature] = 4 * overlap(*this, key) >= 3 * byKind;
    }
    for (Side& side : *this) {
        for (const Profile& profile : side.profiles) {
            Hash label = profile.kind;
            for (const Feature feature :
                 {Arguments, Shapes, Dtypes, Devices, Placements, Spelling, Module, Parameter, Function})
                label = mix(label, shares(feature) ? profile.features[feature] : 0);
            side.labels.add(label);
        }
    }
}

Aspects Sides::differences(Pair pair) const
{
    const Profile& a = at(A).profiles[pair[A]];
    const Profile& b = at(B).profiles[pair[B]];
    Aspects aspects;
    aspects.add(Aspect::Operator, m_comparesOperators && operatorsDiffer(a, b));
    aspects.add(Aspect::Argument, argumentsDiffer(a, b));
    if (!std::equal(&a.features[Shapes], &a.features[Placements] + 1, &b.features[Shapes]))
        addResultDifferences(pair, aspects);
    return aspects;
}

void Sides::addResultDifferences(Pair pair, Aspects& aspects) const
{
    const auto inA = at(A).graph.outputs(pair[A]);
    const auto inB = at(B).graph.outputs(pair[B]);
    const auto saysHowMany = [](const Graph& graph, std::span<const ValueId> results) {
        return !results.empty() && graph.value(results.back()) != Value();
    };
    aspects.add(Aspect::Shape,
                inA.size() != inB.size() && saysHowMany(at(A).graph, inA) && saysHowMany(at(B).graph, inB));
    const bool onOwnDevices = at(A).profiles[pair[A]].features[Devices] == at(B).profiles[pair[B]].features[Devices];
    for (std::size_t output = 0; output < std::min(inA.size(), inB.size()); ++output) {
        const Value& a = at(A).graph.value(inA[output]);
        const Value& b = at(B).graph.value(inB[output]);
        aspects.add(Aspect::Shape, shapesDiffer(a, b));
        aspects.add(Aspect::Dtype, givenAndDifferent(a.dtype, b.dtype));
        aspects.add(Aspect::Device, !onOwnDevices && devicesDiffer(a.device, b.device));
        aspects.add(Aspect::Placement, givenAndDifferent(a.placements, b.placements));
    }
}

} // namespace fxlens::matching
