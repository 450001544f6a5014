#include "core/base/Error.h"
#include "core/torch/inductor/Nest.h"
#include "core/torch/inductor/Pairing.h"
#include "core/torch/inductor/Precedence.h"

#include <algorithm>

namespace fxlens::inductor {
namespace {

/// Inductor pairs each nest with this many that follow it among the users of a storage.
constexpr std::size_t Window = 64;
/// On a graph so large that this many pairs would not do, the window narrows.
constexpr std::size_t MostPairs = 4'000'000;
/// Nests that do not need one another fuse only within this many steps.
constexpr std::uint32_t Reach = 64;

/// Makes a nest of each step that something needs, and returns which must run before which.
std::vector<std::pair<StepId, StepId>> makeNests(Program& program, Column<StepId, Nest>& nests)
{
    Column<StepId, bool> needed(program.steps.size(), false);
    const auto need = [&](StorageId storage) {
        if (storage.valid() && program.storages[storage].writer.valid())
            needed[program.storages[storage].writer] = true;
    };
    for (std::size_t index = program.steps.size(); index-- > 0;) {
        const Step& step = program.steps[StepId(index)];
        if (step.kind == Step::Kind::Library || program.storages[step.result].escapes)
            needed[StepId(index)] = true;
        if (!needed[StepId(index)])
            continue;
        need(step.overwrites);
        for (const Read& read : program.reads(step.formula))
            need(read.storage);
    }

    std::vector<std::pair<StepId, StepId>> edges;
    Column<StorageId, StepId> overwriters(program.storages.size());
    for (const StepId id : program.steps.ids()) {
        if (needed[id] && program.steps[id].overwrites.valid())
            overwriters[program.steps[id].overwrites] = id;
    }
    std::uint32_t place = 0;
    nests.resize(program.steps.size());
    for (const StepId id : program.steps.ids()) {
        if (!needed[id])
            continue;
        Nest& nest = nests[id] = nestOf(program, id);
        nest.first = nest.last = place++;
        const auto follow = [&](StorageId storage) {
            if (storage.valid() && program.storages[storage].writer.valid())
                edges.emplace_back(program.storages[storage].writer, id);
        };
        follow(program.steps[id].overwrites);
        for (const Access& read : nest.reads) {
            follow(read.storage);
            if (overwriters[read.storage].valid() && overwriters[read.storage] > id)
                edges.emplace_back(id, overwriters[read.storage]);
        }
    }
    return edges;
}

class Scheduler
{
public:
    Scheduler(Program& program, const Config& config, const std::stop_token& stop)
        : m_program(program)
        , m_config(config)
        , m_stop(stop)
        , m_precedence(program.steps.size(), makeNests(program, m_nests))
        , m_pairing(program, config, m_nests)
        , m_unsettled(program.steps.size(), true)
    {
    }

    std::vector<Nest> run()
    {
        constexpr int MostRounds = 10;
        for (int round = 0; round < MostRounds && fuseOnce(); ++round) {
        }
        // The last round may reorder loops on a GPU. On the CPU it only matters after a round that fused something.
        if (std::ranges::any_of(m_nests, &Nest::onGpu)) {
            m_pairing.allowReordering();
            m_unsettled.assign(m_unsettled.size(), true);
            fuseOnce();
        }
        const std::vector<StepId> ids = inOrder();
        std::vector<Nest> nests;
        nests.reserve(ids.size());
        for (const StepId id : ids)
            nests.push_back(std::move(m_nests[id]));
        return nests;
    }

private:
    struct Candidate {
        StepId first;
        StepId second;
        Match match;
        std::uint32_t distance = 0;
    };

    [[nodiscard]] std::vector<StepId> inOrder() const
    {
        std::vector<StepId> ids(m_nests.size());
        for (const StepId id : m_nests.ids()) {
            if (!m_nests[id].steps.empty())
                ids[m_precedence.position(id)] = id;
        }
        std::erase(ids, StepId());
        return ids;
    }

    [[nodiscard]] std::uint32_t distance(StepId a, StepId b) const
    {
        const auto gap = [](std::uint32_t x, std::uint32_t y) { return std::max(x, y) - std::min(x, y); };
        return std::max(gap(m_nests[a].first, m_nests[b].last), gap(m_nests[b].first, m_nests[a].last));
    }

