#include "core/graph/CollectiveCall.h"

#include "core/base/Text.h"
#include "core/graph/Call.h"

#include <algorithm>

namespace fxlens {

std::optional<CollectiveCall> collectiveCall(const Graph& graph, NodeId node, const Operator& op)
{
    static constexpr std::string_view Kinds[] = {"all_reduce",
                                                 "all_reduce_coalesced",
                                                 "all_gather_into_tensor",
                                                 "all_gather_into_tensor_coalesced",
                                                 "reduce_scatter_tensor",
                                                 "reduce_scatter_tensor_coalesced",
                                                 "broadcast",
                                                 "all_to_all_single",
                                                 "shard_dim_alltoall"};
    if (!op.has(Trait::Collective))
        return std::nullopt;
    std::string_view name = op.name;
    for (const std::string_view suffix : {"_", "_out"})
        name.remove_suffix(name.ends_with(suffix) ? suffix.size() : 0);
    const std::string_view* kind = std::ranges::find(Kinds, name);
    if (kind == std::end(Kinds))
        return std::nullopt;

    // A form that only another version of PyTorch has takes the arguments of the plain one.
    const Operator form{.schemas = op.schemas.empty() ? findSchemas(concat("_c10d_functional.", name)) : op.schemas};
    const Call call(graph, node, form);
    return CollectiveCall{.kind = *kind,
                          .input = call["inputs|self"],
                          .written = call[op.name.ends_with('_') ? "out|inputs|self" : "out"],
                          .group = call["group_name|ranks|group"],
                          .groupSize = call["group_size"],
                          .option = call["reduce_op|reduceOp|src"],
                          .sends = call["input_split_sizes"],
                          .receives = call["output_split_sizes"],
                          .blocks = name == "shard_dim_alltoall"};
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
