#pragma once

#include "core/graph/Graph.h"

namespace fxlens::inductor {

using TermId = Id<struct TermTag>;

/// What the elements of tensors are computed from, as terms that share their parts. A term knows only the node that it
/// stands for and how many operations that takes.
class Expressions
{
public:
    /// Operations, and the terms that they are spread over.
    struct Size {
        std::int64_t operations = 0;
        std::int64_t terms = 0;
    };

    /// `node` and any of `parts` may be invalid.
    TermId add(NodeId node, std::int64_t operations, std::span<const TermId> parts);

    /// No less than `size`, in constant time.
    [[nodiscard]] Size bound(TermId term) const { return term.valid() ? m_terms[term].bound : Size(); }
    /// Counts each shared part once. It tightens `bound`.
    Size size(TermId term);
    /// Appends the node of each term, in no particular order.
    void appendNodes(TermId term, std::vector<NodeId>& nodes);

private:
    struct Term {
        NodeId node;
        std::uint32_t firstPart = 0;
        std::uint32_t partCount = 0;
        std::uint32_t lastVisit = 0;
        std::int64_t operations = 0;
        Size bound;
    };

    template <typename Visit>
    void forEach(TermId root, Visit visit);

    Column<TermId, Term> m_terms;
    std::vector<TermId> m_parts;
    std::vector<TermId> m_stack;
    std::uint32_t m_visit = 0;
};

} // namespace fxlens::inductor
