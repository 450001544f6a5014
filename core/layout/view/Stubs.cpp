#include "core/layout/view/FoldedView.h"

#include <algorithm>

namespace fxlens {
namespace {

using Box = FoldedView::Box;
using Link = FoldedView::Link;

/// About two screens.
constexpr std::uint32_t LongSpan = 24;
/// A box with more long inputs than this has one stub for them all.
constexpr std::uint32_t MostStubsOnBox = 3;

bool runsForward(const Link& link)
{
    return !link.pointsBack && link.from != link.to;
}

/// The rank that a layered engine will give each box, roughly. Boxes on or after a cycle that is not cut have rank 0.
Column<BoxId, std::uint32_t> estimateRanks(const FoldedView& view)
{
    std::vector<std::pair<BoxId, BoxId>> steps;
    Column<BoxId, std::uint32_t> waiting(view.boxes.size(), 0);
    for (const Link& link : view.links) {
        if (runsForward(link)) {
            steps.emplace_back(link.from, link.to);
            ++waiting[link.to];
        }
    }
    const Rows<BoxId, BoxId> users(view.boxes.size(), steps);

    Column<BoxId, std::uint32_t> ranks(view.boxes.size(), 0);
    std::vector<BoxId> order;
    for (const BoxId box : view.boxes.ids()) {
        if (waiting[box] == 0)
            order.push_back(box);
    }
    for (std::size_t at = 0; at < order.size(); ++at) {
        for (const BoxId user : users[order[at]]) {
            ranks[user] = std::max(ranks[user], ranks[order[at]] + 1);
            if (--waiting[user] == 0)
                order.push_back(user);
        }
    }
    // A short chain that starts from nothing, such as a weight and its transpose, sinks to its first user.
    for (auto box = order.rbegin(); box != order.rend(); ++box) {
        if (ranks[*box] > LongSpan / 2 || users[*box].empty())
            continue;
        std::uint32_t first = UINT32_MAX;
        for (const BoxId user : users[*box])
            first = std::min(first, ranks[user]);
        ranks[*box] = first - 1;
    }
    return ranks;
}

} // namespace

void replaceLongLinks(FoldedView& view)
{
    const Column<BoxId, std::uint32_t> ranks = estimateRanks(view);
    const auto isLong = [&](const Link& link) {
        return runsForward(link) && ranks[link.to] > ranks[link.from] + LongSpan;
    };
    Column<BoxId, std::uint32_t> longInputs(view.boxes.size(), 0);
    for (const Link& link : view.links)
        longInputs[link.to] += isLong(link);

    Column<BoxId, BoxId> outStubs(view.boxes.size());
    Column<BoxId, BoxId> inStubs(view.boxes.size());
    std::vector<std::pair<BoxId, std::uint32_t>> linksAtStubs;
    for (const Link& link : std::exchange(view.links, {})) {
        if (!isLong(link)) {
            view.links.add(link);
            continue;
        }
        if (!outStubs[link.from].valid()) {
            outStubs[link.from] = view.boxes.add({Box::Kind::StubOut, {}, view.boxes[link.from].frame});
            view.links.add({link.from, outStubs[link.from], link.isDependency});
        }
        if (!inStubs[link.to].valid() || longInputs[link.to] <= MostStubsOnBox) {
            inStubs[link.to] = view.boxes.add({Box::Kind::StubIn, {}, view.boxes[link.to].frame});
            view.links.add({inStubs[link.to], link.to, link.isDependency});
        }
        linksAtStubs.emplace_back(outStubs[link.from], view.longLinks.size());
        linksAtStubs.emplace_back(inStubs[link.to], view.longLinks.size());
        view.longLinks.push_back({link, outStubs[link.from], inStubs[link.to]});
    }
    view.longLinksAt = {view.boxes.size(), linksAtStubs};
}

} // namespace fxlens
