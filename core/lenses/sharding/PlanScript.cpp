#include "core/lenses/sharding/PlanScript.h"

#include "core/base/Error.h"
#include "core/lenses/PythonString.h"
#include "core/lenses/sharding/ShardingLens.h"

#include <algorithm>
#include <set>

namespace fxlens {
namespace {

using namespace sharding;
using dtensor::Placement;

constexpr std::string_view Lookup = R"py(
def _find(table, *paths):
    """The value of the last pattern that matches a path, or the name that export or Dynamo gives it."""
    names = []
    for path in paths:
        *modules, last = path.split(".")
        flat = path.replace(".", "_").lower().removeprefix("self_")
        nested = "_modules_".join(["l_self", *modules]).lower()
        names += [path, f".{path}", flat, f"p_{flat}", f"b_{flat}", f"l_{flat}_", f"{nested}_parameters_{last}_"]
    for pattern, value in reversed(table):
        if any(fnmatchcase(name, pattern)%LOOSE% for name in names):
            return value
    return None
)py";

constexpr std::string_view AtUse = R"py(
class _AtUse(torch.nn.Module):
    def __init__(self, placements):
        super().__init__()
        self.placements = placements

    def forward(self, tensor):
        return tensor.redistribute(placements=self.placements)
)py";

constexpr std::string_view OnEdge = R"py(
def _move_first(value, placements):
    """Redistributes the first DTensor in a value."""
    leaves, layout = tree_flatten(value)
    for index, leaf in enumerate(leaves):
        if isinstance(leaf, DTensor):
            leaves[index] = leaf.redistribute(placements=placements)
            break
    return tree_unflatten(leaves, layout)
)py";

constexpr std::string_view ApplyStyles =
    R"py(    styled = [module for path, module in model.named_modules() if _find(STYLES, path)]
    for path, module in list(model.named_modules()):
        if style := _find(STYLES, path):
            parallelize_module(module, mesh, style)
)py";

constexpr std::string_view Distribute = R"py(    paths_of = {}  # a tied weight has several
    for path, tensor in [*model.named_parameters(remove_duplicate=False), *model.named_buffers(remove_duplicate=False)]:
        if not isinstance(tensor, DTensor):
            paths_of.setdefault(tensor, []).append(path)
    for tensor, paths in paths_of.items():
        placed = distribute_tensor(tensor.detach(), mesh, _find(PLACEMENTS, *paths))
        if isinstance(tensor, torch.nn.Parameter):
            placed = torch.nn.Parameter(placed, tensor.requires_grad)
        for path in paths:
            owner, _, name = path.rpartition(".")
            setattr(model.get_submodule(owner), name, placed)
)py";

constexpr std::string_view ApplyUses = R"py(            if placements := _find(AT_USE, *paths):
                register_parametrization(model.get_submodule(owner), name, _AtUse(placements), unsafe=True)
)py";

constexpr std::string_view ApplyInputs = R"py(        if to := _find(MODULE_INPUTS, path):
            module.register_forward_pre_hook(lambda _, *given, to=to: _move_first(given, to), with_kwargs=True)
)py";

constexpr std::string_view ApplyOutputs = R"py(        if (to := _find(MODULE_OUTPUTS, path))%UNSTYLED%:
            module.register_forward_hook(lambda _, given, result, to=to: _move_first(result, to))
)py";

constexpr std::string_view ShardInput = R"py(
def shard_input(mesh, name, tensor):
    """Distributes the argument of `forward` that has this name."""
    return distribute_tensor(tensor, mesh, _find(PLACEMENTS, name))
)py";

std::string filled(std::string_view text, std::string_view gap, std::string_view filling)
{
    return std::string(text).replace(text.find(gap), gap.size(), filling);
}

class ScriptWriter
{
public:
    ScriptWriter(const ShardingPlan& plan, const ShardingResult* result)
        : m_plan(plan)
        , m_result(result && result->run.isPlanned ? result : nullptr)
    {
        std::set<std::string> styled;
        for (const ParallelStyle& style : m_result ? std::span(m_result->styles) : std::span<const ParallelStyle>()) {
            m_styles += row(style.modules, styleCode(style));
            for (const char* ending : {".weight", ".bias", ":output"})
                styled.insert(style.modules + ending);
        }
        std::set<RuleId> computed;
        if (m_result) {
            for (const auto& [node, rule] : m_result->run.matches.nodes)
                computed.insert(rule);
        }
        for (const RuleId id : IdRange<RuleId>{0, plan.placements.size()}) {
            const PlacementRule& rule = plan.placements[id.index];
            const Key key = Key::of(rule.pattern);
            if (computed.contains(id) ||
                (key.namesModules() && (contains(key.glob, "@") || key.glob.starts_with("backward."))))
                m_notes += concat("# Left out, since no hook reaches it: redistribute ", pythonString(rule.pattern),
                                  " to ", listCode(rule), ".\n");
            else if (!styled.contains(rule.pattern))
                table(key.kind) += row(key.glob, listCode(rule));
        }
        for (const OperatorRule& rule : plan.rules)
            m_notes += concat("# Left out: give ", pythonString(rule.target), " the rule ", pythonString(rule.equation),
                              " with register_sharding.\n");
    }

