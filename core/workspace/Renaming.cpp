#include "core/workspace/Renaming.h"

#include "core/base/Text.h"
#include "core/diff/Match.h"
#include "core/settings/AnnotationEdits.h"

#include <set>

namespace fxlens {

Renaming::Renaming(const Document& before, const Document& after, const Annotations& annotations,
                   const std::stop_token& stop)
{
    std::set<std::string> keys;
    for (const Note& note : annotations.notes)
        keys.insert(note.graph);
    for (const NodeHighlight& highlight : annotations.highlights)
        keys.insert(highlight.graph);
    for (const std::string& key : keys) {
        const Graph* old = graphWithKey(before, key);
        const Graph* now = graphWithKey(after, key);
        if (!old || !now)
            continue;
        const auto partners = matchNodes(*old, *now, stop);
        for (const NodeId node : old->nodes()) {
            const std::string_view name = old->name(node);
            if (partners[node].valid() && now->name(partners[node]) != name)
                m_names[key].emplace(name, now->name(partners[node]));
            else if (!partners[node].valid() && now->find(name).valid())
                m_names[key].emplace(name, concat(name, " (gone)"));
        }
    }
}

void Renaming::applyTo(Annotations& annotations) const
{
    for (const auto& graph : m_names) {
        renameNodes(annotations, graph.first, [&names = graph.second](const std::string& name) {
            const auto found = names.find(name);
            return found == names.end() ? name : found->second;
        });
    }
}

} // namespace fxlens
