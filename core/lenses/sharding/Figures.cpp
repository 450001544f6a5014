#include "core/base/Text.h"
#include "core/lenses/memory/Model.h"
#include "core/lenses/sharding/ShardingLens.h"

#include <algorithm>

namespace fxlens::sharding {
namespace {

using compute::Index;

std::optional<double> sentBytes(const Traffic& traffic)
{
    if (!traffic.bytes || !traffic.ranks)
        return std::nullopt;
    const auto bytes = static_cast<double>(*traffic.bytes);
    const auto ranks = static_cast<double>(*traffic.ranks);
    if (traffic.kind == "all_gather")
        return bytes * (ranks - 1);
    return bytes * (ranks - 1) / ranks * (traffic.kind == "all_reduce" ? 2 : 1);
}

void addTotals(const Propagation& run, PlanFigures& figures)
{
    const auto add = [](std::optional<double>& total, std::optional<double> amount) {
        total = total && amount ? std::optional(*total + *amount) : std::nullopt;
    };
    std::map<std::tuple<std::optional<int>, std::string_view, std::string_view>, TrafficTotal> totals;
    for (const Traffic& traffic : run.collectives) {
        TrafficTotal& total = totals[{traffic.meshDim, traffic.group, traffic.kind}];
        if (total.count == 0)
            total = {traffic.kind, traffic.meshDim, groupOf(traffic, run.mesh)};
        const std::optional<double> sent = sentBytes(traffic);
        ++total.count;
        add(total.bytes, traffic.bytes);
        add(total.sentBytes, sent);
        figures.sentBytes += sent.value_or(0);
        figures.complete &= sent.has_value();
    }
    for (auto& [key, total] : totals)
        figures.totals.push_back(std::move(total));
}

/// The storages of rank 0.
class RankMemory
{
public:
    RankMemory(const LensInput& input, const memory::Model& model, const Propagation& run)
        : m_graph(input.graph())
        , m_model(model)
        , m_run(run)
        , m_mesh(deviceMesh(run.mesh))
        , m_storageOf(m_graph.nodeCount(), NoStorage)
        , m_complete(model.isWhole() && run.complete)
    {
        std::vector<std::optional<std::int64_t>> values(model.symbols.size());
        for (const auto& [name, number] : model.sizes.symbols())
            values[number] = symbolValue(name, input.settings.memory.symbols, m_graph.info);
        const std::vector<std::int64_t> whole = model.slotBytes(model.sizes.evaluate(values));
        std::uint32_t position = 0;
        for (const memory::Model::Block& block : model.blocks) {
            const bool isFirst = m_storageOf[block.node] == NoStorage;
            if (isFirst)
                m_storageOf[block.node] = static_cast<Index>(m_bytes.size());
            position = isFirst ? 0 : position + 1;
            add(block.birth, block.end, shardBytes({block.node, position}, whole[block.slot]));
        }
        for (const Transfer& transfer : run.transfers)
            addTransfer(transfer);
    }

    void findPeak(compute::Engine& engine, PlanFigures& figures)
    {
        if (!m_anyKnown)
            return;
        const auto count = static_cast<Index>(m_bytes.size());
        for (std::int64_t& bytes : m_bytes) { // so that their sum fits
            m_complete &= bytes <= INT64_MAX / (count + 1);
            bytes = std::min(bytes, INT64_MAX / (count + 1));
        }
        m_tensors.sizeCount = count;
        m_tensors.sizes = m_tensors.bases;
        m_tensors.groups.assign(count, 0);
        const auto peaks = engine.peaks(std::make_shared<const compute::Tensors>(std::move(m_tensors)), m_bytes, 1);
        figures.peakBytes = peaks.bytes[0];
        figures.peakNode = std::max(NodeId(peaks.steps[0]), m_model.firstCall);
        figures.peakComplete = m_complete;
    }

private:
    static constexpr Index NoStorage = UINT32_MAX;

    void add(Index birth, Index end, std::optional<std::int64_t> bytes)
    {
        m_tensors.bases.push_back(static_cast<Index>(m_bytes.size()));
        m_tensors.births.push_back(birth);
        m_tensors.lastUses.push_back(std::max(birth, end));
        m_bytes.push_back(bytes.value_or(0));
        m_complete &= bytes.has_value();
        m_anyKnown |= bytes.has_value();
    }

