#include "core/base/Error.h"
#include "core/base/Text.h"
#include "core/graph/CollectiveCall.h"
#include "core/graph/Nested.h"
#include "core/run/step/Program.h"
#include "core/torch/dtensor/plan/NameIndex.h"

#include <algorithm>

namespace fxlens::step {
namespace {

using sharding::Input;

/// Calls `visit` on `a`, `a.b` and `a.b.c` until it returns true. Deeper modules than any model has are passed over.
template <typename Visit>
void forEachPrefix(std::string_view path, const Visit& visit)
{
    constexpr int Deepest = 32;
    std::size_t end = 0;
    for (int depth = 0; end < path.size() && depth < Deepest; ++depth) {
        end = std::min(path.find('.', end + 1), path.size());
        if (visit(path.substr(0, end)))
            return;
    }
}

/// Gives each module its block and its region, and numbers those.
class Numbering
{
public:
    Numbering(Tape& tape, std::span<const std::string> parameters, bool isLoose)
        : m_tape(tape)
        , m_blocks(repeatedModules(parameters))
    {
        std::set<std::string_view> seen;
        for (const Tape::Module& module : tape.modules) {
            forEachPrefix(module.path, [&](std::string_view prefix) {
                if (seen.insert(prefix).second) {
                    m_index.add(static_cast<std::uint32_t>(m_prefixes.size()), prefix, isLoose);
                    m_prefixes.push_back(prefix);
                }
                return false;
            });
        }
    }

    void numberBlocks()
    {
        std::map<std::string_view, std::int32_t> numbers;
        for (Tape::Module& module : m_tape.modules) {
            forEachPrefix(module.path, [&](std::string_view prefix) {
                if (!m_blocks.contains(prefix))
                    return false;
                const auto [entry, isNew] = numbers.try_emplace(prefix, numbers.size());
                if (isNew)
                    m_tape.blocks.emplace_back(prefix);
                module.block = entry->second;
                return true;
            });
        }
    }

    /// Returns the number of regions so far.
    std::int32_t addMatches(const std::vector<std::string>& globs)
    {
        std::set<std::uint32_t> matched;
        for (const std::string& glob : globs) {
            const auto found = m_index.find(glob);
            if (found.empty())
                throw Error(concat("'", elided(glob, 80), "' matches no module, so there is nothing to checkpoint"));
            matched.insert(found.begin(), found.end());
        }
        for (const std::uint32_t each : matched)
            addRegion(m_prefixes[each]);
        return static_cast<std::int32_t>(m_tape.regions.size());
    }

    void finish(bool addsBlocks)
    {
        for (const std::string& block : m_tape.blocks) {
            if (addsBlocks)
                addRegion(block);
        }
        for (Tape::Module& module : m_tape.modules) {
            forEachPrefix(module.path, [&](std::string_view prefix) {
                const auto found = m_regions.find(prefix);
                if (found != m_regions.end() && module.region < 0)
                    module.region = found->second;
                return found != m_regions.end();
            });
        }
    }

private:
    /// Regions do not nest.
    void addRegion(std::string_view path)
    {
        bool overlaps = m_around.contains(path);
        forEachPrefix(path, [&](std::string_view prefix) { return overlaps |= m_regions.contains(prefix); });
        if (overlaps)
            return;
        forEachPrefix(path, [&](std::string_view prefix) {
            m_around.insert(prefix);
            return false;
        });
        m_regions[path] = static_cast<std::int32_t>(m_tape.regions.size());
        m_tape.regions.emplace_back(path);
    }

