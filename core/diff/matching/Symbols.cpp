#include "Symbols.h"

#include "Text.h"

#include <algorithm>
#include <set>

namespace fxlens::matching {
namespace {

/// The text without the numbers of its symbols, which go to `symbols` whole.
std::string takeSymbols(std::string_view text, std::vector<std::string>& symbols)
{
    std::string form;
    while (!text.empty()) {
        const auto length =
            static_cast<std::size_t>(std::find_if_not(text.begin(), text.end(), isWordChar) - text.begin());
        const std::string_view word = text.substr(0, std::max<std::size_t>(length, 1));
        const bool isSymbol = (word[0] == 's' || word[0] == 'u') && toInteger(word.substr(1));
        if (isSymbol)
            symbols.emplace_back(word);
        form += isSymbol ? word.substr(0, 1) : word;
        text.remove_prefix(word.size());
    }
    return form;
}

} // namespace

std::string sizesText(const Value& value)
{
    return value.shape ? extentsText(*value.shape) : value.sym;
}

std::string withoutSymbolNumbers(std::string_view text)
{
    std::vector<std::string> symbols;
    return takeSymbols(text, symbols);
}

SymbolMap::SymbolMap(const Graph& a, const Graph& b, const Column<NodeId, NodeId>& inB)
    : m_a(a)
    , m_b(b)
    , m_sizesInA(sizesOf(a))
    , m_sizesInB(sizesOf(b))
{
    std::map<Pair, std::size_t> counts;
    for (const NodeId node : a.nodes()) {
        if (!inB[node].valid())
            continue;
        for (const Pair& pair : pairsOf(node, inB[node]))
            ++counts[pair];
    }
    std::vector<std::pair<Pair, std::size_t>> votes(counts.begin(), counts.end());
    const auto rank = [](const auto& vote) { return std::pair(vote.second, vote.first.first == vote.first.second); };
    std::stable_sort(votes.begin(), votes.end(), [&](const auto& x, const auto& y) { return rank(x) > rank(y); });
    std::set<std::string> taken;
    for (const auto& [pair, count] : votes) {
        if (!m_inB.contains(pair.first) && taken.insert(pair.second).second)
            m_inB.insert(pair);
    }
}

bool SymbolMap::agrees(NodeId a, NodeId b) const
{
    const std::vector<Pair> pairs = pairsOf(a, b);
    return std::all_of(pairs.begin(), pairs.end(), [&](const Pair& pair) {
        const auto found = m_inB.find(pair.first);
        return pair.first == pair.second || (found != m_inB.end() && found->second == pair.second);
    });
}

Column<ValueId, SymbolMap::Sizes> SymbolMap::sizesOf(const Graph& graph)
{
    Column<ValueId, Sizes> all;
    for (const Value& value : graph.values()) {
        Sizes& sizes = all.emplace_back();
        sizes.form = takeSymbols(sizesText(value), sizes.symbols);
    }
    return all;
}

std::vector<SymbolMap::Pair> SymbolMap::pairsOf(NodeId a, NodeId b) const
{
    std::vector<Pair> pairs;
    for (std::size_t output = 0; output < std::min(m_a.outputs(a).size(), m_b.outputs(b).size()); ++output) {
        const Sizes& inA = m_sizesInA[m_a.outputs(a)[output]];
        const Sizes& inB = m_sizesInB[m_b.outputs(b)[output]];
        if (inA.symbols.size() != inB.symbols.size() || inA.form != inB.form)
            continue;
        for (std::size_t at = 0; at < inA.symbols.size(); ++at)
            pairs.emplace_back(inA.symbols[at], inB.symbols[at]);
    }
    return pairs;
}

} // namespace fxlens::matching
