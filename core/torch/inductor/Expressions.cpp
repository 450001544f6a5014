#include "core/torch/inductor/Expressions.h"

namespace fxlens::inductor {

TermId Expressions::add(NodeId node, std::int64_t operations, std::span<const TermId> parts)
{
    constexpr std::int64_t Plenty = 1 << 30;
    operations = std::min(operations, Plenty);
    Term term{.node = node,
              .firstPart = static_cast<std::uint32_t>(m_parts.size()),
              .operations = operations,
              .bound = {operations, 1}};
    for (const TermId part : parts) {
        if (!part.valid())
            continue;
        m_parts.push_back(part);
        ++term.partCount;
        term.bound = {std::min(term.bound.operations + bound(part).operations, Plenty),
                      std::min(term.bound.terms + bound(part).terms, Plenty)};
    }
    return m_terms.add(term);
}

template <typename Visit>
void Expressions::forEach(TermId root, Visit visit)
{
    if (!root.valid())
        return;
    ++m_visit;
    m_stack.assign(1, root);
    while (!m_stack.empty()) {
        Term& term = m_terms[m_stack.back()];
        m_stack.pop_back();
        if (std::exchange(term.lastVisit, m_visit) == m_visit)
            continue;
        visit(term);
        const auto parts = std::span(m_parts).subspan(term.firstPart, term.partCount);
        m_stack.insert(m_stack.end(), parts.begin(), parts.end());
    }
}

Expressions::Size Expressions::size(TermId root)
{
    Size total;
    forEach(root, [&](const Term& term) { total = {total.operations + term.operations, total.terms + 1}; });
    if (root.valid())
        m_terms[root].bound = total;
    return total;
}

void Expressions::appendNodes(TermId root, std::vector<NodeId>& nodes)
{
    forEach(root, [&](const Term& term) {
        if (term.node.valid())
            nodes.push_back(term.node);
    });
}

} // namespace fxlens::inductor
