#include "core/base/Text.h"
#include "core/graph/Catalogue.h"
#include "core/lenses/sharding/ShardingLens.h"
#include "core/torch/dtensor/LocalShard.h"
#include "core/torch/dtensor/plan/Parallelism.h"

#include <algorithm>
#include <set>

namespace fxlens::sharding {
namespace {

/// A parameter of this size is worth sharding.
constexpr std::int64_t LargeParameter = std::int64_t{64} << 20;

class Judge
{
public:
    Judge(const LensInput& input, const Propagation& run)
        : m_input(input)
        , m_graph(input.graph())
        , m_run(run)
        , m_inputs(inputsOf(input.cache))
        , m_mesh(deviceMesh(run.mesh))
        , m_advice(run.isPlanned ? Severity::Warning : Severity::Note)
    {
    }

    std::vector<Finding> run()
    {
        findProblems();
        findPartialOutputs();
        findWastedGathers();
        if (m_run.isPlanned && !m_graph.info.parent)
            findUnmatchedPatterns();
        if (m_run.knowsMesh()) {
            findUnevenShards();
            findOddLayers();
            findLargeReplicas();
        }
        for (Finding& finding : m_findings) {
            if (finding.nodes.size() > 1)
                finding.message += concat(" The same goes for ", counted(finding.nodes.size() - 1, "more node"), ".");
        }
        std::ranges::stable_sort(m_findings, std::greater(), &Finding::severity);
        return std::move(m_findings);
    }

private:
    /// Those with one code and `topic` become one finding, with the first one's message.
    template <typename Message>
    void add(const char* code, Severity severity, const std::string& topic, NodeId node, const Message& message)
    {
        const auto [entry, isNew] = m_byTopic.try_emplace({code, topic}, m_findings.size());
        if (isNew)
            m_findings.push_back({code, severity, message()});
        std::vector<NodeId>& nodes = m_findings[entry->second].nodes;
        if (node.valid() && (nodes.empty() || nodes.back() != node))
            nodes.push_back(node);
    }

    [[nodiscard]] std::string nameOf(NodeId node) const
    {
        const auto input = std::ranges::lower_bound(m_inputs, node, {}, &Input::node);
        return elided(input != m_inputs.end() && input->node == node ? input->label(m_graph) : m_graph.name(node), 100);
    }

    [[nodiscard]] const Spec& specOf(NodeId node) const { return m_run.specs[m_run.placed[node]]; }
    [[nodiscard]] const Sized& sizeOf(NodeId node) const { return (*m_run.shapes)[m_run.flow->valueOf({node})]; }

    void findProblems()
    {
        const std::vector<std::string>& missing = m_run.shapes->missingSymbols();
        const bool lacksShapes =
            std::ranges::none_of(m_graph.values(), [](const Value& value) { return value.shape.has_value(); });
        if (lacksShapes && m_run.isPlanned) {
            add("sharding-unknown", m_advice, {}, {},
                [] { return "The file gives no shapes, so placements cannot propagate."; });
            return;
        }
        for (const auto& [kind, node, reason] : m_run.problems) {
            const auto say = [this, node = node](std::string_view before, std::string_view after) {
                return [=, this] { return concat(before, nameOf(node), after); };
            };
            if (kind == Problem::Kind::NoRule) {
                add("no-sharding-rule", m_advice, reason, node,
                    say(concat("There is no sharding rule for ", elided(reason, 100), ", so "),
                        " and what follows from it are not known. Add a rule to the plan."));
            } else if (kind == Problem::Kind::Refused) {
                add("cannot-shard", Severity::Error, reason, node, say("DTensor stops at ", concat(": ", reason, ".")));
            } else if (kind == Problem::Kind::Unshardable) {
                add("cannot-shard", m_run.isPlanned ? Severity::Error : Severity::Note, reason, node,
                    say("", concat(" cannot be sharded: ", reason, ".")));
            } else if (!missing.empty() && lacksSize(node)) {
                add("sharding-unknown", m_advice, {}, node,
                    say(concat("Give a value to ", elided(join(missing, ", "), 100), ": without, placements stop at "),
                        "."));
            } else {
                add("sharding-unknown", m_advice, reason, node, say("Placements stop at ", concat(": ", reason, ".")));
            }
        }
    }

    [[nodiscard]] bool lacksSize(NodeId node) const
    {
        const auto lacks = [&](NodeId each) { return !sizeOf(each).shape && !sizeOf(each).integer; };
        return lacks(node) || std::ranges::any_of(m_graph.inputs(node), lacks);
    }

