#include "core/diff/matching/Symbols.h"

#include "core/base/Text.h"

#include <algorithm>
#include <set>

namespace fxlens::matching {
namespace {

/// The text without its parentheses and the numbers of its symbols, which go to `symbols` whole, size by size.
std::string takeSymbols(std::string_view text, std::vector<std::vector<std::string>>& symbols)
{
    symbols.emplace_back();
    std::string form;
    while (!text.empty()) {
        const auto length =
            static_cast<std::size_t>(std::find_if_not(text.begin(), text.end(), isWordChar) - text.begin());
        const std::string_view word = text.substr(0, std::max<std::size_t>(length, 1));
        const bool isSymbol = (word[0] == 's' || word[0] == 'u') && toInteger(word.substr(1));
        if (isSymbol)
            symbols.back().emplace_back(word);
        else if (word == ",")
            symbols.emplace_back();
        if (word != "(" && word != ")")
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
    std::vector<std::vector<std::string>> symbols;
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
        for (const auto& [before, after] : alikeSizesOf(node, inB[node])) {
            // Within a product, symbols stand in the order of their numbers, which says little.
            for (std::size_t at = 0; at < before.size(); ++at)
                counts[{before[at], after[at]}] += before.size() == 1 ? a.nodeCount() + 1 : 1;
        }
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
    for (const auto& [before, after] : alikeSizesOf(a, b)) {
        std::multiset<std::string_view> renamed;
        for (const std::string& symbol : before) {
            const auto found = m_inB.find(symbol);
            renamed.insert(found == m_inB.end() ? std::string_view() : found->second);
        }
        if (!std::ranges::equal(before, after) &&
            renamed != std::multiset<std::string_view>(after.begin(), after.end()))
            return false;
    }
    return true;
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

std::vector<SymbolMap::TwoSizes> SymbolMap::alikeSizesOf(NodeId a, NodeId b) const
{
    std::vector<TwoSizes> pairs;
    for (std::size_t output = 0; output < std::min(m_a.outputs(a).size(), m_b.outputs(b).size()); ++output) {
        const Sizes& inA = m_sizesInA[m_a.outputs(a)[output]];
        const Sizes& inB = m_sizesInB[m_b.outputs(b)[output]];
        if (inA.symbols.size() != inB.symbols.size() || inA.form != inB.form)
            continue;
        for (std::size_t at = 0; at < inA.symbols.size(); ++at) {
            if (!inA.symbols[at].empty() && inA.symbols[at].size() == inB.symbols[at].size())
                pairs.emplace_back(inA.symbols[at], inB.symbols[at]);
        }
    }
    return pairs;
}

} // namespace fxlens::matching