    std::string write()
    {
        const bool uses = !table(Key::Kind::Use).empty();
        const bool edges = !table(Key::Kind::Input).empty() || !table(Key::Kind::Output).empty();
        const bool loose = m_result && m_result->hasLooseNames;
        std::string text = concat("# On every rank, call shard_model once, and shard_input on each argument. If "
                                  "forward makes tensors of its own,\n"
                                  "# run it under torch.distributed.tensor.experimental.implicit_replication().\n",
                                  m_notes, imports(uses, edges), "\n");
        if (!m_styles.empty())
            text += concat("STYLES = [\n", m_styles, "]\n");
        text += concat("PLACEMENTS = [", table(Key::Kind::Tensor).empty() ? "" : "\n", table(Key::Kind::Tensor), "]\n");
        for (const auto& [kind, name] : {std::pair{Key::Kind::Use, "AT_USE"},
                                         {Key::Kind::Input, "MODULE_INPUTS"},
                                         {Key::Kind::Output, "MODULE_OUTPUTS"}}) {
            if (!table(kind).empty())
                text += concat(name, " = [\n", table(kind), "]\n");
        }
        return concat(
            text, "\n",
            filled(Lookup, "%LOOSE%", loose ? R"( or fnmatchcase(name, pattern.replace(".", "_").lower()))" : ""),
            uses ? concat("\n", AtUse) : "", edges ? concat("\n", OnEdge) : "", "\n\n", shardModel(uses, edges), "\n",
            ShardInput);
    }

private:
    std::string& table(Key::Kind kind) { return m_tables[static_cast<std::size_t>(kind)]; }

    static std::string row(std::string_view glob, const std::string& value)
    {
        return concat("    (", pythonString(glob), ", ", value, "),\n");
    }

    std::string code(const Placement& placement)
    {
        const std::string dim = std::to_string(placement.dim);
        if (placement.isStrided()) {
            m_isStrided = true;
            return concat("_StridedShard(", dim, ", split_factor=", std::to_string(placement.splitFactor), ")");
        }
        const std::string text = placement.text();
        const char* name = placement.isSharded() ? "Shard" : placement.isPartial() ? "Partial" : "Replicate";
        m_names.insert(name);
        return concat(name, "(",
                      placement.isSharded()   ? dim
                      : placement.isPartial() ? pythonString(text.substr(2, text.size() - 3))
                                              : "",
                      ")");
    }

    std::string listCode(const PlacementRule& rule)
    {
        std::vector<std::string> items;
        for (const std::string& text : rule.placements)
            items.push_back(code(*dtensor::parsePlacement(text)));
        return concat("[", join(items, ", "), "]");
    }

    std::string styleCode(const ParallelStyle& style)
    {
        const char* name = style.byRow ? "RowwiseParallel" : "ColwiseParallel";
        m_styleNames.insert(name);
        const bool isDefault = style.output == (style.byRow ? Placement::replicate() : Placement::shard(-1));
        return concat(name, "(", style.byRow && style.isEmbedding ? concat("input_layouts=", code({}), ", ") : "",
                      isDefault ? "" : concat("output_layouts=", code(style.output), ", "), "use_local_output=False)");
    }

    [[nodiscard]] std::string imports(bool uses, bool edges) const
    {
        return concat("from fnmatch import fnmatchcase\n\nimport torch\n"
                      "from torch.distributed.device_mesh import init_device_mesh\n"
                      "from torch.distributed.tensor import ",
                      join({m_names.begin(), m_names.end()}, ", "), "\n",
                      m_styles.empty() ? ""
                                       : concat("from torch.distributed.tensor.parallel import ",
                                                join({m_styleNames.begin(), m_styleNames.end()}, ", "), "\n"),
                      m_isStrided ? "from torch.distributed.tensor.placement_types import _StridedShard\n" : "",
                      uses ? "from torch.nn.utils.parametrize import register_parametrization\n" : "",
                      edges ? "from torch.utils._pytree import tree_flatten, tree_unflatten\n" : "");
    }

    std::string shardModel(bool uses, bool edges)
    {
        std::vector<std::string> sizes;
        std::vector<std::string> names;
        for (const MeshDimension& dimension : m_plan.mesh) {
            names.push_back(pythonString(dimensionName(m_plan.mesh, sizes.size())));
            sizes.push_back(std::to_string(dimension.size));
        }
        const auto tuple = [](const std::vector<std::string>& items) {
            return concat("(", join(items, ", "), items.size() == 1 ? ",)" : ")");
        };
        const bool skipsStyled = !m_styles.empty() && !table(Key::Kind::Output).empty();
        const std::string_view styles =
            m_styles.empty() ? "" : ApplyStyles.substr(skipsStyled ? 0 : ApplyStyles.find('\n') + 1);
        return concat("def shard_model(model, device_type=\"cuda\"):\n"
                      "    \"\"\"Distributes the model in place, and returns the mesh. What no pattern matches is "
                      "replicated.\"\"\"\n"
                      "    mesh = init_device_mesh(device_type, ",
                      tuple(sizes), ", mesh_dim_names=", tuple(names), ")\n", styles,
                      edges ? "    for path, module in model.named_modules():\n" : "",
                      table(Key::Kind::Input).empty() ? "" : ApplyInputs,
                      table(Key::Kind::Output).empty()
                          ? ""
                          : filled(ApplyOutputs, "%UNSTYLED%", skipsStyled ? " and module not in styled" : ""),
                      Distribute, uses ? ApplyUses : "", "    return mesh\n");
    }

    const ShardingPlan& m_plan;
    const ShardingResult* m_result;
    std::string m_notes;
    std::string m_styles;
    std::array<std::string, 4> m_tables; ///< By Key::Kind.
    std::set<std::string> m_names{"DTensor", "distribute_tensor"};
    std::set<std::string> m_styleNames{"parallelize_module"};
    bool m_isStrided = false;
};

} // namespace

std::string planScript(const ShardingPlan& plan, const ShardingResult* result)
{
    if (plan.mesh.empty())
        return {};
    if (const std::string error = planError(plan); !error.empty())
        throw Error(error);
    return ScriptWriter(plan, result).write();
}

} // namespace fxlens