    void findUnmatchedPatterns()
    {
        for (const RuleId id : m_run.matches.counts.ids()) {
            if (m_run.matches.counts[id] > 0)
                continue;
            const std::string& pattern = m_input.settings.sharding.plan.placements[id.index].pattern;
            add("unmatched-pattern", Severity::Warning, pattern, {}, [&] {
                const Key key = Key::of(pattern);
                const std::string wider = concat("*.", key.glob);
                Matcher& matcher = Matcher::of(m_input.cache);
                const bool helps = m_findings.size() < 20 &&
                                   !(key.namesModules() ? matcher.findCalls(wider) : matcher.findInputs(wider)).empty();
                return concat("The pattern ", elided(pattern, 100), " matches nothing.",
                              helps ? concat(" *.", elided(pattern, 100), " would.") : "");
            });
        }
    }

    /// A rank's loss on its own batch is meant to be one, and DDP and FSDP reduce the gradients.
    void findPartialOutputs()
    {
        const std::vector<bool> isBatch =
            m_run.isPlanned ? batchDimensions(m_input.settings.sharding.plan) : std::vector<bool>();
        for (const NodeId node : m_graph.info.parent ? IdRange<NodeId>{} : m_graph.nodes()) {
            for (const Use use : m_graph.op(node) == Op::Output ? m_run.flow->operands[node] : std::span<const Use>()) {
                const Spec& spec = m_run.specs[m_run.specOf(use)];
                bool isPartial = false;
                for (std::size_t dim = 0; dim < spec.placements.size(); ++dim)
                    isPartial |= spec.placements[dim].isPartial() && !(dim < isBatch.size() && isBatch[dim]);
                if (isPartial) {
                    add("partial-output", m_advice, {}, use.node, [&] {
                        return concat(nameOf(use.node), " leaves the graph as ", join(spec.texts, " "),
                                      ": each rank has only a term of it, and nothing reduces them.");
                    });
                }
            }
        }
    }

    /// A tensor that was gathered on a mesh dimension, and that all its readers cut again on that dimension.
    void findWastedGathers()
    {
        struct Gather {
            const Transfer* transfer;
            std::int64_t bytes;
            std::set<NodeId> cutters;
        };
        std::map<std::pair<NodeId, std::size_t>, Gather> gathers;
        for (const Transfer& transfer : m_run.transfers) {
            for (std::size_t dim = 0; dim < transfer.move.to.size(); ++dim) {
                const bool cuts = transfer.move.from[dim].isReplicate() && transfer.move.to[dim].isSharded();
                const auto gather = cuts ? gathers.find({transfer.source.node, dim}) : gathers.end();
                if (gather == gathers.end())
                    continue;
                Gather& found = gather->second;
                found.cutters.insert(transfer.node);
                const bool isOnlyReader = found.transfer->cause == Transfer::Cause::Entry
                                              ? found.transfer->node == found.transfer->lastReader
                                              : found.cutters.size() >= readerCount(transfer.source.node);
                if (isOnlyReader || transfer.cause == Transfer::Cause::Result)
                    addWastedGather(found.transfer->node, transfer.node, dim, found.bytes);
            }
            for (const dtensor::Collective& collective : transfer.move.collectives) {
                const auto dim = static_cast<std::size_t>(collective.meshDim);
                if (collective.kind != dtensor::Collective::Kind::AllGather)
                    continue;
                if (transfer.move.to[dim].isSharded())
                    addWastedGather(transfer.node, transfer.node, dim, collective.bytes);
                else
                    gathers[{transfer.cause == Transfer::Cause::Entry ? transfer.source.node : transfer.node, dim}] = {
                        &transfer, collective.bytes};
            }
        }
    }

    [[nodiscard]] std::size_t readerCount(NodeId node) const
    {
        const auto users = m_graph.users(node);
        constexpr std::size_t MostExamined = 8;
        const auto onlyChecks = [&](NodeId user) { return m_input.cache.operators()[user].has(Trait::ChecksMetadata); };
        return users.size() -
               (users.size() > MostExamined ? 0 : static_cast<std::size_t>(std::ranges::count_if(users, onlyChecks)));
    }

    void addWastedGather(NodeId gatherer, NodeId cutter, std::size_t dim, std::int64_t bytes)
    {
        add("gather-then-shard", m_advice, concat(m_graph.target(gatherer), " ", m_graph.target(cutter)), gatherer,
            [&] {
                return concat(nameOf(gatherer), " gathers ", bytes < 0 ? "a shard" : formatBytes(bytes),
                              " from each rank of ", dimensionName(m_run.mesh, dim), ", and ",
                              cutter == gatherer ? "then" : nameOf(cutter),
                              " cuts the result straight back into shards.");
            });
    }

