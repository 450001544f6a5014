#include "core/graph/CollectiveCall.h"

#include "core/base/Text.h"

#include <algorithm>

namespace fxlens {
namespace {

constexpr std::size_t Absent = SIZE_MAX;

/// The positions of an operator's arguments in the schemas of `_c10d_functional` and `_dtensor`.
struct Schema {
    std::string_view name;
    std::size_t group;
    std::size_t groupSize = Absent;
    std::string_view optionKeyword; ///< The option comes second.
    bool blocks = false;
};

constexpr Schema Schemas[] = {
    {"all_reduce", 2, Absent, "reduce_op"},
    {"all_reduce_coalesced", 2, Absent, "reduce_op"},
    {"all_gather_into_tensor", 2, 1},
    {"all_gather_into_tensor_coalesced", 2, 1},
    {"reduce_scatter_tensor", 3, 2, "reduce_op"},
    {"reduce_scatter_tensor_coalesced", 3, 2, "reduce_op"},
    {"broadcast", 2, Absent, "src"},
    {"all_to_all_single", 3},
    {.name = "shard_dim_alltoall", .group = 3, .blocks = true},
};

const Schema* schemaOf(std::string_view name)
{
    for (const std::string_view suffix : {"_", "_out"})
        name.remove_suffix(name.ends_with(suffix) ? suffix.size() : 0);
    const Schema* found =
        std::find_if(std::begin(Schemas), std::end(Schemas), [&](const Schema& each) { return each.name == name; });
    return found == std::end(Schemas) ? nullptr : found;
}

} // namespace

std::optional<CollectiveCall> collectiveCall(const Graph& graph, NodeId node, const Operator& op)
{
    const Schema* schema = op.has(Trait::Collective) ? schemaOf(op.name) : nullptr;
    if (!schema)
        return std::nullopt;
    CollectiveCall call{.kind = schema->name,
                        .group = graph.argument(node, "group_name", schema->group),
                        .groupSize = graph.argument(node, "group_size", schema->groupSize),
                        .blocks = schema->blocks};
    if (!schema->optionKeyword.empty())
        call.option = graph.argument(node, schema->optionKeyword, 1);
    if (call.kind == "all_to_all_single") {
        call.receives = graph.argument(node, "output_split_sizes", 1);
        call.sends = graph.argument(node, "input_split_sizes", 2);
    }
    if (const auto args = graph.args(node); contains(graph.target(node), "ops.c10d_functional.") && args.size() > 3) {
        call.group = args[args.size() - 2]; // …, tag, ranks, group_size
        call.groupSize = args.back();
    }
    return call;
}

bool waitsForCollective(const Operator& op)
{
    return op.has(Trait::Collective) && op.name.starts_with("wait_tensor");
}

bool communicates(const Operator& op)
{
    return op.has(Trait::Collective) && !waitsForCollective(op) && !contains(op.name, "wrap_tensor") &&
           op.name != "mesh_get_process_group";
}

} // namespace fxlens
