#include "core/diff/Fingerprint.h"

#include "core/base/Hash.h"
#include "core/base/Text.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <unordered_map>

namespace fxlens {
namespace {

using Hashes = Column<NodeId, Hash>;

/// What one hash of a fingerprint covers.
enum Reach : std::uint8_t { Own, Up1, Up3, UpAll, Down1, Down3, DownAll, ReachCount };
constexpr std::size_t Exact = 0;
constexpr std::size_t Loose = 1;
constexpr std::size_t SketchBytes = 16;

/// A hash, which `count` nodes had. The node was number `place` of those, from 0. Written `1f03c2aa` or
/// `1f03c2aa:2/32`.
struct Clue {
    std::uint32_t hash = 0;
    std::size_t place = 0;
    std::size_t count = 0; ///< 0 if the text is no clue.
    const std::vector<NodeId>* holders = nullptr;

    [[nodiscard]] bool holds(NodeId node) const { return std::ranges::binary_search(*holders, node); }
    /// The node in the same place, if as many nodes have the hash as before.
    [[nodiscard]] NodeId inPlace() const
    {
        return count > 0 && holders->size() == count ? (*holders)[place] : NodeId();
    }
};
using Clues = std::array<Clue, ReachCount>;
/// The nodes that have each of some hashes, in file order.
using Holders = std::unordered_map<std::uint32_t, std::vector<NodeId>>;

std::uint32_t shortened(Hash hash)
{
    return static_cast<std::uint32_t>(hash >> 32);
}

std::string hex(std::uint32_t number)
{
    std::array<char, 9> text{};
    std::snprintf(text.data(), text.size(), "%08x", number);
    return text.data();
}

Clue clueFrom(std::string_view text)
{
    Clue clue;
    const std::size_t colon = std::min(text.find(':'), text.size());
    const std::vector<std::string_view> numbers = split(colon == text.size() ? "0/1" : text.substr(colon + 1), '/');
    const std::int64_t place = numbers.size() == 2 ? toInteger(numbers[0]).value_or(-1) : -1;
    const std::int64_t count = place >= 0 ? toInteger(numbers[1]).value_or(0) : -1;
    if (place < count && std::from_chars(text.data(), text.data() + colon, clue.hash, 16).ec == std::errc()) {
        clue.place = static_cast<std::size_t>(place);
        clue.count = static_cast<std::size_t>(count);
    }
    return clue;
}

/// Without the number that a tracer gave it: `add_17`, `x.1`, `arg3_1`, `_tensor_constant0`, TorchScript's `12`.
std::string_view unnumbered(std::string_view name)
{
    const auto withoutDigits = [](std::string_view text) {
        return text.substr(0, text.find_last_not_of("0123456789") + 1);
    };
    std::string_view stem = withoutDigits(name);
    if (stem.ends_with('_') || stem.ends_with('.'))
        name = stem.substr(0, stem.size() - 1);
    stem = withoutDigits(name);
    return stem.empty() || stem == "arg" || stem.ends_with("_constant") ? stem : name;
}

std::string_view withoutAddress(std::string_view text)
{
    return text.substr(0, text.find(" at 0x"));
}

/// Lists of numbers are mostly sizes. Recurses over the nesting of brackets, which readers bound.
Hash withConstants(Hash hash, const Graph& graph, std::span<const Argument> arguments, bool inLists)
{
    for (const Argument argument : arguments) {
        if (argument.hasItems())
            hash = inLists ? withConstants(hash, graph, graph.items(argument), true) : hash;
        else if (argument.hasString())
            hash = mix(hash, withoutAddress(graph.string(argument)));
        else
            hash = mix(hash, argument.node().valid() ? argument.output() : static_cast<Hash>(argument.integer()));
    }
    return hash;
}

/// Each node's `own` with `others` of its inputs. If `others` is null, with the result itself, and so with all above.
Hashes withInputs(const Graph& graph, const Hashes& own, const Hashes* others)
{
    Hashes result = own;
    for (const NodeId node : graph.nodes()) {
        for (const NodeId input : graph.inputs(node))
            result[node] = mix(result[node], (others ? *others : result)[input]);
    }
    return result;
}

/// For each node, a sum over its users of their `seen`, with what is `below` them. If that is null, with all below.
Hashes sumOfUsers(const Graph& graph, const Hashes& seen, const Hashes* below)
{
    Hashes sums(graph.nodeCount(), 0);
    for (std::size_t index = graph.nodeCount(); index-- > 0;) {
        const NodeId user(index);
        const Hash hash = mix(seen[user], (below ? *below : sums)[user]);
        Hash slot = 0;
        for (const NodeId input : graph.inputs(user))
            sums[input] += mix(hash, slot++);
    }
    return sums;
}

std::array<Hashes, ReachCount> hashesOf(const Graph& graph, const Hashes& own)
{
    std::array<Hashes, ReachCount> hashes{own, withInputs(graph, own, &own)};
    const Hashes up2 = withInputs(graph, own, &hashes[Up1]);
    hashes[Up3] = withInputs(graph, own, &up2);
    hashes[UpAll] = withInputs(graph, own, nullptr);
    // A user is seen with its other inputs, since it is their weights that tell equal layers apart.
    const Hashes nothing(graph.nodeCount(), 0);
    hashes[Down1] = sumOfUsers(graph, hashes[Up1], &nothing);
    const Hashes down2 = sumOfUsers(graph, hashes[Up1], &hashes[Down1]);
    hashes[Down3] = sumOfUsers(graph, hashes[Up1], &down2);
    hashes[DownAll] = sumOfUsers(graph, hashes[Up1], nullptr);
    for (const Reach reach : {Down1, Down3, DownAll}) {
        for (const NodeId node : graph.nodes())
            hashes[reach][node] = mix(own[node], hashes[reach][node]);
    }
    return hashes;
}

void gather(Holders& holders, const Hashes& hashes)
{
    for (const NodeId node : hashes.ids()) {
        if (const auto found = holders.find(shortened(hashes[node])); found != holders.end())
            found->second.push_back(node);
    }
}

/// Whether more than an operator and constants went into the node's own hash.
bool isDistinctive(const Graph& graph, NodeId node, std::size_t tier)
{
    return !isCall(graph.op(node)) || graph.op(node) == Op::CallModule || !graph.module(node).empty() ||
           (tier == Exact && graph.source(node)) ||
           (graph.args(node).empty() && graph.name(node) == graph.target(node));
}

/// The node that the clues speak for, or an invalid one if they contradict each other. Nullopt if they say too little.
std::optional<NodeId> verdictOf(const Clues& clues, const Graph& graph, std::size_t tier)
{
    const std::size_t before = clues[Own].count;
    const std::size_t now = clues[Own].holders->size();
    if (before == 1 && now == 1 && isDistinctive(graph, clues[Own].inPlace(), tier))
        return clues[Own].inPlace();
    const auto around = std::span(clues).subspan(Up1);
    const auto isHeldOnBothSides = [&](NodeId node) {
        const auto supports = [&](const Clue& clue) {
            return clue.count == 1 ? clue.holds(node) : clue.inPlace() == node;
        };
        return std::ranges::any_of(around.first(3), supports) && std::ranges::any_of(around.last(3), supports);
    };

    // Hashes that the node alone had decide. Those that it shared count only if there are none.
    std::vector<const Clue*> telling;
    for (const Clue& clue : around) {
        if (clue.count == 1 && !clue.holders->empty())
            telling.push_back(&clue);
    }
    if (telling.empty()) {
        const NodeId node = clues[Own].inPlace();
        const auto agrees = [&](const Clue& clue) { return !clue.inPlace().valid() || clue.inPlace() == node; };
        if (node.valid() && std::ranges::all_of(around, agrees) && isHeldOnBothSides(node))
            return node;
        return std::nullopt;
    }
    constexpr std::size_t MostCandidates = 64;
    const auto& fewest =
        *std::ranges::min(telling, {}, [](const Clue* clue) { return clue->holders->size(); })->holders;
    std::vector<NodeId> candidates = fewest.size() > MostCandidates ? std::vector<NodeId>() : fewest;
    std::erase_if(candidates, [&](NodeId node) {
        return !clues[Own].holds(node) ||
               !std::ranges::all_of(telling, [&](const Clue* clue) { return clue->holds(node); });
    });
    if (candidates.size() != 1)
        return NodeId();
    // Where one of several equal nodes has come or gone, another may have taken its place on one side.
    const NodeId node = candidates.front();
    const auto isOnly = [&](Reach reach) { return clues[reach].count == 1 && clues[reach].inPlace() == node; };
    const bool isSure = now == before || (now > before && (isOnly(Up1) || isOnly(Down1))) || isHeldOnBothSides(node);
    return isSure ? node : NodeId();
}

} // namespace

Fingerprints::Fingerprints(const Graph& graph)
    : m_graph(graph)
{
    Column<ValueId, Hash> types;
    for (const Value& value : graph.values())
        types.add(mix(0, value.typeText()));
    for (const NodeId node : graph.nodes()) {
        const auto withArguments = [&](Hash hash, bool inLists) {
            return withConstants(withConstants(hash, graph, graph.args(node), inLists), graph, graph.kwargs(node),
                                 inLists);
        };
        const Hash call = withArguments(operatorOf(node), false);
        m_calls.add(call);
        const Op op = graph.op(node);
        std::string_view path = op == Op::CallModule ? graph.target(node)
                                : isCall(op)         ? graph.module(node)
                                                     : graph.parameter(node);
        if (path.empty() && !isCall(op))
            path = unnumbered(op == Op::GetAttr ? graph.target(node) : graph.name(node));
        m_own[Loose].add(mix(call, path));

        Hash exact = withArguments(mix(call, path), true);
        for (const ValueId value : graph.outputs(node))
            exact = mix(exact, types[value]);
        // An input's source is that of its first use.
        m_own[Exact].add(isCall(op) && graph.source(node) ? mix(exact, graph.source(node)->code) : exact);
    }
}

std::uint64_t Fingerprints::operatorOf(NodeId node) const
{
    const Op op = m_graph.op(node);
    return mix(mix(0, opName(op)), isCall(op) ? unnumbered(withoutAddress(m_graph.target(node))) : "");
}

std::vector<std::string> Fingerprints::of(std::span<const NodeId> nodes) const
{
    std::vector<std::string> lines(nodes.size());
    for (const Hashes& own : m_own) {
        for (const Hashes& hashes : hashesOf(m_graph, own)) {
            Holders holders;
            for (const NodeId node : nodes)
                holders.try_emplace(shortened(hashes[node]));
            gather(holders, hashes);
            for (std::size_t at = 0; at < nodes.size(); ++at) {
                const std::uint32_t hash = shortened(hashes[nodes[at]]);
                const std::vector<NodeId>& all = holders[hash];
                lines[at] += concat(lines[at].empty() ? "" : " ", hex(hash));
                if (all.size() > 1)
                    lines[at] += concat(":", std::to_string(std::ranges::lower_bound(all, nodes[at]) - all.begin()),
                                        "/", std::to_string(all.size()));
            }
        }
    }
    return lines;
}

std::vector<Fingerprints::Found> Fingerprints::find(std::span<const std::string> fingerprints) const
{
    std::vector<std::array<Clues, 2>> clues(fingerprints.size());
    std::array<std::array<Holders, ReachCount>, 2> holders;
    for (std::size_t at = 0; at < clues.size(); ++at) {
        std::vector<std::string_view> words = split(fingerprints[at], ' ');
        words.resize(std::size_t{2} * ReachCount);
        for (std::size_t word = 0; word < words.size(); ++word) {
            Clue& clue = clues[at][word / ReachCount][word % ReachCount] = clueFrom(words[word]);
            clue.holders = &holders[word / ReachCount][word % ReachCount][clue.hash];
        }
    }
    for (const std::size_t tier : {Exact, Loose}) {
        const auto hashes = hashesOf(m_graph, m_own[tier]);
        for (std::size_t reach = 0; reach < ReachCount; ++reach)
            gather(holders[tier][reach], hashes[reach]);
    }
    std::vector<Found> found;
    for (const auto& tiers : clues) {
        const std::optional<NodeId> exact = verdictOf(tiers[Exact], m_graph, Exact);
        Found& one =
            found.emplace_back(Found{exact ? *exact : verdictOf(tiers[Loose], m_graph, Loose).value_or(NodeId())});
        for (const Clues& tier : tiers)
            one.support += static_cast<std::size_t>(
                std::ranges::count_if(tier, [&](const Clue& clue) { return clue.holds(one.node); }));
    }
    return found;
}

/// A hash of all of it, and a MinHash sketch of its nodes with their inputs.
std::string Fingerprints::ofGraph() const
{
    const std::array near{withInputs(m_graph, m_own[Exact], &m_own[Exact]),
                          withInputs(m_graph, m_own[Loose], &m_own[Loose])};
    Hash whole = 0;
    std::array<Hash, SketchBytes> least{};
    least.fill(~Hash{0});
    for (const NodeId node : m_graph.nodes()) {
        whole = mix(mix(whole, near[Exact][node]), m_graph.name(node));
        for (const NodeId input : m_graph.inputs(node))
            whole = mix(whole, input.index);
        for (std::size_t slot = 0; slot < SketchBytes; ++slot)
            least[slot] = std::min(least[slot], mix(mix(slot, near[slot % 2][node]), slot));
    }
    std::string text = hex(shortened(whole)) + ' ';
    for (const Hash hash : least)
        text += hex(shortened(mix(hash, 0))).substr(0, 2);
    return text;
}

double Fingerprints::likeness(std::string_view a, std::string_view b)
{
    if (a == b || a.size() != b.size() || a.size() < 2 * SketchBytes)
        return a == b ? 1 : 0;
    double equal = 0;
    for (std::size_t at = a.size() - 2 * SketchBytes; at < a.size(); at += 2)
        equal += a.substr(at, 2) == b.substr(at, 2) ? 1 : 0;
    return equal / (SketchBytes + 1);
}

} // namespace fxlens
