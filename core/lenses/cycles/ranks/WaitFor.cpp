#include "core/lenses/cycles/ranks/WaitFor.h"

#include <algorithm>
#include <utility>

namespace fxlens::ranks {
namespace {

using Vertex = Id<struct VertexTag>;

/// A directed graph in the form that core/compute takes.
struct Digraph {
    Index vertexCount = 0;
    std::vector<Index> from;
    std::vector<Index> to;

    void add(Index tail, Index head)
    {
        from.push_back(tail);
        to.push_back(head);
    }
    [[nodiscard]] compute::Edges edges() const { return {vertexCount, from, to}; }
    [[nodiscard]] Rows<Vertex, Index> successors() const
    {
        std::vector<std::pair<Vertex, Index>> pairs;
        pairs.reserve(from.size());
        for (std::size_t edge = 0; edge < from.size(); ++edge)
            pairs.emplace_back(from[edge], to[edge]);
        return {vertexCount, pairs};
    }
};

/// A vertex for the end of each collective, and an edge to it from whatever must come first.
class OrderGraph
{
public:
    explicit OrderGraph(const Schedule& schedule)
        : m_schedule(schedule)
    {
        for (const Group& group : schedule.groups) {
            m_firsts.push_back(m_graph.vertexCount);
            for (Index position = 1; position < group.length && !group.ambiguous; ++position)
                m_graph.add(m_firsts.back() + position - 1, m_firsts.back() + position);
            m_graph.vertexCount += group.length;
        }
        m_latestTails.resize(m_graph.vertexCount, NoIndex);
        std::vector<Index> lastGates;
        for (const Rank& rank : schedule.ranks)
            lastGates.push_back(addRank(rank));
        // What a member does not list, it can issue only after all that it does.
        for (Index group = 0; group < schedule.groups.size(); ++group) {
            for (const Group::Member member : schedule.groups[group].members) {
                const auto count = static_cast<Index>(schedule.issuesOf(member).size());
                if (count < schedule.groups[group].length && !schedule.groups[group].ambiguous)
                    require(lastGates[member.rank], vertexOf(group, count));
            }
        }
    }

    [[nodiscard]] Index vertexOf(Index group, Index position) const { return m_firsts[group] + position; }
    [[nodiscard]] Index vertexOf(const Rank& rank, Index issue) const
    {
        return vertexOf(rank.uses[rank.issues[issue].use].group, rank.issues[issue].position);
    }

    /// The vertices that are never reached: those on a cycle or with a mismatch, and all that come after them.
    [[nodiscard]] std::vector<bool> stuck(const std::vector<Mismatch>& mismatches, compute::Engine& engine) const
    {
        std::vector<Index> queue;
        for (const std::vector<Index>& component : engine.cyclicComponents(m_graph.edges()))
            queue.push_back(component.front());
        for (const Mismatch& mismatch : mismatches)
            queue.push_back(vertexOf(mismatch.group, mismatch.position));
        std::vector<bool> result(m_graph.vertexCount);
        if (queue.empty())
            return result;
        const Rows<Vertex, Index> successors = m_graph.successors();
        while (!queue.empty()) {
            const Vertex vertex(queue.back());
            queue.pop_back();
            if (!result[vertex.index])
                queue.insert(queue.end(), successors[vertex].begin(), successors[vertex].end());
            result[vertex.index] = true;
        }
        return result;
    }

private:
    /// Most ranks ask for the edge that the one before asked for.
    void require(Index gate, Index collective)
    {
        if (gate != NoIndex && std::exchange(m_latestTails[collective], gate) != gate)
            m_graph.add(gate, collective);
    }

    /// A rank's *gate* is a vertex that comes after all its waits so far. Returns its last.
    Index addRank(const Rank& rank)
    {
        const auto isChecked = [&](Index issue) {
            return !m_schedule.groups[rank.uses[rank.issues[issue].use].group].ambiguous;
        };
        Index gate = NoIndex;
        Index firstBehindGate = 0;
        Index issued = 0;
        const auto issueUpTo = [&](std::size_t count) {
            for (; issued < count; ++issued)
                require(isChecked(issued) ? gate : NoIndex, vertexOf(rank, issued));
        };
        for (const Wait& wait : rank.waits) {
            issueUpTo(wait.issuedBefore);
            if (!isChecked(wait.issue))
                continue;
            if (wait.issue >= firstBehindGate) { // the collective already comes after the gate
                gate = vertexOf(rank, wait.issue);
            } else {
                m_graph.add(gate, m_graph.vertexCount);
                m_graph.add(vertexOf(rank, wait.issue), m_graph.vertexCount);
                gate = m_graph.vertexCount++;
            }
            firstBehindGate = issued;
        }
        issueUpTo(rank.issues.size());
        return gate;
    }

