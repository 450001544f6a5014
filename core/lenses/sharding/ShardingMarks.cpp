#include "core/base/Text.h"
#include "core/lenses/sharding/ShardingLens.h"
#include "core/torch/dtensor/LocalShard.h"

#include <algorithm>

namespace fxlens::sharding {
namespace {

enum Legend : std::uint8_t { Shard, Replicate, Partial, NotKnown };

std::uint8_t categoryOf(const Spec& spec)
{
    if (!spec.isPlaced())
        return spec.state == Spec::State::Unknown && spec.texts.empty() ? +NotKnown : Marks::NoCategory;
    return dtensor::isPartial(spec.placements) ? Partial : dtensor::isReplicated(spec.placements) ? Replicate : Shard;
}

/// `all-reduce · tp · 64 MiB`
std::string collectiveLabel(std::string_view kind, const std::string& group, std::optional<std::int64_t> bytes)
{
    return concat(kindTitle(kind), group.empty() ? "" : " · ", group,
                  bytes >= 0 ? " · " + formatBytes(static_cast<double>(*bytes)) : "");
}

std::string labelOf(const dtensor::Move& move, std::span<const MeshDimension> mesh)
{
    if (!move.collectives.empty()) {
        const dtensor::Collective& first = move.collectives.front();
        const std::size_t more = move.collectives.size() - 1;
        return collectiveLabel(first.kindName(), dimensionName(mesh, static_cast<std::size_t>(first.meshDim)),
                               first.bytes) +
               (more > 0 ? concat(" + ", std::to_string(more), " more") : "");
    }
    std::vector<std::string> from;
    std::vector<std::string> to;
    for (std::size_t dim = 0; dim < move.from.size(); ++dim) {
        if (move.from[dim] != move.to[dim]) {
            from.push_back(move.from[dim].text());
            to.push_back(move.to[dim].text());
        }
    }
    return from.empty() ? "" : concat(join(from, " "), " → ", join(to, " "), "  local");
}

void markEdges(const Graph& graph, const Propagation& run, Marks& marks)
{
    for (const Transfer& transfer : run.transfers) {
        std::string label = labelOf(transfer.move, run.mesh);
        if (label.empty())
            continue;
        const Hue hue = transfer.move.collectives.empty() ? Hue::Orange : Hue::Red;
        if (transfer.cause == Transfer::Cause::Result) {
            for (const NodeId user : graph.users(transfer.node))
                marks.edges.push_back({{transfer.node, user}, hue, std::exchange(label, {})});
            continue;
        }
        // A parameter with one user is a chip, and has no edge to write on.
        if (!isCall(graph.op(transfer.source.node)) && hue == Hue::Red)
            marks.badges.push_back({transfer.node, kindTitle(transfer.move.collectives.front().kindName()), hue});
        marks.edges.push_back({{transfer.source.node, transfer.node}, hue, std::move(label)});
    }
    // Where one link stands for several edges, the first gives its colour.
    std::ranges::stable_partition(marks.edges, [](const EdgeMark& mark) { return mark.hue == Hue::Red; });
}

void markCollectives(const Graph& graph, const Propagation& run, Marks& marks)
{
    std::map<std::string_view, Tally> counts;
    Tally bytes{Tally::Unit::Bytes, "in all"};
    for (const Traffic& traffic : run.collectives) {
        counts[traffic.kind].amounts.emplace_back(traffic.node, 1);
        bytes.amounts.emplace_back(traffic.node, traffic.bytes.value_or(0));
        if (traffic.meshDim)
            continue;
        marks.badges.push_back({traffic.node, kindTitle(traffic.kind), Hue::Red});
        std::string label = collectiveLabel(traffic.kind, groupOf(traffic, run.mesh), traffic.bytes);
        for (const NodeId user : graph.users(traffic.node))
            marks.edges.push_back({{traffic.node, user}, Hue::Red, std::exchange(label, {})});
    }
    for (auto& [kind, tally] : counts) {
        tally.noun = kindTitle(kind);
        marks.tallies.push_back(std::move(tally));
    }
    marks.tallies.push_back(std::move(bytes));
}

} // namespace

Marks marksOf(const Graph& graph, const Propagation& run)
{
    Marks marks{.legendTitle = "Placement"};
    if (!run.placed.empty()) {
        marks.legend = {{"Shard", Hue::Blue}, {"Replicate", Hue::Grey}, {"Partial", Hue::Red}};
        Column<SpecId, std::uint8_t> categories;
        for (const Spec& spec : run.specs) {
            categories.add(categoryOf(spec));
            marks.placementLists.push_back(spec.texts);
        }
        for (const SpecId spec : run.computed) {
            marks.categories.add(categories[spec]);
            marks.placements.add(spec.index);
        }
        if (std::ranges::count(marks.categories, NotKnown) > 0)
            marks.legend.push_back({"Not known", Hue::Purple});
    }
    markEdges(graph, run, marks);
    markCollectives(graph, run, marks);
    for (const auto& [label, hue] : {std::pair{"Collective", Hue::Red}, {"Local change", Hue::Orange}}) {
        if (std::ranges::count(marks.edges, hue, &EdgeMark::hue) > 0)
            marks.legend.push_back({label, hue, Category::Sample::Edge});
    }
    return marks;
}

} // namespace fxlens::sharding
