#include "ui/panels/cycles/ranks/Lanes.h"

namespace fxlens {
namespace {

using ranks::Index;

/// Where a rank has the collective at a position of a group, or else the gap after its last.
int columnOf(const ranks::Rank& rank, Index group, Index position)
{
    for (const ranks::GroupUse& use : rank.uses) {
        if (use.group == group && position < use.issues.size())
            return static_cast<int>(use.issues[position]);
    }
    return static_cast<int>(rank.issues.size());
}

} // namespace

Lanes::Lanes(const ranks::RankReport& report, const ranks::RankFinding* finding)
{
    const std::vector<ranks::Rank>& all = report.schedule.ranks;
    std::vector<std::size_t> classOf(all.size());
    for (std::size_t index = 0; index < report.classes.size(); ++index) {
        for (const Index rank : report.classes[index].ranks)
            classOf[rank] = index;
    }
    std::vector<bool> hasLane(report.classes.size());
    const auto addLane = [&](Index rank) {
        Lane& lane = lanes.emplace_back(Lane{classOf[rank], rank});
        if (const Index wait = report.blockedAt[rank]; wait != ranks::NoIndex)
            lane.stop = static_cast<int>(all[rank].waits[wait].issuedBefore);
        hasLane[lane.rankClass] = true;
        for (const ranks::GroupUse& use : all[rank].uses)
            groupNumbers.try_emplace(use.group, groupNumbers.size());
        columns = std::max(columns, static_cast<int>(all[rank].issues.size()) + 1);
        return static_cast<int>(lanes.size()) - 1;
    };

    for (std::size_t at = 0; finding && at < finding->parties.size(); ++at) {
        const ranks::RankFinding::Party& party = finding->parties[at];
        const Index rank = party.ranks.front();
        marked.push_back(
            {addLane(rank), static_cast<int>(std::min<std::size_t>(party.issue, all[rank].issues.size()))});
    }
    for (std::size_t index = 0; index < report.classes.size(); ++index) {
        if (!hasLane[index])
            addLane(report.classes[index].ranks.front());
    }

    // A deadlock has a party, and so a lane, for each hop.
    const std::size_t hops = finding ? finding->cycle.size() : 0;
    for (std::size_t at = 0; at < hops; ++at) {
        const ranks::Hop& hop = finding->cycle[at];
        const std::size_t next = (at + 1) % hops;
        const Cell owed{static_cast<int>(next), columnOf(all[lanes[next].rank], hop.group, hop.position)};
        arrows.push_back({marked[at], owed});
        arrows.push_back({owed, marked[next]});
        marked.push_back(owed);
    }
}

} // namespace fxlens
