#include "core/torch/dtensor/rules/Strategies.h"

#include <algorithm>

namespace fxlens::dtensor {
namespace {

constexpr std::size_t MaxShardKinds = 16;

Placements padded(Placements placements, std::size_t count)
{
    const Placement last = placements.back();
    placements.resize(count, last);
    return placements;
}

Placements withShardsOfKind(Placements placements, Placement kind)
{
    for (Placement& placement : placements) {
        kind.dim = placement.dim;
        if (placement.isSharded())
            placement = kind;
    }
    return placements;
}

} // namespace

Strategies::Strategies(Trace& trace, Tensors inputs, std::size_t outputs)
    : m_trace(trace)
    , m_inputs(std::move(inputs))
    , m_outputs(outputs)
{
    if (m_inputs.empty())
        giveUp("the call has no tensor where the operator takes one");
    for (const Tensor& input : m_inputs) {
        for (Placement kind : input.placements) {
            kind.dim = 0;
            if (kind.isSharded() && std::ranges::find(m_shardKinds, kind) == m_shardKinds.end())
                m_shardKinds.push_back(kind);
            if (m_shardKinds.size() > MaxShardKinds)
                giveUp("the inputs have too many kinds of strided shard");
        }
    }
    const auto hasStrided = [&](Placement::Origin origin) {
        return std::ranges::any_of(m_shardKinds,
                                   [&](const Placement& at) { return at.isStrided() && at.origin == origin; });
    };
    if (hasStrided(Placement::Origin::View) && hasStrided(Placement::Origin::Plain))
        giveUp("a strided shard that a view made meets one that states an order");
    addExactly({R}, {R});
}

Strategies& Strategies::add(Placements outputs, Placements inputs)
{
    outputs = padded(std::move(outputs), m_outputs);
    inputs = padded(std::move(inputs), m_inputs.size());
    if (std::ranges::none_of(outputs, &Placement::isSharded) && std::ranges::none_of(inputs, &Placement::isSharded))
        return addExactly(std::move(outputs), std::move(inputs));
    for (const Placement& kind : m_shardKinds)
        m_ways.push_back({withShardsOfKind(outputs, kind), withShardsOfKind(inputs, kind)});
    return *this;
}

Strategies& Strategies::addExactly(Placements outputs, Placements inputs)
{
    m_ways.push_back({padded(std::move(outputs), m_outputs), padded(std::move(inputs), m_inputs.size())});
    return *this;
}

Strategies& Strategies::addShardsExcept(const std::vector<int>& kept)
{
    for (int dim = 0; dim < m_inputs[0].dims(); ++dim) {
        if (std::ranges::find(kept, dim) == kept.end())
            add({S(dim)}, {S(dim)});
    }
    return *this;
}

Strategies& Strategies::addPartials(Reductions reductions)
{
    for (const Reduction reduction : reductions)
        addExactly({P(reduction)}, {P(reduction)});
    return *this;
}

Strategies& Strategies::replicateLast()
{
    std::rotate(m_ways.begin(), m_ways.begin() + 1, m_ways.end());
    return *this;
}

Strategies& Strategies::allowSmall()
{
    m_allowSmall = true;
    return *this;
}

Strategies& Strategies::inPlace(bool writesFirst)
{
    m_inPlace = writesFirst;
    return *this;
}

Strategies& Strategies::require(std::size_t input, std::function<bool(PlacementSpan)> accepts)
{
    m_checkedInput = input;
    m_accepts = std::move(accepts);
    return *this;
}

Tensor Strategies::choose(Shape shape)
{
    return m_inputs[0].derived(std::move(shape), std::move(choose()[0]));
}

} // namespace fxlens::dtensor