    std::optional<Match> tryPair(StepId first, StepId second)
    {
        if (first == second || !m_pairing.mayMatch(m_nests[first], m_nests[second]))
            return {};
        const bool feeds = m_precedence.needs(second, first);
        if (!feeds && (distance(first, second) > Reach || m_precedence.needs(first, second)))
            return {};
        const std::optional<Match> match = m_pairing.match(m_nests[first], m_nests[second], feeds);
        return match && !m_precedence.hasDetour(first, second) ? match : std::nullopt;
    }

    /// `members` is in order. Only its first can be the producer of the rest.
    void addPairs(std::span<const StepId> members, bool startsWithProducer, std::size_t window)
    {
        for (std::size_t a = 0; a < members.size(); ++a) {
            throwIfStopped(m_stop);
            for (std::size_t b = a + 1; b < std::min(members.size(), a + 1 + window); ++b) {
                const bool isFar = m_nests[members[b]].first > m_nests[members[a]].last + Reach;
                if (isFar && (a > 0 || !startsWithProducer))
                    break;
                if (m_unsettled[members[a]] || m_unsettled[members[b]])
                    m_pairs.emplace_back(members[a], members[b]);
            }
        }
    }

    void findPairs()
    {
        std::vector<std::pair<StorageId, StepId>> uses;
        std::map<std::pair<IndexId, IndexId>, std::vector<StepId>> byLoops;
        for (const StepId id : inOrder()) {
            const Nest& nest = m_nests[id];
            if (!nest.generated)
                continue;
            for (const auto* accesses : {&nest.reads, &nest.writes}) {
                for (const Access& access : *accesses) {
                    if (uses.empty() || uses.back() != std::pair(access.storage, id))
                        uses.emplace_back(access.storage, id);
                }
            }
            if (m_config.aggressiveFusion)
                byLoops[{nest.loops.parallel, nest.loops.reduced}].push_back(id);
        }
        m_pairs.clear();
        const std::size_t window = std::clamp<std::size_t>(MostPairs / (uses.size() + 1), 2, Window);
        const Rows<StorageId, StepId> users(m_program.storages.size(), uses);
        for (const auto& [storage, user] : uses) {
            if (users[storage].size() > 1 && users[storage].front() == user) {
                const StepId writer = m_program.storages[storage].writer;
                addPairs(users[storage], writer.valid() && m_nests[m_precedence.leader(writer)].generated, window);
            }
        }
        for (const auto& [loops, members] : byLoops)
            addPairs(members, false, window);
    }

    /// False if it fused nothing.
    bool fuseOnce()
    {
        findPairs();
        m_unsettled.assign(m_unsettled.size(), false);
        std::vector<Candidate> candidates;
        for (const auto& [first, second] : m_pairs) {
            throwIfStopped(m_stop);
            if (const std::optional<Match> match = tryPair(first, second)) {
                candidates.push_back({first, second, *match, distance(first, second)});
                m_unsettled[first] = m_unsettled[second] = true;
            }
        }
        // Sharing only outer loops is a last resort, for the whole graph at once.
        const auto sharesOuterLoops = [](const Candidate& candidate) { return candidate.match.commonLoops > 0; };
        if (!std::ranges::all_of(candidates, sharesOuterLoops))
            std::erase_if(candidates, sharesOuterLoops);
        // Two reductions or two pointwise nests go first, unless another pair saves over 16 times as much.
        std::ranges::stable_sort(candidates, {}, [&](const Candidate& candidate) {
            const bool alike = m_nests[candidate.first].reduces == m_nests[candidate.second].reduces;
            return std::tuple(-times(candidate.match.sharedBytes, alike ? 16 : 1), !alike, candidate.distance);
        });

        bool fused = false;
        for (const Candidate& candidate : candidates) {
            throwIfStopped(m_stop);
            const StepId first = m_precedence.leader(candidate.first);
            const StepId second = m_precedence.leader(candidate.second);
            if (const std::optional<Match> match = tryPair(first, second)) {
                absorb(m_program.indices, m_nests[first], m_nests[second], match->commonLoops);
                m_precedence.merge(first, second);
                fused = true;
            }
        }
        return fused;
    }

    Program& m_program;
    const Config& m_config;
    const std::stop_token& m_stop;
    Column<StepId, Nest> m_nests;
    Precedence m_precedence;
    Pairing m_pairing;
    /// Those that had a candidate in the last round. Between the others, nothing has changed since they failed.
    Column<StepId, bool> m_unsettled;
    std::vector<std::pair<StepId, StepId>> m_pairs;
};

} // namespace

std::vector<Nest> schedule(Program& program, const Config& config, const std::stop_token& stop)
{
    return Scheduler(program, config, stop).run();
}

} // namespace fxlens::inductor
