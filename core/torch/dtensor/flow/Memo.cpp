#include "core/torch/dtensor/flow/Memo.h"

#include "core/base/Text.h"

#include <algorithm>
#include <list>

namespace fxlens::sharding {
namespace {

dtensor::Mesh meshFor(const Request& request)
{
    dtensor::Mesh mesh = deviceMesh(request.mesh, request.plan.devicesPerHost);
    std::ranges::replace(mesh.sizes, 0, 2);
    return mesh;
}

} // namespace

Memo& Memo::of(const Request& request, std::size_t index, GraphCache& cache)
{
    constexpr std::size_t MostKept = 4;
    using Kept = std::unique_ptr<std::list<Memo>>;
    std::list<Memo>& memos = *cache.get<Kept>([] { return std::make_unique<std::list<Memo>>(); });
    const auto found = std::ranges::find_if(memos, [&](const Memo& memo) { return memo.serves(request); });
    if (found != memos.end())
        memos.splice(memos.begin(), memos, found);
    else
        memos.emplace_front(request, cache.graph(), flowOf(request.document, index, cache));
    if (memos.size() > MostKept)
        memos.pop_back();
    return memos.front();
}

Memo::Memo(const Request& request, const Graph& graph, std::shared_ptr<const Flow> flow)
    : m_graph(graph)
    , m_flow(std::move(flow))
    , m_mesh(meshFor(request))
    , m_rules(request.plan.rules)
    , m_symbols(request.symbols)
    , m_shapes(std::make_shared<const Shapes>(graph, m_symbols))
    , m_propagator(graph, m_mesh)
    , m_annotations(graph.values().size())
{
    for (const OperatorRule& rule : m_rules)
        m_propagator.addRule(rule.target, rule.equation);
    for (const Spec::State state : {Spec::State::Unknown, Spec::State::NoTensor, Spec::State::Local})
        intern(Spec{state});
}

bool Memo::serves(const Request& request) const
{
    return m_mesh == meshFor(request) && m_rules == request.plan.rules && m_symbols == request.symbols;
}

SpecId Memo::intern(const Spec& spec)
{
    std::string key = join(spec.texts, "\n");
    key += static_cast<char>(spec.state);
    for (const dtensor::Placement& placement : spec.placements)
        key += static_cast<char>(placement.origin);
    const auto [entry, isNew] = m_specIds.try_emplace(std::move(key));
    if (isNew)
        entry->second = m_specs.add(spec);
    return entry->second;
}

SpecId Memo::intern(dtensor::PlacementSpan placements)
{
    if (placements.empty())
        return Spec::NoTensorId;
    return intern({Spec::State::Placed, {placements.begin(), placements.end()}, dtensor::placementTexts(placements)});
}

SpecId Memo::fit(SpecId given, ValueId value)
{
    const auto [entry, isNew] = m_fits.try_emplace({given, value});
    if (!isNew)
        return entry->second;
    const dtensor::Placements& placements = m_specs[given].placements;
    if (!value.valid() || !m_graph.value(value).shape) {
        const bool countsBack = std::ranges::any_of(placements, [](const auto& each) { return each.dim < 0; });
        return entry->second = countsBack ? Spec::UnknownId : given;
    }
    const auto normal = dtensor::normalized(placements, m_graph.value(value).shape->size());
    return entry->second = normal ? intern(*normal) : SpecId();
}

SpecId Memo::annotation(ValueId value)
{
    if (!value.valid() || m_graph.value(value).placements.empty())
        return {};
    if (!m_annotations[value].valid()) {
        const std::vector<std::string>& texts = m_graph.value(value).placements;
        const auto placements = dtensor::parseOrderedPlacements(texts, m_mesh.sizes);
        const SpecId spec = placements ? fit(intern(*placements), value) : SpecId();
        m_annotations[value] = spec.valid() && m_specs[spec].isPlaced() ? spec : intern(Spec{.texts = texts});
    }
    return m_annotations[value];
}

dtensor::Operand Memo::describe(Use use, SpecId spec) const
{
    const ValueId value = m_flow->valueOf(use);
    const Sized& sized = (*m_shapes)[value];
    return {.shape = sized.shape ? std::optional<dtensor::Sizes>(*sized.shape) : std::nullopt,
            .dtype = value.valid() ? std::string_view(m_graph.value(value).dtype) : "",
            .placements = m_specs[spec].placements,
            .isScalar = spec == Spec::NoTensorId,
            .integer = sized.integer,
            .contiguous = sized.contiguous};
}

const Memo::Answer& Memo::call(NodeId node, std::span<const SpecId> operands)
{
    m_key.assign(1, m_flow->signatures[node]);
    for (const SpecId operand : operands)
        m_key += operand.index;
    const auto [entry, isNew] = m_answers.try_emplace(m_key);
    Answer& answer = entry->second;
    if (!isNew)
        return answer;

    std::map<Use, SpecId> specs;
    for (std::size_t index = 0; index < operands.size(); ++index)
        specs.emplace(m_flow->operands[node][index], operands[index]);
    answer.outcome = m_propagator.propagate(node, [&](NodeId asked, std::uint32_t output) {
        const auto found = specs.find({asked, output});
        return describe({asked, output}, found == specs.end() ? Spec::UnknownId : found->second);
    });
    for (const dtensor::Placements& output : answer.outcome.outputs)
        answer.results.push_back(intern(output));
    return answer;
}

const dtensor::Redistribution& Memo::redistribution(ValueId value, SpecId from, SpecId to)
{
    const auto [entry, isNew] = m_redistributions.try_emplace({value, from, to});
    const Sized& sized = (*m_shapes)[value];
    if (isNew && sized.bytes()) {
        entry->second = dtensor::redistribute(*sized.shape, sized.elementBytes, m_mesh, m_specs[from].placements,
                                              m_specs[to].placements);
    } else if (isNew) {
        entry->second = {dtensor::Status::Unknown, "the size of the tensor is not known"};
    }
    return entry->second;
}

} // namespace fxlens::sharding
