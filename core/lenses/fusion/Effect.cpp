#include "core/lenses/fusion/Effect.h"

#include "core/base/Hash.h"
#include "core/base/Text.h"
#include "core/lenses/report/Figures.h"
#include "core/lenses/report/OrNull.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_map>

namespace fxlens::fusion {
namespace {

Hash identityOf(const Kernel& kernel)
{
    Hash hash = kernel.isGenerated ? 1 : 2;
    for (const NodeId node : kernel.nodes)
        hash = mix(hash, std::uint64_t{node.index});
    return hash;
}

void sortByChange(std::vector<Regrouping>& regroupings)
{
    std::ranges::stable_sort(regroupings, std::greater(), [](const Regrouping& each) {
        return each.runs * (std::max(each.before, each.after) - std::min(each.before, each.after));
    });
}

std::string withSign(double amount, const std::string& magnitude)
{
    return concat(amount < 0 ? "−" : "+", magnitude);
}

std::string regroupingText(const Regrouping& regrouping)
{
    constexpr std::size_t MostNames = 5;
    const auto& [graph, nodes, before, after, runs, place] = regrouping;
    std::vector<std::string> names;
    for (const std::string& name : std::span(nodes).first(std::min(nodes.size(), MostNames)))
        names.push_back(elided(name, 40));
    const std::string what = before == 0       ? "Adds " + counted(after, "kernel")
                             : after == 0      ? "Drops " + counted(before, "kernel")
                             : before == after ? "Regroups " + counted(before, "kernel")
                                               : concat(before > after ? "Merges " : "Splits ",
                                                        counted(before, "kernel"), " into ", withCommas(after));
    return concat(what, place.empty() ? "" : " in ", elided(place, 60),
                  runs > 1 ? ", run " + counted(runs, "time") : "", ": ", join(names, ", "),
                  nodes.size() > MostNames ? " and " + withCommas(nodes.size() - MostNames) + " more" : "");
}

} // namespace

void Effect::add(const Effect& other, std::size_t runs)
{
    launches += other.launches * static_cast<std::int64_t>(runs);
    bytes = sumOf(bytes, repeated(other.bytes, runs));
    seconds = sumOf(seconds, repeated(other.seconds, runs));
    for (const Regrouping& regrouping : other.regroupings)
        regroupings.emplace_back(regrouping).runs = runs;
    sortByChange(regroupings);
}

Totals Effect::appliedTo(Totals totals) const
{
    totals.launches =
        static_cast<std::size_t>(std::max<std::int64_t>(static_cast<std::int64_t>(totals.launches) + launches, 0));
    totals.seconds = sumOf(totals.seconds, seconds);
    return totals;
}

std::string Effect::text() const
{
    const auto count = static_cast<std::uint64_t>(std::abs(launches));
    return concat(!seconds        ? "time unknown"
                  : *seconds == 0 ? "the same time"
                                  : withSign(*seconds, formatSeconds(std::abs(*seconds))),
                  ", ",
                  count == 0 ? "as many launches"
                             : withSign(static_cast<double>(launches),
                                        withCommas(count) + (count == 1 ? " launch" : " launches")),
                  ", ",
                  !bytes        ? "traffic unknown"
                  : *bytes == 0 ? "the same traffic"
                                : withSign(*bytes, formatBytes(std::abs(*bytes)) + " of traffic"));
}

Lines Effect::regroupingLines(std::size_t most) const
{
    Lines lines;
    for (const Regrouping& regrouping : std::span(regroupings).first(std::min(regroupings.size(), most)))
        lines.push_back(regroupingText(regrouping));
    if (regroupings.size() > most)
        lines.push_back(concat("And ", counted(regroupings.size() - most, "more change")));
    return lines;
}

Json Effect::json() const
{
    Json list = Json::array();
    for (const auto& [graph, nodes, before, after, runs, place] : regroupings)
        list.push_back({{"graph", graph}, {"nodes", nodes}, {"before", before}, {"after", after}, {"runs", runs}});
    return {{"seconds", orNull(seconds)}, {"launches", launches}, {"bytes", orNull(bytes)}, {"regroupings", list}};
}

std::vector<Regrouping> regroupingsOf(const Graph& graph, const Plan& before, const Plan& after)
{
    std::unordered_map<Hash, std::int64_t> surplus;
    for (const Plan* plan : {&before, &after}) {
        for (const Kernel& kernel : plan->kernels)
            surplus[identityOf(kernel)] += plan == &before ? 1 : -1;
    }
    Column<NodeId, NodeId> leaders(graph.nodeCount());
    const auto leaderOf = [&](NodeId node) {
        while (leaders[node] != node)
            node = leaders[node] = leaders[leaders[node]];
        return node;
    };
    std::vector<std::pair<NodeId, bool>> changed; // A node of each such kernel, and whether that is the first plan's.
    for (const Plan* plan : {&before, &after}) {
        for (const Kernel& kernel : plan->kernels) {
            if (surplus[identityOf(kernel)] == 0)
                continue;
            changed.emplace_back(kernel.nodes.front(), plan == &before);
            for (const NodeId node : kernel.nodes) {
                if (!leaders[node].valid())
                    leaders[node] = node;
                const NodeId first = leaderOf(kernel.nodes.front());
                leaders[leaderOf(node)] = first;
            }
        }
    }
    std::vector<Regrouping> regroupings;
    std::unordered_map<std::uint32_t, std::size_t> places;
    const auto regroupingAt = [&](NodeId node) -> Regrouping& {
        const auto [place, isNew] = places.try_emplace(leaderOf(node).index, regroupings.size());
        return isNew ? regroupings.emplace_back(Regrouping{graph.info.name}) : regroupings[place->second];
    };
    for (const NodeId node : graph.nodes()) {
        if (leaders[node].valid())
            regroupingAt(node).nodes.emplace_back(graph.name(node));
    }
    for (const auto& [node, isBefore] : changed)
        ++(isBefore ? regroupingAt(node).before : regroupingAt(node).after);
    sortByChange(regroupings);
    return regroupings;
}

} // namespace fxlens::fusion
