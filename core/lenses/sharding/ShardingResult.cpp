#include "core/base/Text.h"
#include "core/graph/Nested.h"
#include "core/lenses/report/OrNull.h"
#include "core/lenses/sharding/ShardingLens.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace fxlens {
namespace {

using namespace sharding;

/// Totals are whole numbers, but may pass the range of an integer.
Json whole(const std::optional<double>& bytes)
{
    return bytes && *bytes < 0x1p62 ? Json(std::llround(*bytes)) : orNull(bytes);
}

/// Appends to an object without the search for the key that `operator[]` makes.
void append(Json& object, std::string_view key, const Spec& spec)
{
    object.get_ref<Json::object_t&>().emplace_back(key, spec.texts.empty() ? Json() : Json(spec.texts));
}

Json figuresJson(const Graph& graph, const PlanFigures& figures)
{
    Json mesh = Json::array();
    for (const auto& [name, size] : figures.mesh)
        mesh.push_back({{"name", name.empty() ? Json() : Json(name)}, {"size", size > 0 ? Json(size) : Json()}});
    Json totals = Json::array();
    for (const TrafficTotal& total : figures.totals) {
        totals.push_back({{"kind", total.kind},
                          {"mesh_dim", orNull(total.meshDim)},
                          {"label", total.title()},
                          {"count", total.count},
                          {"bytes", whole(total.bytes)},
                          {"sent_bytes", whole(total.sentBytes)}});
    }
    return {{"mesh", mesh.empty() ? Json() : Json{{"dims", std::move(mesh)}}},
            {"totals", std::move(totals)},
            {"sent_bytes", figures.complete || figures.sentBytes > 0 ? whole(figures.sentBytes) : Json()},
            {"sent_complete", figures.complete},
            {"peak_bytes", orNull(figures.peakBytes)},
            {"peak_node", figures.peakNode.valid() ? Json(graph.name(figures.peakNode)) : Json()},
            {"peak_complete", figures.peakComplete},
            {"fits", orNull(figures.fits)}};
}

} // namespace

std::string PlanFigures::fitText() const
{
    if (!fits)
        return room.empty() ? "" : concat(", out of ", room, "; some sizes are not known");
    return concat(", which ", *fits ? "fits " : "does not fit ", room);
}

std::string kindTitle(std::string_view kind)
{
    std::string title(kind);
    std::ranges::replace(title, '_', '-');
    return title;
}

std::string TrafficTotal::title() const
{
    return concat(counted(count, kindTitle(kind)), group.empty() ? "" : " on ", group);
}

std::string PlanFigures::sentText() const
{
    return complete || sentBytes > 0 ? concat(complete ? "" : "at least ", formatBytes(sentBytes)) : "unknown";
}

std::string PlanFigures::peakText() const
{
    return peakBytes ? concat(peakComplete ? "" : "at least ", formatBytes(static_cast<double>(*peakBytes)))
                     : "unknown";
}

const Spec* ShardingResult::specOf(NodeId node) const
{
    const SpecId id = run.placed.empty() || !node.valid() ? Spec::NoTensorId : run.placed[node];
    return id == Spec::NoTensorId || id == Spec::LocalId ? nullptr : &run.specs[id];
}

std::optional<Holdings> ShardingResult::holdingsOf(NodeId node) const
{
    const Spec* spec = specOf(node);
    if (!spec || !spec->isPlaced() || !run.knowsMesh())
        return std::nullopt;
    const auto& shape = (*run.shapes)[run.flow->valueOf({node})].shape;
    return shape ? std::optional(Holdings(*shape, run.mesh, spec->placements)) : std::nullopt;
}

std::string ShardingResult::placementText(NodeId node) const
{
    const auto textOf = [](const Spec& spec) { return spec.texts.empty() ? "not known" : join(spec.texts, " "); };
    const Spec* spec = specOf(node);
    if (!spec)
        return {};
    const Spec& before = run.specs[run.computed[node]];
    return before.texts == spec->texts ? textOf(*spec) : concat(textOf(before), " → ", textOf(*spec));
}

void ShardingResult::writeJson(const Graph& graph, Json& object) const
{
    Json placements = Json::object();
    Json before = Json::object();
    for (const NodeId node : graph.nodes()) {
        if (const Spec* spec = specOf(node); spec && isOwn(graph, node)) {
            append(placements, graph.name(node), *spec);
            if (run.specs[run.computed[node]].texts != spec->texts)
                append(before, graph.name(node), run.specs[run.computed[node]]);
        }
    }
    Json collectives = Json::array();
    for (const Traffic& traffic : run.collectives) {
        collectives.push_back({{"node", graph.name(traffic.node)},
                               {"kind", traffic.kind},
                               {"mesh_dim", orNull(traffic.meshDim)},
                               {"bytes", orNull(traffic.bytes)}});
        if (!traffic.group.empty())
            collectives.back()["group"] = traffic.group;
    }
    Json redistributions = Json::array();
    for (const sharding::Transfer& transfer : run.transfers) {
        constexpr std::array Causes{"operator", "entry", "result", "call"};
        redistributions.push_back({{"node", graph.name(transfer.node)},
                                   {"tensor", graph.name(transfer.source.node)},
                                   {"cause", Causes[static_cast<std::size_t>(transfer.cause)]},
                                   {"from", dtensor::placementTexts(transfer.move.from)},
                                   {"to", dtensor::placementTexts(transfer.move.to)},
                                   {"derived", !transfer.move.direct}});
    }
    object["placements"] = std::move(placements);
    object["computed_placements"] = std::move(before);
    object["collectives"] = std::move(collectives);
    object["redistributions"] = std::move(redistributions);
    object["per_rank"] = figuresJson(graph, figures);
    if (pinned)
        object["pinned_per_rank"] = figuresJson(graph, *pinned);
}

void ShardingResult::writeRanksJson(NodeId node, Json& object) const
{
    const std::optional<Holdings> holdings = holdingsOf(node);
    const bool isRefused = std::ranges::any_of(run.problems, [&](const Problem& problem) {
        return problem.node == node && problem.kind == Problem::Kind::Unshardable;
    });
    Json ranks;
    for (std::int64_t rank = 0; holdings && rank < holdings->rankCount(); ++rank) {
        const dtensor::LocalShard shard = holdings->shardOf(rank);
        ranks.push_back({{"rank", rank}, {"shape", shard.shape}, {"offset", shard.offset}});
    }
    object["ranks"] = std::move(ranks);
    object["shardable"] = holdings ? Json(holdings->isShardable()) : isRefused ? Json(false) : Json();
}

} // namespace fxlens
