#include "core/torch/ops/Syncs.h"

#include "core/base/Text.h"
#include "core/graph/Call.h"
#include "core/graph/Nested.h"
#include "core/torch/ops/Transfers.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

namespace fxlens {
namespace {

using Kind = Argument::Kind;
using Cause = std::optional<SyncCause>;

constexpr std::string_view Table =
#include "resources/rules/syncs.json.inc"
    ;

bool alwaysWaits(const std::string& name)
{
    static const auto names = nlohmann::json::parse(Table).at("always").get<std::set<std::string>>();
    return names.contains(name);
}

bool isAmong(std::string_view name, std::initializer_list<std::string_view> names)
{
    return std::ranges::find(names, name) != names.end();
}

Cause when(bool holds, SyncCause cause)
{
    return holds ? Cause(cause) : std::nullopt;
}

std::optional<std::size_t> rankOf(const Value* value)
{
    return value && value->shape ? std::optional(value->shape->size()) : std::nullopt;
}

/// The nuclear and the spectral norm of a matrix come from its singular values.
bool takesSingularValues(const Call& call)
{
    const char* order = call.op.name == "norm" ? "p" : "ord";
    if (call.text(order) == "nuc")
        return true;
    const bool ofMatrix = call.op.name == "linalg_matrix_norm" ||
                          (call.op.name == "linalg_norm" &&
                           (call.has("dim") ? call.list("dim").size() == 2 : rankOf(call.value("self")) == 2U));
    return ofMatrix && std::abs(call.real(order).value_or(0)) == 2;
}

/// `isin` compares with each of a few test elements. With more it sorts, after taking out the repeats.
bool isinTakesUnique(const Call& call)
{
    const Value* elements = call.value("elements");
    const Value* tests = call.value("test_elements");
    const auto elementCount = elements ? elements->elementCount() : std::nullopt;
    const auto testCount = tests ? tests->elementCount() : std::nullopt;
    return elementCount && testCount && !call.flag("assume_unique") &&
           *testCount >= static_cast<std::int64_t>(10 * std::pow(static_cast<double>(*elementCount), 0.145));
}

/// What the indices of one subscript, or of one call to `index` or `index_put`, ask of the host.
struct Indices {
    std::size_t tensors = 0;
    std::size_t deviceMasks = 0;
    std::size_t integers = 0;
    bool read = false;   ///< A device's tensor stands for an integer.
    bool onHost = false; ///< Integer indices have to be copied. A mask on the host is copied without blocking.
};

class Finder
{
public:
    Finder(const Document& document, std::size_t graphIndex, const Operators& operators, const DeviceMap& devices)
        : m_document(document)
        , m_nested(document, graphIndex)
        , m_graph(document.graphs[graphIndex])
        , m_operators(operators)
        , m_devices(devices)
    {
    }

    std::optional<Sync> at(NodeId node)
    {
        const Operator& op = m_operators[node];
        const auto inputs = m_graph.inputs(node);
        const auto fed = std::ranges::find_if(inputs, [&](NodeId input) { return m_devices.onAccelerator(input); });
        const NodeId onDevice = fed != inputs.end() ? *fed : m_devices.onAccelerator(node) ? node : NodeId();
        Cause cause;
        if (isAmong(m_graph.target(node), {"synchronize", "torch.cuda.synchronize", "torch.accelerator.synchronize"}) ||
            m_graph.target(node).starts_with("torch.ops.streams.synchronize_"))
            cause = SyncCause::Request;
        else if (onDevice.valid() && !op.name.empty())
            cause = causeOf(Call(m_graph, node, op), fed != inputs.end());
        return cause ? std::optional(Sync{node, *cause, std::string(m_devices.deviceOf(onDevice))}) : std::nullopt;
    }

private:
    [[nodiscard]] bool onDevice(Argument argument) const { return m_devices.onAccelerator(argument.node()); }
    [[nodiscard]] bool onHost(Argument argument) const { return m_devices.onCpu(argument.node()); }

    [[nodiscard]] const Value* valueOf(Argument argument) const
    {
        return argument.node().valid() ? m_graph.output(argument.node(), argument.output()) : nullptr;
    }

    [[nodiscard]] bool hasElements(Argument argument, std::int64_t count) const
    {
        const Value* value = valueOf(argument);
        return value && value->elementCount() == count;
    }

    /// A number or a list of them, as opposed to a tensor.
    [[nodiscard]] bool isPythonData(Argument argument) const
    {
        if (!argument.node().valid())
            return argument.is(Kind::Bool) || argument.is(Kind::Integer) || argument.is(Kind::Real) ||
                   !m_graph.items(argument).empty();
        const Value* value = valueOf(argument);
        return value ? !value->sym.empty() : m_operators[argument.node()].name == "pack";
    }

    /// Where the file gives no dtype, a comparison still shows a mask.
    [[nodiscard]] bool isMask(Argument tensor) const
    {
        if (const Value* value = valueOf(tensor); value && !value->dtype.empty())
            return value->dtype == "bool" || value->dtype == "uint8";
        const std::string& maker = m_operators[tensor.node()].name;
        return isAmong(maker, {"eq", "ne", "lt", "le", "gt", "ge", "isnan", "isinf", "isfinite", "bool"}) ||
               maker.starts_with("logical_");
    }

