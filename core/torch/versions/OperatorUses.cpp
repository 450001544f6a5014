#include "core/torch/versions/OperatorUses.h"

#include "core/base/Text.h"
#include "core/graph/Catalogue.h"
#include "core/graph/Nested.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

namespace fxlens {
namespace {

bool startsWithAny(std::string_view text, std::initializer_list<std::string_view> prefixes)
{
    return std::any_of(prefixes.begin(), prefixes.end(), [&](std::string_view one) { return text.starts_with(one); });
}

/// The catalogue maps these to the ATen operators that they act like, but they are there whatever the torch.
bool isPlumbing(Op op, std::string_view target)
{
    return op == Op::CallFunction &&
           (target == "getattr" || startsWithAny(target, {"operator.", "_operator.", "builtins.", "math.", "prim::"}));
}

/// `add.Tensor` or `add`, if the target names an ATen operator outright.
std::optional<std::string_view> atenSpelling(std::string_view target)
{
    if (!consume(target, "torch.ops."))
        consume(target, "torch._ops.");
    return consume(target, "aten.") || consume(target, "aten::") ? std::optional(target) : std::nullopt;
}

/// A function of torch or a tensor's method is judged as the ATen operator of the same name, in any overload.
VersionSet versionsWithBinding(Op op, std::string_view target)
{
    const std::string_view name = afterLast(target, '.');
    if (startsWithAny(target, {"torch._C._linalg.", "torch._C._fft.", "torch._C._special."}))
        return versionsWith(name);
    if (op != Op::CallMethod && (!target.starts_with("torch.") || target.starts_with("torch.ops.")))
        return 0;
    return lookUpOperator(op, target).has(Trait::OwnedByTorch) ? versionsWithCallable(name) : 0;
}

const Version* oldestWithAll(const std::vector<OperatorUse>& operators)
{
    std::optional<VersionSet> common;
    for (const OperatorUse& use : operators) {
        if (use.versions != 0 || atenSpelling(use.target))
            common = common.value_or(use.versions) & use.versions;
    }
    return common.value_or(0) == 0 ? nullptr : &measuredTorchVersions()[std::countr_zero(*common)];
}

} // namespace

OperatorUses findOperatorUses(const Document& document, std::size_t graphIndex)
{
    constexpr std::uint32_t Unseen = UINT32_MAX;
    constexpr std::uint32_t Plumbing = Unseen - 1;

    OperatorUses uses;
    std::unordered_map<std::string_view, std::uint32_t> byTarget;
    for (const NodeId shown : document.graphs[graphIndex].nodes()) {
        const auto [offset, node, mayNotRun] = originOf(document.graphs[graphIndex], shown);
        const Graph& graph = document.asWritten().graphs[graphIndex + offset];
        const Op op = graph.op(node);
        uses.complete = uses.complete && op != Op::CallModule;
        if (op != Op::CallFunction && op != Op::CallMethod)
            continue;
        if (graph.info.format == "dot" && op == Op::CallFunction && !contains(graph.target(node), ".") &&
            !contains(graph.target(node), "::")) {
            uses.complete = false; // a mere label, which may stand for anything
            continue;
        }
        std::uint32_t& index = byTarget.try_emplace(graph.target(node), Unseen).first->second;
        if (index == Unseen && isPlumbing(op, graph.target(node)))
            index = Plumbing;
        if (index == Unseen) {
            const std::string_view target = graph.target(node);
            const std::optional<std::string_view> aten = atenSpelling(target);
            const VersionSet versions = aten ? versionsWith(*aten) : versionsWithBinding(op, target);
            index = static_cast<std::uint32_t>(uses.operators.size());
            uses.operators.push_back({std::string(target), versions});
            uses.complete = uses.complete && versions != 0;
        }
        if (index != Plumbing)
            uses.operators[index].nodes.push_back(shown);
    }
    uses.oldestTorch = oldestWithAll(uses.operators);
    return uses;
}

} // namespace fxlens
