#include "core/torch/dtensor/plan/Matcher.h"

#include "core/base/Text.h"
#include "core/graph/Nested.h"

namespace fxlens::sharding {

Matcher& Matcher::of(GraphCache& cache)
{
    using Owner = std::unique_ptr<Matcher>;
    return *cache.get<Owner>([&] { return Owner(new Matcher(cache)); });
}

Matcher::Matcher(GraphCache& cache)
    : m_cache(cache)
{
    std::uint32_t index = 0;
    for (const Input& input : inputsOf(cache)) {
        m_inputs.add(index, cache.graph().name(input.node), false);
        m_inputs.add(index, cache.graph().target(input.node), false);
        m_inputs.add(index++, input.path, input.isLoose);
    }
}

std::vector<std::uint32_t> Matcher::findCalls(std::string_view glob)
{
    const std::vector<ModuleCall>& calls = moduleCallsOf(m_cache);
    if (!m_calls) {
        m_calls.emplace();
        for (std::uint32_t index = 0; index < calls.size(); ++index)
            m_calls->add(index, calls[index].path, calls[index].isLoose);
    }
    const bool backward = consume(glob, "backward.");
    const auto number = contains(glob, "@") ? toInteger(afterLast(glob, '@')) : std::nullopt;
    std::vector<std::uint32_t> found = m_calls->find(number ? glob.substr(0, glob.rfind('@')) : glob);
    std::erase_if(found, [&](std::uint32_t index) {
        return calls[index].isBackward != backward || (number && calls[index].number != *number);
    });
    return found;
}

Matches Matcher::match(std::span<const PlacementRule> rules)
{
    const Graph& graph = m_cache.graph();
    Matches matches;
    matches.inputs.resize(inputsOf(m_cache).size());
    matches.uses = matches.inputs;
    std::multimap<std::string_view, NodeId> inlined; // by the names that their own graphs give them
    for (const NodeId node : graph.info.inlining ? graph.nodes() : IdRange<NodeId>{}) {
        if (!isOwn(graph, node) && isCall(graph.op(node)) && graph.target(node) != "inline.enter")
            inlined.emplace(afterLast(graph.name(node), '/'), node);
    }
    for (const PlacementRule& rule : rules) {
        const RuleId id = matches.counts.add(0);
        const NodeId named = graph.find(rule.pattern);
        const Key key = named.valid() ? Key{rule.pattern} : Key::of(rule.pattern);
        if (named.valid() && isCall(graph.op(named))) {
            matches.nodes[named] = id;
            ++matches.counts[id];
        }
        for (auto [at, end] = inlined.equal_range(rule.pattern); at != end; ++at) {
            matches.nodes[at->second] = id;
            ++matches.counts[id];
        }
        if (key.kind == Key::Kind::Batch) {
            ++matches.counts[id];
            continue;
        }
        if (!key.namesModules()) {
            for (const std::uint32_t input : findInputs(key.glob)) {
                (key.kind == Key::Kind::Use ? matches.uses : matches.inputs)[input] = id;
                ++matches.counts[id];
            }
            continue;
        }
        const std::vector<ModuleCall>& calls = moduleCallsOf(m_cache);
        const bool entering = key.kind == Key::Kind::Input;
        matches.callInputs.resize(calls.size());
        matches.callOutputs.resize(calls.size());
        for (const std::uint32_t call : findCalls(key.glob)) {
            if ((entering ? calls[call].input : calls[call].output).valid()) {
                (entering ? matches.callInputs : matches.callOutputs)[call] = id;
                ++matches.counts[id];
            }
        }
    }
    return matches;
}

} // namespace fxlens::sharding