    /// Only where they arise, and not all the way downstream.
    void findUnevenShards()
    {
        std::map<std::pair<ValueId, SpecId>, bool> known;
        Column<NodeId, bool> uneven(m_graph.nodeCount(), false);
        for (const NodeId node : m_run.flow->order) {
            const Spec& spec = specOf(node);
            const auto& shape = sizeOf(node).shape;
            if (!shape || !std::ranges::any_of(spec.placements, &dtensor::Placement::isSharded))
                continue;
            const auto [entry, isNew] = known.try_emplace({m_run.flow->valueOf({node}), m_run.placed[node]});
            if (isNew)
                entry->second = !dtensor::isEvenlySharded(*shape, m_mesh, spec.placements);
            uneven[node] = entry->second;
            if (!uneven[node] || !dtensor::isShardable(*shape, m_mesh, spec.placements) ||
                std::ranges::any_of(m_graph.inputs(node), [&](NodeId input) { return uneven[input]; }))
                continue;
            const auto shardText = [&](std::int64_t rank) {
                const dtensor::Shape sizes = dtensor::localShard(*shape, m_mesh, spec.placements, rank).shape;
                return extentsText({sizes.begin(), sizes.end()});
            };
            const std::string how = concat(" is sharded unevenly as ", join(spec.texts, " "), ": the first rank holds ",
                                           shardText(0), " and the last ", shardText(m_mesh.rankCount() - 1), ".");
            add("uneven-shards", m_advice, how, node, [&] { return nameOf(node) + how; });
        }
    }

    void findOddLayers()
    {
        const auto& families = m_input.cache.get<Families>([&] {
            Families found;
            for (const Input& input : m_inputs) {
                if (input.role == Input::Role::Parameter)
                    found[familyOf(input.path)].push_back(input.node);
            }
            return found;
        });
        for (const auto& [family, members] : families) {
            std::map<SpecId, std::size_t> counts;
            for (const NodeId member : members)
                ++counts[m_run.placed[member]];
            const auto [usual, count] =
                *std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; });
            if (2 * count <= members.size() || !m_run.specs[usual].isPlaced())
                continue;
            const NodeId sibling =
                *std::ranges::find(members, usual, [&](NodeId member) { return m_run.placed[member]; });
            for (const NodeId member : members) {
                // Layers of other sizes, as in a Sequential, are no siblings.
                if (m_run.placed[member] != usual && specOf(member).isPlaced() &&
                    sizeOf(member).shape == sizeOf(sibling).shape)
                    addOddLayer(member, family, specOf(sibling), count);
            }
        }
    }

    void addOddLayer(NodeId node, const std::string& family, const Spec& usual, std::size_t count)
    {
        m_odd.insert(node);
        add("unlike-siblings", m_advice, concat(family, " ", join(specOf(node).texts, " ")), node, [&] {
            const std::int64_t more = sizeOf(node).localBytes(m_mesh, specOf(node).placements).value_or(0) -
                                      sizeOf(node).localBytes(m_mesh, usual.placements).value_or(0);
            return concat(
                nameOf(node), " is ", join(specOf(node).texts, " "), ", but ", join(usual.texts, " "), " in ",
                counted(count, "other layer"),
                more == 0 ? ""
                          : concat(": ", formatBytes(std::abs(more)), more > 0 ? " more" : " less", " on each rank"),
                ".");
        });
    }

    void findLargeReplicas()
    {
        // Plain data parallelism replicates all parameters, and means to.
        const bool shardsSome = std::ranges::any_of(m_inputs, [&](const Input& input) {
            return input.role == Input::Role::Parameter && !dtensor::isReplicated(specOf(input.node).placements);
        });
        for (const Input& input : m_inputs) {
            const Spec& spec = specOf(input.node);
            const auto bytes = sizeOf(input.node).bytes();
            if (input.role != Input::Role::Parameter || !spec.isPlaced() || !dtensor::isReplicated(spec.placements) ||
                bytes < LargeParameter || m_mesh.rankCount() == 1 || m_odd.contains(input.node))
                continue;
            add("large-replicated", shardsSome ? m_advice : Severity::Note, shardsSome ? familyOf(input.path) : "",
                input.node, [&] {
                    return concat(nameOf(input.node), " is replicated: each of the ",
                                  withCommas(static_cast<std::uint64_t>(m_mesh.rankCount())), " ranks holds all ",
                                  formatBytes(*bytes), " of it.");
                });
        }
    }

    /// The same parameter of each layer.
    struct Families : std::map<std::string, std::vector<NodeId>> {
    };

    const LensInput& m_input;
    const Graph& m_graph;
    const Propagation& m_run;
    const std::vector<Input>& m_inputs;
    dtensor::Mesh m_mesh;
    Severity m_advice;
    std::vector<Finding> m_findings;
    std::map<std::pair<std::string_view, std::string>, std::size_t> m_byTopic;
    std::set<NodeId> m_odd;
};

} // namespace

std::vector<Finding> findingsOf(const LensInput& input, const Propagation& run)
{
    return run.placed.empty() ? std::vector<Finding>() : Judge(input, run).run();
}

} // namespace fxlens::sharding