    Tape& m_tape;
    std::set<std::string, std::less<>> m_blocks;
    sharding::NameIndex m_index;
    std::vector<std::string_view> m_prefixes; ///< Each before those inside it.
    std::map<std::string_view, std::int32_t> m_regions;
    std::set<std::string_view> m_around;
};

void requireRunnable(const Source& source)
{
    const Graph& graph = source.graph;
    bool hasNoTensor = true; // Dynamo leaves such graphs between breaks
    for (const NodeId node : graph.nodes()) {
        const auto values = graph.outputs(node);
        hasNoTensor &= graph.op(node) == Op::Output || (values.size() == 1 && !graph.value(values[0]).sym.empty());
    }
    if (!hasNoTensor && std::ranges::none_of(source.shapes, [](const auto& shape) { return shape.has_value(); }))
        throw Error("the graph has no shapes, which a training step needs; save it with fxlens.save");
    for (const NodeId node : graph.nodes()) {
        if (std::ranges::any_of(graph.inputs(node), [&](NodeId input) { return input >= node; }))
            throw Error(concat("'", graph.name(node), "' takes a later node, so the graph cannot run as it stands"));
    }
}

} // namespace

std::set<std::string, std::less<>> repeatedModules(std::span<const std::string> parameterPaths)
{
    using Names = std::set<std::string_view>;
    std::map<std::string_view, std::map<std::string_view, Names>> lists; // each before those inside it
    for (const std::string_view path : parameterPaths) {
        forEachPrefix(path, [&](std::string_view prefix) {
            const std::string_view last = afterLast(prefix, '.');
            if (prefix.size() < path.size() && toInteger(last))
                lists[prefix.substr(0, prefix.size() - last.size())][prefix].insert(path.substr(prefix.size()));
            return false;
        });
    }
    // The first of a stack often has a little more, such as a shortcut or a table of positions.
    const auto areAlike = [](const auto& a, const auto& b) {
        const auto& [few, many] =
            a.second.size() < b.second.size() ? std::tie(a.second, b.second) : std::tie(b.second, a.second);
        return 2 * few.size() > many.size() && std::ranges::includes(many, few);
    };
    std::set<std::string, std::less<>> blocks;
    for (const auto& [list, members] : lists) {
        bool isInside = false;
        forEachPrefix(list, [&](std::string_view prefix) { return isInside |= blocks.contains(prefix); });
        if (isInside || std::adjacent_find(members.begin(), members.end(), areAlike) == members.end())
            continue;
        for (const auto& member : members)
            blocks.emplace(member.first);
    }
    return blocks;
}

Stage::Stage(const Request& request, const Program& program, Tape& tape)
    : request(request)
    , program(program)
    , tape(tape)
    , sources(request)
    , m_symbols(request.settings.memory.symbols)
{
    tape.assumed = program.assumed;
    for (const Visit& visit : program.visits) {
        requireRunnable(sources[visit.graph]);
        if (visit.backward)
            requireRunnable(sources[*visit.backward]);
        inputs.push_back(sources.inputsOf(visit));
        if (sources[visit.graph].graph.info.partial)
            note(tape.missing, "The file holds only a part of a graph.");
    }
    findBatch();
    findModules();
    findVocabulary();
}

const Measured& Stage::measured(std::size_t graph)
{
    return m_measured.try_emplace(graph, sources[graph], m_symbols, tape).first->second;
}

/// The batch is the first size of the argument that most of the program depends on: the one that is read first.
void Stage::findBatch()
{
    const Source& source = sources[program.visits[0].graph];
    const Graph& graph = source.graph;
    std::pair<bool, NodeId> best{true, {}};
    TensorId argument;
    for (const Input& input : inputs[0]) {
        const Value* value = graph.output(input.node);
        if (input.role != Input::Role::Data || !value || !value->shape || value->shape->empty())
            continue;
        for (const NodeId user : graph.users(input.node)) {
            const std::pair rank{value->shape->size() == 1, user};
            if (source.nodes[user].form != Source::Form::Nothing && rank < best) {
                best = rank;
                argument = source.resultOf(input.node);
            }
        }
    }
    if (!argument.valid())
        return;
    const auto* symbol = std::get_if<std::string>(&source.tensor(argument).value->shape->front());
    if (symbol && request.settings.training.batch)
        m_symbols.try_emplace(*symbol, *request.settings.training.batch);
    if (const Shape* shape = measured(source.index).shape(argument)) {
        tape.batch = std::max<std::int64_t>(shape->front(), 1);
        if (shape->size() == 2 && !isFloating(source.dtypes[argument]))
            tape.tokensPerSample = shape->back();
    }
}

void Stage::findModules()
{
    std::map<std::pair<std::string, std::int32_t>, std::uint32_t> numbers{{{"", -1}, 0}};
    tape.modules.emplace_back();
    std::vector<std::string> parameters;
    bool isLoose = false;
    for (std::size_t visit = 0; visit < program.visits.size(); ++visit) {
        const Source& source = sources[program.visits[visit].graph];
        const std::string& prefix = program.visits[visit].prefix;
        Column<NodeId, std::uint32_t>& modules = m_modules.emplace_back(source.graph.nodeCount());
        std::map<std::pair<StringId, NodeId>, std::uint32_t> known;
        std::map<NodeId, std::int32_t> checkpoints{{NodeId(), -1}};
        for (const NodeId node : source.graph.nodes()) {
            const Source::Node& described = source.nodes[node];
            if (described.form == Source::Form::Nothing)
                continue;
            const auto [entry, isNew] = known.try_emplace({described.module, described.checkpoint});
            if (isNew) {
                const std::string_view own = source.modules[described.module];
                const auto [checkpoint, isFirst] = checkpoints.try_emplace(described.checkpoint, tape.regions.size());
                if (isFirst)
                    tape.regions.emplace_back(source.graph.name(described.checkpoint));
                Tape::Module module{concat(prefix, prefix.empty() || own.empty() ? "" : ".", own), checkpoint->second};
                entry->second = numbers.try_emplace({module.path, module.region}, numbers.size()).first->second;
                if (entry->second == tape.modules.size())
                    tape.modules.push_back(std::move(module));
            }
            modules[node] = entry->second;
        }
        for (const Input& input : inputs[visit]) {
            if (input.role == Input::Role::Parameter)
                parameters.push_back(input.path);
            isLoose |= input.isLoose;
        }
    }
    const bool hasOwnCheckpoints = !tape.regions.empty();
    Numbering numbering(tape, parameters, isLoose);
    numbering.numberBlocks();
    tape.wholeCount = numbering.addMatches(request.settings.training.checkpointed);
    tape.selectiveCount = numbering.addMatches(request.settings.training.selective) - tape.wholeCount;
    numbering.finish(!hasOwnCheckpoints);
}

void Stage::findVocabulary()
{
    for (std::size_t visit = 0; visit < inputs.size(); ++visit) {
        const Source& source = sources[program.visits[visit].graph];
        for (const Input& input : inputs[visit]) {
            const TensorId tensor = input.layer == Input::Layer::Embedding ? source.resultOf(input.node) : TensorId();
            const Shape* table = tensor.valid() ? measured(source.index).shape(tensor) : nullptr;
            if (table && !table->empty())
                m_vocabulary = std::max(m_vocabulary, table->front());
        }
    }
}

bool Stage::isLogits(const Shape* shape) const
{
    return shape && shape->size() == 3 && shape->back() == m_vocabulary;
}

Site Stage::siteOf(std::size_t visit, const Source& source, NodeId node) const
{
    const bool isForward = source.index == program.visits[visit].graph;
    return {static_cast<std::uint32_t>(source.index), node, isForward ? m_modules[visit][node] : 0};
}

bool Stage::isBatched(std::size_t visit, const Shape* shape) const
{
    return shape && !shape->empty() && (visit == 0 ? shape->front() == tape.batch : shape->front() % tape.batch == 0);
}

std::uint32_t Stage::addWeight(const Input& input, const Shape* shape, std::int64_t count, const Dtype* dtype)
{
    const StorageId storage = tape.storages.add({{count * bytesOf(dtype)}, Kind::Parameters, {}, shape, dtype});
    tape.weights.push_back({input.path, storage, count, input.role == Input::Role::Buffer});
    return static_cast<std::uint32_t>(tape.weights.size() - 1);
}

void Stage::describeCollective(const Source& source, NodeId node, Linear bytes)
{
    const Graph& graph = source.graph;
    const auto call = collectiveCall(graph, node, source.operators[node]);
    Action& action = tape.actions.back();
    for (const std::string_view kind : {"all_reduce", "all_gather", "reduce_scatter", "all_to_all"}) {
        if (call && call->kind.starts_with(kind))
            action.name = kind;
    }
    action.role = Action::Role::Collective;
    action.moved = bytes;
    if (!call)
        return;
    const auto group = graph.info.processGroups.find(std::string(graph.string(call->group)));
    action.ranks = call->groupSize.is(Argument::Kind::Integer) ? call->groupSize.integer()
                   : group != graph.info.processGroups.end()   ? std::ssize(group->second)
                                                               : std::ssize(graph.items(call->group));
}

void Stage::check(const Source& source, NodeId node)
{
    const Measured& sizes = measured(source.index);
    const bool lacksSymbols = sizes.symbols().size() < source.sizes.symbols().size();
    const std::string& name = source.operators[node].name;
    for (const TensorId result : source.map.results(node)) {
        if (!sizes.shape(result) && !lacksSymbols && source.tensor(result).base == result)
            note(tape.missing, concat("The size of what ", elided(name.empty() ? source.graph.name(node) : name, 80),
                                      " gives is not known."));
    }
    if (source.nodes[node].form == Source::Form::Hidden)
        note(tape.missing, concat("What runs inside ", elided(source.graph.name(node), 80), " is not known."));
    else if (!sizes.flops(node) && !lacksSymbols)
        note(tape.missing, concat("The FLOPs of ", elided(name, 80), " are not known."));
    if (originOf(source.graph, node).mayNotRun)
        note(tape.assumed, "Both sides of each branch are counted.");
}

} // namespace fxlens::step