    Cause causeOf(const Call& call, bool takesDeviceTensor)
    {
        const Operator& op = call.op;
        if (isHigherOrder(m_graph, call.node))
            return when(branchesOnDevice(call), SyncCause::Branch);
        if (!op.has(Trait::OwnedByTorch) && op.schemas.empty() && contains(m_graph.target(call.node), "."))
            return std::nullopt; // another library may reuse a name
        if (op.has(Trait::Indexes))
            return ofIndexing(call);
        if (op.has(Trait::Converts) || op.has(Trait::NamesDevice) || op.has(Trait::CopiesInto))
            return ofCopy(call);
        if (!takesDeviceTensor)
            return std::nullopt;
        if (op.has(Trait::ReadsValues) || passesTensorForNumber(call))
            return SyncCause::Read;
        return ofKernel(call);
    }

    [[nodiscard]] Cause ofCopy(const Call& call) const
    {
        const auto crosses = [&](Argument from, Argument to) {
            return ((onDevice(from) && onHost(to)) || (onHost(from) && onDevice(to))) && !hasElements(from, 0);
        };
        if (call.flag("non_blocking"))
            return std::nullopt;
        const Argument source = copiedArgument(call);
        if (call.op.name.starts_with("_foreach_"))
            return when(!std::ranges::equal(call.list("src"), call.list("self"), std::not_fn(crosses)) &&
                            call.list("src").size() == call.list("self").size(),
                        SyncCause::Copy);
        if (!isPythonData(source))
            return when(crosses(source, Argument::ofNode(call.node)), SyncCause::Copy);
        if (std::ranges::any_of(m_graph.items(source), [&](Argument item) { return onDevice(item); }))
            return SyncCause::Read;
        return when(m_devices.onAccelerator(call.node), SyncCause::HostData);
    }

    /// Python's subscripts take a tensor without dimensions for an integer, and make a tensor of a list.
    [[nodiscard]] Indices indicesOf(std::span<const Argument> items, bool isSubscript) const
    {
        Indices indices;
        const auto isOnDevice = [&](Argument item) { return onDevice(item); };
        for (const Argument item : items) {
            const bool isTensor = item.node().valid() && !isPythonData(item);
            if (item.is(Kind::Slice)) {
                indices.read = indices.read || std::ranges::any_of(m_graph.items(item), isOnDevice);
            } else if (isSubscript && item.is(Kind::List)) {
                ++indices.tensors;
                indices.onHost = indices.onHost || isPythonData(item);
            } else if (!isTensor) {
                indices.integers += item.is(Kind::Integer) || item.is(Kind::Node);
            } else if (isSubscript && rankOf(valueOf(item)) == 0U) {
                indices.integers += !isMask(item);
                indices.read = indices.read || onDevice(item);
            } else {
                ++indices.tensors;
                indices.deviceMasks += isMask(item) && onDevice(item);
                indices.onHost = indices.onHost || (!isMask(item) && onHost(item) && !hasElements(item, 0));
            }
        }
        return indices;
    }

    [[nodiscard]] Cause ofIndexing(const Call& call) const
    {
        const bool isSubscript = isAmong(call.op.name, {"getitem", "setitem"});
        const Argument self = call["self"];
        const Argument subscript = call["index"];
        const auto items = !isSubscript ? call.list("indices")
                           : subscript.is(Kind::List)
                               ? std::vector(m_graph.items(subscript).begin(), m_graph.items(subscript).end())
                               : std::vector{subscript};
        const Indices indices = indicesOf(items, isSubscript);
        if (indices.read)
            return SyncCause::Read;

        const Argument value = call["values|value"];
        const bool isHostValue = onHost(value) || isPythonData(value);
        const bool isHostScalar = isHostValue && (!onHost(value) || hasElements(value, 1));
        if (indices.tensors == 1 && indices.deviceMasks == 1 && isHostScalar && !call.flag("accumulate"))
            return std::nullopt; // it is a masked_fill
        if (indices.deviceMasks > 0)
            return SyncCause::Size;
        if (!onDevice(self))
            return when(indices.tensors == 0 && onHost(self) && onDevice(value), SyncCause::Copy);
        if (indices.onHost || (indices.tensors > 0 && isHostValue))
            return SyncCause::HostData;
        if (!isSubscript || indices.tensors > 0)
            return std::nullopt;

        // A list of integers and a tuple of them are one kind of argument, but only the tuple takes dimensions away.
        const auto rank = rankOf(valueOf(self));
        if (rank && subscript.is(Kind::List) && !items.empty() && indices.integers == items.size() &&
            (items.size() > *rank || (call.op.name == "getitem" && rankOf(m_graph.output(call.node)) == rank)))
            return SyncCause::HostData;
        // A slice is filled with a scalar. Anything else is copied into.
        const bool isFill = (!onHost(value) || rankOf(valueOf(value)) == 0U) && rank != indices.integers;
        return when(isHostValue && !isFill, SyncCause::HostData);
    }