    std::optional<std::int64_t> localBytes(ValueId value, SpecId spec)
    {
        const auto [entry, isNew] = m_localBytes.try_emplace({value, spec});
        if (isNew && m_run.specs[spec].isPlaced())
            entry->second = (*m_run.shapes)[value].localBytes(m_mesh, m_run.specs[spec].placements);
        return entry->second;
    }

    /// `whole` is what the memory lens counts for the storage, and negative if it does not know.
    std::optional<std::int64_t> shardBytes(Use tensor, std::int64_t whole)
    {
        // A result that the file leaves out is taken to shrink as the first does.
        const Use like = m_run.flow->valueOf(tensor).valid() ? tensor : Use{tensor.node};
        const ValueId value = m_run.flow->valueOf(like);
        const SpecId spec = like.output == 0 ? m_run.computed[like.node] : m_run.specOf(like);
        if (spec == Spec::LocalId || spec == Spec::NoTensorId)
            return whole < 0 ? std::nullopt : std::optional(whole);
        const auto local = localBytes(value, spec);
        if (!local || !m_graph.value(value).placements.empty())
            return local;
        const std::int64_t dense = *(*m_run.shapes)[value].bytes();
        if (whole < 0 || *local == dense)
            return whole < 0 ? std::nullopt : std::optional(whole);
        return like == tensor ? *local : static_cast<std::int64_t>(static_cast<long double>(whole) * *local / dense);
    }

    /// Only how a derived value is cut is known, and not its shape, so its shards are taken to be even.
    [[nodiscard]] std::optional<std::int64_t> movedBytes(const Transfer& transfer) const
    {
        const Sized& sized = (*m_run.shapes)[m_run.flow->valueOf(transfer.source)];
        if (transfer.move.direct)
            return sized.localBytes(m_mesh, transfer.move.to);
        std::optional<std::int64_t> bytes = sized.bytes();
        for (std::size_t dim = 0; bytes && dim < m_mesh.sizes.size(); ++dim)
            *bytes /= transfer.move.to[dim].isSharded() ? m_mesh.sizes[dim] : 1;
        return bytes;
    }

    void addTransfer(const Transfer& transfer)
    {
        const NodeId node = transfer.node;
        const NodeId owner = m_model.nodes[node].owner;
        const auto users = m_graph.users(node);
        const NodeId lastUser = users.empty() ? node : users.back();
        Index end = node.index;
        if (transfer.cause == Transfer::Cause::Entry) {
            end = transfer.lastReader.index;
        } else if (transfer.cause == Transfer::Cause::Result && owner.valid() && isCall(m_graph.op(owner))) {
            // The new tensor takes over from the old one, which nothing reads any more.
            Index& storage = m_storageOf[owner];
            end = std::exchange(m_tensors.lastUses[storage], std::max(node.index, m_tensors.births[storage]));
            storage = static_cast<Index>(m_bytes.size());
        } else if (owner != node) { // the node is a view of the new tensor
            end = lastUser.index;
        } else if (transfer.cause == Transfer::Cause::Call) {
            return;
        }
        add(node.index, end, movedBytes(transfer));
    }

    const Graph& m_graph;
    const memory::Model& m_model;
    const Propagation& m_run;
    dtensor::Mesh m_mesh;
    Column<NodeId, Index> m_storageOf; ///< That of a node's first result.
    compute::Tensors m_tensors{.groupCount = 1};
    std::vector<std::int64_t> m_bytes;
    std::map<std::pair<ValueId, SpecId>, std::optional<std::int64_t>> m_localBytes;
    bool m_complete;
    bool m_anyKnown = false;
};

} // namespace

std::string groupOf(const Traffic& traffic, std::span<const MeshDimension> mesh)
{
    if (traffic.meshDim)
        return dimensionName(mesh, static_cast<std::size_t>(*traffic.meshDim));
    return traffic.group.empty() ? "" : "group " + elided(traffic.group, 24);
}

PlanFigures figuresOf(const LensInput& input, const Propagation& run)
{
    PlanFigures figures{.mesh = run.mesh, .complete = run.complete};
    addTotals(run, figures);
    figures.fails = std::ranges::any_of(run.problems, [](const Problem& problem) {
        return problem.kind == Problem::Kind::Refused || problem.kind == Problem::Kind::Unshardable;
    });
    if (const auto model = run.knowsMesh() ? memory::modelOf(input) : nullptr)
        RankMemory(input, *model, run).findPeak(input.engine, figures);
    return figures;
}

} // namespace fxlens::sharding
