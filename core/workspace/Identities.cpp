#include "core/workspace/Identities.h"

#include "core/base/Text.h"
#include "core/diff/Fingerprint.h"
#include "core/settings/AnnotationEdits.h"
#include "core/settings/FieldTable.h"
#include "core/settings/MergeSet.h"

#include <algorithm>
#include <set>

namespace fxlens {
namespace {

/// Collects the names that edits use, graph by graph.
class Collector
{
public:
    Collector(const Document& document, Identities& known)
        : m_document(document)
        , m_known(known)
    {
        std::set<const void*> seen;
        const std::vector<std::string> keys = graphKeys(document);
        for (std::size_t index = 0; index < keys.size(); ++index) {
            m_places.push_back(
                {{keys[index], index}, &document.graphs[index], !seen.insert(document.graphs[index].storage()).second});
            ++m_peers[roleOf(keys[index])];
        }
        for (GraphIdentity& identity : known) {
            if (identity.isLost)
                m_places.push_back({identity, nullptr, false, &identity});
            else
                m_places[identity.index].known = &identity;
        }
    }

    /// An edit with neither key nor index applies to every graph that has all its names. One twin stands for all.
    void add(const std::vector<std::string>& names, const std::string& key = {}, std::optional<std::size_t> index = {})
    {
        for (Place& place : m_places) {
            const bool applies = index         ? place.identity.index == *index
                                 : key.empty() ? !place.isLaterTwin
                                               : place.identity.key == key;
            const auto has = [&](const std::string& name) {
                return (place.graph && place.graph->find(name).valid()) ||
                       (place.known && place.known->nodes.contains(name));
            };
            if (applies && (place.graph || !names.empty()) && std::ranges::all_of(names, has)) {
                place.isUsed = true;
                place.names.insert(names.begin(), names.end());
            }
        }
    }

    void addEdits(Settings settings)
    {
        const auto addPlace = [&](const NamedNodes& edit) {
            if (!edit.names.empty() || !edit.key.empty())
                add(edit.names, edit.key, edit.index);
            return std::vector{edit};
        };
        followNamedNodes(settings, {addPlace, [&](const std::vector<std::string>& names) { return addSet(names); }});
    }

    Identities finish()
    {
        Identities identities;
        Identities added;
        for (const Place& place : m_places) {
            if (!place.isUsed)
                continue;
            GraphIdentity& known = place.known ? *place.known : added.emplace_back(place.identity);
            if (place.graph)
                complete(known, *place.graph, place.names);
            std::erase_if(identities.emplace_back(known).nodes,
                          [&](const auto& node) { return !place.names.contains(node.first); });
        }
        m_known.insert(m_known.end(), added.begin(), added.end());
        return identities;
    }

private:
    struct Place {
        GraphIdentity identity;
        const Graph* graph = nullptr; ///< Null if it is lost.
        bool isLaterTwin = false;
        GraphIdentity* known = nullptr;
        bool isUsed = false;
        std::set<std::string> names;
    };

    /// A set also applies where some of its names are missing.
    std::vector<std::string> addSet(const std::vector<std::string>& names)
    {
        if (!names.empty())
            add(names);
        const Settings merged{.merge = names};
        for (std::size_t index = 0; names.size() > 1 && index < m_document.graphs.size(); ++index) {
            if (m_places[index].isLaterTwin || mergedNodes(merged, m_document, index).empty())
                continue;
            for (const std::string& name : names)
                add({name}, {}, index);
        }
        return names;
    }

    void complete(GraphIdentity& identity, const Graph& graph, const std::set<std::string>& names)
    {
        std::vector<NodeId> nodes;
        for (const std::string& name : names) {
            if (!identity.nodes.contains(name))
                nodes.push_back(graph.find(name));
        }
        if (nodes.empty() && !identity.fingerprint.empty())
            return;
        const Fingerprints fingerprints(graph);
        identity.fingerprint = fingerprints.ofGraph();
        identity.peers = m_peers[roleOf(identity.key)];
        const std::vector<std::string> lines = nodes.empty() ? std::vector<std::string>() : fingerprints.of(nodes);
        for (std::size_t at = 0; at < nodes.size(); ++at)
            identity.nodes.emplace(graph.name(nodes[at]), lines[at]);
    }

    const Document& m_document;
    Identities& m_known;
    std::vector<Place> m_places; ///< The document's graphs, and then the lost ones.
    std::map<std::string, std::size_t> m_peers;
};

} // namespace

std::string roleOf(std::string_view key)
{
    if (const std::size_t mark = key.rfind(" #"); mark != key.npos && toInteger(key.substr(mark + 2)))
        key = key.substr(0, mark);
    const std::size_t rank = std::min(key.rfind(" · rank "), key.size());
    std::string role(key.substr(0, rank));
    std::erase_if(role, isDigit);
    return concat(role, key.substr(rank));
}

std::vector<SavedEntry*> entriesOf(SavedView& view)
{
    std::vector entries{&view.focusSubject, &view.focusOther, &view.selection};
    for (SavedEntry& entry : view.alsoSelected)
        entries.push_back(&entry);
    return entries;
}

Identities identify(std::span<const Settings> settings, const SavedView& view, const Document& document,
                    Identities& known)
{
    Collector collector(document, known);
    for (const Settings& one : settings)
        collector.addEdits(one);
    if (view.graphIndex) {
        collector.add({}, {}, view.graphIndex);
        SavedView copy = view;
        for (const SavedEntry* entry : entriesOf(copy))
            collector.add({entry->node}, {}, view.graphIndex);
    }
    return collector.finish();
}

} // namespace fxlens