    /// PyTorch's argument parser calls `item` on a tensor of one element that is given for a number or a size.
    [[nodiscard]] bool passesTensorForNumber(const Call& call) const
    {
        using Type = Parameter::Type;
        const auto isScalar = [&](Argument argument) { return onDevice(argument) && hasElements(argument, 1); };
        const auto inputs = m_graph.inputs(call.node);
        if (!call.schema() ||
            std::ranges::none_of(inputs, [&](NodeId input) { return isScalar(Argument::ofNode(input)); }))
            return false;
        return std::ranges::any_of(call.schema()->parameters, [&](const Parameter& parameter) {
            return (parameter.type == Type::Integer || parameter.type == Type::Integers ||
                    parameter.type == Type::Number) &&
                   std::ranges::any_of(call.list(parameter.name), isScalar);
        });
    }

    [[nodiscard]] Cause ofKernel(const Call& call) const
    {
        const std::string& name = call.op.name;
        if (name == "where")
            return when(m_graph.args(call.node).size() + m_graph.kwargs(call.node).size() / 2 == 1, SyncCause::Size);
        if (name == "one_hot")
            return when(call.integer("num_classes").value_or(0) < 0, SyncCause::Size);
        if (name == "repeat_interleave")
            return when(onDevice(call["repeats"]) && !call.has("output_size"), SyncCause::Size);
        if (name == "isin")
            return when(isinTakesUnique(call), SyncCause::Size);
        if (isAmong(name, {"masked_fill", "masked_fill_", "index_fill", "index_fill_"}))
            return when(onDevice(call["value"]), SyncCause::Read);
        if (isAmong(name, {"narrow", "linspace", "logspace"}))
            return when(onDevice(call["start"]) || onDevice(call["end"]), SyncCause::Read);
        if (name == "normal")
            return when(onDevice(call["std"]), SyncCause::Check);
        if (name == "histc")
            return when(call.real("min") && call.real("min") == call.real("max"), SyncCause::Check);
        if (name == "segment_reduce")
            return when(onDevice(call["lengths"]) && !call.flag("unsafe"), SyncCause::Check);
        if (isAmong(name, {"matrix_power", "linalg_matrix_power"}))
            return when(call.integer("n").value_or(0) < 0, SyncCause::Check);
        if (isAmong(name, {"norm", "linalg_norm", "linalg_matrix_norm"}))
            return when(takesSingularValues(call), SyncCause::Check);
        if (call.op.has(Trait::DynamicShape) && !isAmong(name, {"linalg_lstsq", "_ctc_loss"}))
            return SyncCause::Size;
        return when(call.op.has(Trait::DynamicShape) || alwaysWaits(name) ||
                        (name.ends_with("_ex") && call.flag("check_errors")),
                    SyncCause::Check);
    }

    bool branchesOnDevice(const Call& call)
    {
        if (isAmong(call.op.name, {"cond", "switch"}))
            return onDevice(call["self"]);
        if (!call.op.name.starts_with("while_loop"))
            return false;
        if (const auto known = conditionIsOnDevice(call.node, call["self"]))
            return *known;
        const auto carried = m_graph.items(m_graph.argument(call.node, "carried_inputs", 2));
        return std::ranges::all_of(carried, [&](Argument item) { return onDevice(item); });
    }

    /// Nullopt if the file lacks the graph of a loop's condition, or says nothing of its result.
    std::optional<bool> conditionIsOnDevice(NodeId loop, Argument function)
    {
        const auto found = m_nested.namedBy(loop, function);
        if (!found)
            return std::nullopt;
        const auto [entry, isNew] = m_conditions.try_emplace(*found);
        if (!isNew)
            return entry->second;
        const Graph& graph = m_document.graphs[*found];
        const DeviceMap devices(graph, Operators(graph));
        for (const NodeId node : graph.nodes()) {
            if (graph.op(node) != Op::Output || graph.inputs(node).empty())
                continue;
            const NodeId result = graph.inputs(node).front();
            const Value* value = graph.output(result);
            if (!devices.deviceOf(result).empty() || (value && !value->sym.empty()))
                entry->second = devices.onAccelerator(result);
        }
        return entry->second;
    }

    const Document& m_document;
    NestedGraphs m_nested;
    const Graph& m_graph;
    const Operators& m_operators;
    const DeviceMap& m_devices;
    std::map<std::size_t, std::optional<bool>> m_conditions;
};

} // namespace

std::vector<Sync> findSyncs(const Document& document, std::size_t graphIndex, const Operators& operators,
                            const DeviceMap& devices)
{
    Finder finder(document, graphIndex, operators, devices);
    std::vector<Sync> syncs;
    for (const NodeId node : document.graphs[graphIndex].nodes()) {
        if (auto sync = finder.at(node))
            syncs.push_back(std::move(*sync));
    }
    return syncs;
}

} // namespace fxlens
