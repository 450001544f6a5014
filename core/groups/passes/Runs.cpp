#include "core/base/Error.h"
#include "core/base/Text.h"
#include "core/groups/passes/Passes.h"

#include <algorithm>

namespace fxlens::grouping {
namespace {

/// `layers.` for `layers.17`. A stack's name can stand only for names that differ in their numbers.
std::string withoutDigits(std::string name)
{
    std::erase_if(name, isDigit);
    return name;
}

/// Hashes what groups compute.
class Fingerprints
{
public:
    explicit Fingerprints(const Draft& draft)
        : m_draft(draft)
        , m_prints(draft.groups.size())
        , m_outsiders(draft.graph.nodeCount())
    {
    }

    /// Linear in the group's nodes and edges, the first time.
    Hash of(DraftId id)
    {
        if (m_prints[id] != 0)
            return m_prints[id];
        const DraftGroup& group = m_draft.groups[id];
        m_outsiderCount = 0;
        Hash hash = 0;
        for (Position at = group.begin; at < group.end; ++at) {
            const NodeId node = m_draft.order[at];
            hash = mix(mix(hash, m_draft.facts.kind(node)), m_draft.facts.resultHash(node));
            for (const NodeId input : m_draft.graph.inputs(node))
                hash = mix(hash, producerHash(id, input));
            for (const NodeId needed : m_draft.graph.dependencies(node))
                hash = mix(hash, ~producerHash(id, needed));
        }
        return m_prints[id] = hash | 1;
    }

private:
    struct Outsider {
        DraftId seenBy;
        std::uint32_t number = 0;
    };

    /// A producer inside the group is known by its place, and one outside by its type and the order of first use.
    Hash producerHash(DraftId id, NodeId producer)
    {
        const DraftGroup& group = m_draft.groups[id];
        const Position at = m_draft.positions[producer];
        if (at >= group.begin && at < group.end)
            return at - group.begin;
        Outsider& outsider = m_outsiders[producer];
        if (outsider.seenBy != id)
            outsider = {id, m_outsiderCount++};
        return mix(m_draft.facts.resultHash(producer), outsider.number);
    }

    const Draft& m_draft;
    Column<DraftId, Hash> m_prints;
    Column<NodeId, Outsider> m_outsiders;
    std::uint32_t m_outsiderCount = 0;
};

bool mayStack(const DraftGroup& a, const DraftGroup& b)
{
    return a.kind == b.kind && a.kind != GroupKind::Inputs && a.kind != GroupKind::Stretch &&
           a.end - a.begin == b.end - b.begin && withoutDigits(a.name) == withoutDigits(b.name);
}

} // namespace

void markRuns(Draft& draft)
{
    Fingerprints prints(draft);
    for (const DraftId parent : draft.preorder()) {
        throwIfStopped(draft.stop);
        DraftId before;
        for (const Entry entry : draft.groups[parent].entries) {
            if (before.valid() && entry.isGroup()) {
                DraftGroup& group = draft.groups[entry.group];
                group.continuesRun =
                    mayStack(draft.groups[before], group) && prints.of(before) == prints.of(entry.group);
            }
            before = entry.group;
        }
    }
}

} // namespace fxlens::grouping
