#include "core/compute/cpu/CpuCycles.h"

#include "core/compute/Tarjan.h"

#include <algorithm>
#include <numeric>
#include <optional>

// A *span* is the run of nodes from the head of an edge that points backward to its tail. Every cycle lies within
// spans that overlap. The edges are read once, a block at a time, and only blocks that may end in a span are read
// again.

namespace fxlens::compute {
namespace {

constexpr std::size_t BlockLength = 512;

/// The nodes from `first` to `last`, both included.
struct Span {
    Index first;
    Index last;
};

struct Survey {
    std::vector<Span> spans;
    std::vector<Span> heads; ///< For each block, a range that holds the heads of its edges.
};

/// Nullopt if so many edges point backward that sorting their spans would cost more than it can save.
std::optional<Survey> survey(const Edges& edges)
{
    const std::size_t edgeCount = edges.from.size();
    Survey found;
    for (std::size_t start = 0; start < edgeCount; start += BlockLength) {
        const Index* from = edges.from.data() + start;
        const Index* to = edges.to.data() + start;
        const std::size_t length = std::min(BlockLength, edgeCount - start);
        Span heads{0, UINT32_MAX};
        std::size_t forward = 0;
        if (length == BlockLength) {
            // The bits that all heads have, and those that any has, bound them. Unlike a minimum and a maximum,
            // they take one vector instruction each on every x86-64.
            Index all = UINT32_MAX;
            Index any = 0;
            Index count = 0;
            for (std::size_t edge = 0; edge < BlockLength; ++edge) {
                all &= to[edge];
                any |= to[edge];
                count += from[edge] < to[edge];
            }
            heads = {all, any};
            forward = count;
        }
        found.heads.push_back(heads);
        for (std::size_t edge = 0; forward < length && edge < length; ++edge) {
            if (from[edge] >= to[edge])
                found.spans.push_back({to[edge], from[edge]});
        }
        if (found.spans.size() > BlockLength + edgeCount / 64)
            return std::nullopt;
    }
    return found;
}

/// Joins the spans that overlap. The result is in rising order.
std::vector<Span> merged(std::vector<Span> spans)
{
    std::ranges::sort(spans, {}, &Span::first);
    std::vector<Span> result;
    for (const Span span : spans) {
        if (result.empty() || span.first > result.back().last)
            result.push_back(span);
        result.back().last = std::max(result.back().last, span.last);
    }
    return result;
}

Components searchAll(const Edges& edges)
{
    std::vector<Index> nodes(edges.nodeCount);
    std::iota(nodes.begin(), nodes.end(), 0);
    return tarjan(edges, nodes);
}

} // namespace

Components cyclicComponentsOnCpu(const Edges& edges)
{
    std::optional<Survey> found = survey(edges);
    if (!found)
        return searchAll(edges);
    const std::vector<Span> spans = merged(std::move(found->spans));
    std::vector<Index> starts{0}; // the new number of each span's first node
    for (const Span span : spans)
        starts.push_back(starts.back() + span.last - span.first + 1);
    if (starts.back() > edges.nodeCount / 2) // copying most of the graph would cost more than it saves
        return searchAll(edges);

    std::vector<Index> from;
    std::vector<Index> to;
    for (std::size_t block = 0; block < found->heads.size(); ++block) {
        const auto first = std::ranges::lower_bound(spans, found->heads[block].first, {}, &Span::last);
        const auto end = std::ranges::upper_bound(first, spans.end(), found->heads[block].last, {}, &Span::first);
        const std::size_t blockEnd = std::min((block + 1) * BlockLength, edges.from.size());
        for (std::size_t edge = block * BlockLength; first != end && edge < blockEnd; ++edge) {
            const auto [low, high] = std::minmax(edges.from[edge], edges.to[edge]);
            const auto span = std::ranges::lower_bound(first, end, high, {}, &Span::last);
            if (span == end || span->first > low)
                continue;
            const Index shift = span->first - starts[static_cast<std::size_t>(span - spans.begin())];
            from.push_back(edges.from[edge] - shift);
            to.push_back(edges.to[edge] - shift);
        }
    }
    std::vector<Index> nodes(starts.back());
    for (std::size_t span = 0; span < spans.size(); ++span)
        std::iota(nodes.begin() + starts[span], nodes.begin() + starts[span + 1], spans[span].first);
    return tarjan({starts.back(), from, to}, nodes);
}

} // namespace fxlens::compute
