#pragma once

#include "core/graph/Document.h"
#include "core/settings/Annotations.h"

#include <stop_token>
#include <unordered_map>

namespace fxlens {

/// What the nodes of a document are called after it was read again. One insertion renumbers every later `add_17`,
/// so nodes are matched by structure.
class Renaming
{
public:
    Renaming() = default;
    /// Matches only the graphs that `annotations` name. Throws Cancelled when stopped.
    Renaming(const Document& before, const Document& after, const Annotations& annotations,
             const std::stop_token& stop);

    /// A node that is gone keeps its name, with ` (gone)` added if another node has taken it.
    void applyTo(Annotations& annotations) const;

private:
    /// By the graph's key, and then by the old name. Only the names that change.
    std::map<std::string, std::unordered_map<std::string, std::string>> m_names;
};

} // namespace fxlens
