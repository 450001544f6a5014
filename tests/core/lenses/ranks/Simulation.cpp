#include "tests/core/lenses/ranks/Simulation.h"

#include <algorithm>

namespace fxlens::test {

Simulation::Simulation(std::mt19937& random)
{
    const auto below = [&](std::size_t count) { return random() % count; };
    steps.resize(2 + below(4));
    for (std::size_t group = 1 + below(4); group > 0; --group) {
        std::set<std::int64_t> members;
        for (const std::size_t size = 2 + below(steps.size() - 1); members.size() < size;)
            members.insert(static_cast<std::int64_t>(below(steps.size())));
        groups["g" + std::to_string(group)].assign(members.begin(), members.end());
    }
    std::vector<std::vector<Step>> issues(steps.size());
    for (std::size_t count = 1 + below(10); count > 0; --count) {
        const std::string group = "g" + std::to_string(1 + below(groups.size()));
        const std::string type = below(8) == 0 ? "f32[8]" : "f32[4]";
        for (const std::int64_t rank : groups[group])
            issues[static_cast<std::size_t>(rank)].push_back({group, type});
    }
    for (std::size_t faults = below(5); faults > 0; --faults) {
        std::vector<Step>& own = issues[below(steps.size())];
        if (own.empty())
            continue;
        const std::size_t at = below(own.size());
        if (const std::size_t fault = below(12); fault == 0)
            own.erase(own.begin() + static_cast<std::ptrdiff_t>(at));
        else if (fault == 1)
            own[at].type = "f16[4]";
        else
            std::swap(own[at], own[below(own.size())]);
    }
    for (std::size_t rank = 0; rank < steps.size(); ++rank) {
        std::vector<int> pending;
        int count = 0;
        for (const Step& issue : issues[rank]) {
            steps[rank].push_back(issue);
            pending.push_back(count++);
            while (!pending.empty() && below(4) > 0) { // some are waited for late, out of order, or never
                std::swap(pending[below(pending.size())], pending.back());
                steps[rank].push_back({.awaited = pending.back()});
                pending.pop_back();
            }
        }
    }
    run();
}

std::string Simulation::wordsOf(std::size_t rank) const
{
    std::string words = "relu";
    for (const Step& step : steps[rank])
        words += step.group.empty() ? " wait" + std::to_string(step.awaited)
                                    : " all_reduce@" + step.group + ":" + step.type + "&";
    return words;
}

std::vector<std::string> Simulation::issued(std::size_t rank, const std::string& group, std::size_t count) const
{
    std::vector<std::string> types;
    for (std::size_t at = 0; at < count; ++at) {
        if (steps[rank][at].group == group)
            types.push_back(steps[rank][at].type);
    }
    return types;
}

std::size_t Simulation::ended(const std::string& group, const std::vector<std::size_t>& taken) const
{
    const auto of = [&](std::int64_t rank) {
        return issued(static_cast<std::size_t>(rank), group, taken[static_cast<std::size_t>(rank)]);
    };
    std::vector<std::string> agreed = of(groups.at(group).front());
    for (const std::int64_t rank : groups.at(group)) {
        const std::vector<std::string> own = of(rank);
        agreed.erase(std::mismatch(agreed.begin(), agreed.end(), own.begin(), own.end()).first, agreed.end());
    }
    return agreed.size();
}

std::pair<std::string, std::size_t> Simulation::locate(std::size_t rank, int collective) const
{
    std::size_t at = 0;
    while (steps[rank][at].group.empty() || collective-- > 0)
        ++at;
    return {steps[rank][at].group, issued(rank, steps[rank][at].group, at).size()};
}

void Simulation::run()
{
    const std::size_t count = steps.size();
    std::vector<std::size_t> taken(count);
    const auto canStep = [&](std::size_t rank) {
        if (taken[rank] == steps[rank].size() || !steps[rank][taken[rank]].group.empty())
            return taken[rank] < steps[rank].size();
        const auto [group, position] = locate(rank, steps[rank][taken[rank]].awaited);
        return position < ended(group, taken);
    };
    for (std::size_t rank = 0, idle = 0; idle < count; rank = (rank + 1) % count) {
        idle = canStep(rank) ? 0 : idle + 1;
        taken[rank] += idle == 0 ? 1 : 0;
    }

    std::vector<std::size_t> all;
    for (std::size_t rank = 0; rank < count; ++rank) {
        all.push_back(steps[rank].size());
        blockedAt.push_back(taken[rank] == all[rank] ? -1 : static_cast<int>(issued(rank, "", taken[rank]).size()));
        if (blockedAt.back() < 0)
            continue;
        const std::string group = locate(rank, steps[rank][taken[rank]].awaited).first;
        for (const std::int64_t member : groups[group]) {
            const auto other = static_cast<std::size_t>(member);
            if (issued(other, group, taken[other]).size() <= ended(group, taken))
                waitsFor.emplace(rank, other);
        }
    }
    std::set<std::pair<std::size_t, std::size_t>> closure = waitsFor;
    for (std::size_t round = 0; round < count; ++round) {
        for (const auto& [from, through] : closure) {
            for (const auto& [start, to] : waitsFor) {
                if (start == through)
                    closure.emplace(from, to);
            }
        }
    }
    for (const auto& [from, to] : closure) {
        if (from == to)
            deadlocked.insert(from);
    }
    for (const auto& [group, members] : groups) {
        for (const std::int64_t member : members) {
            const auto rank = static_cast<std::size_t>(member);
            if (issued(rank, group, all[rank]).size() > ended(group, all))
                mismatches[group] = ended(group, all);
        }
    }
}

} // namespace fxlens::test