    const Schedule& m_schedule;
    Digraph m_graph;
    std::vector<Index> m_firsts; ///< The vertex of each group's first collective.
    std::vector<Index> m_latestTails;
};

/// The job at rest, with the ranks as its first vertices and then the groups. A blocked rank points to the group that
/// it waits on, and a group to the members that have not issued its `head`, the first collective that does not end.
Digraph waitsAtRest(const Schedule& schedule, const std::vector<Index>& blockedAt, const std::vector<Index>& heads)
{
    const auto rankCount = static_cast<Index>(schedule.ranks.size());
    Digraph graph{static_cast<Index>(rankCount + schedule.groups.size())};
    for (Index group = 0; group < schedule.groups.size(); ++group) {
        for (const Group::Member member : schedule.groups[group].members) {
            if (blockedAt[member.rank] == NoIndex || heads[group] == schedule.groups[group].length)
                continue;
            const Rank& rank = schedule.ranks[member.rank];
            const Wait wait = rank.waits[blockedAt[member.rank]];
            const std::span<const Index> issues = schedule.issuesOf(member);
            if (rank.issues[wait.issue].use == member.use)
                graph.add(member.rank, rankCount + group);
            else if (issues.size() <= heads[group] || issues[heads[group]] >= wait.issuedBefore)
                graph.add(rankCount + group, member.rank);
        }
    }
    return graph;
}

std::vector<Deadlock> findDeadlocks(const Digraph& waits, const std::vector<Index>& heads, compute::Engine& engine)
{
    const auto rankCount = static_cast<Index>(waits.vertexCount - heads.size());
    const Rows<Vertex, Index> successors = waits.successors();
    std::vector<Index> previous(waits.vertexCount, NoIndex);
    std::vector<Deadlock> deadlocks;
    for (const std::vector<Index>& component : engine.cyclicComponents(waits.edges())) {
        const Index start = component.front();
        std::vector<Index> queue{start};
        for (std::size_t at = 0; previous[start] == NoIndex; ++at) {
            for (const Index next : successors[Vertex(queue[at])]) {
                if (previous[next] == NoIndex && std::binary_search(component.begin(), component.end(), next)) {
                    previous[next] = queue[at];
                    queue.push_back(next);
                }
            }
        }
        Deadlock& deadlock = deadlocks.emplace_back();
        deadlock.ranks.assign(component.begin(), std::lower_bound(component.begin(), component.end(), rankCount));
        Index rank = start;
        do {
            const Index group = previous[rank] - rankCount;
            rank = previous[previous[rank]];
            deadlock.cycle.push_back({rank, group, heads[group]});
        } while (rank != start);
        std::reverse(deadlock.cycle.begin(), deadlock.cycle.end());
    }
    return deadlocks;
}

} // namespace

Verdict judge(const Schedule& schedule, compute::Engine& engine)
{
    Verdict verdict;
    for (Index group = 0; group < schedule.groups.size(); ++group) {
        if (const auto mismatch = schedule.groups[group].ambiguous ? std::nullopt : firstMismatch(schedule, group))
            verdict.mismatches.push_back(*mismatch);
    }

    const OrderGraph order(schedule);
    const std::vector<bool> stuck = order.stuck(verdict.mismatches, engine);
    for (const Rank& rank : schedule.ranks) {
        const auto wait = std::find_if(rank.waits.begin(), rank.waits.end(),
                                       [&](const Wait& each) { return stuck[order.vertexOf(rank, each.issue)]; });
        verdict.blockedAt.push_back(wait == rank.waits.end() ? NoIndex : static_cast<Index>(wait - rank.waits.begin()));
    }
    std::vector<Index> heads(schedule.groups.size());
    for (Index group = 0; group < heads.size(); ++group) {
        while (heads[group] < schedule.groups[group].length && !stuck[order.vertexOf(group, heads[group])])
            ++heads[group];
    }
    verdict.deadlocks = findDeadlocks(waitsAtRest(schedule, verdict.blockedAt, heads), heads, engine);
    return verdict;
}

} // namespace fxlens::ranks
