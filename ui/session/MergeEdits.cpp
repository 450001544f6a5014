#include "ui/session/MergeEdits.h"

#include "core/settings/MergeSet.h"
#include "ui/session/Session.h"

#include <algorithm>
#include <set>

namespace fxlens {
namespace {

std::vector<NodeId> currentSet(const Session& session)
{
    return mergedNodes(session.settings(), *session.model()->document, session.model()->index);
}

} // namespace

bool areMerged(const Session& session, const std::vector<NodeId>& nodes)
{
    if (nodes.empty())
        return false;
    const std::vector<NodeId> set = currentSet(session);
    return std::ranges::all_of(nodes, [&](NodeId node) { return std::ranges::binary_search(set, node); });
}

void addToMerge(Session& session, const std::vector<NodeId>& nodes)
{
    session.setLens(findLens("cycles"));
    if (nodes.empty() || areMerged(session, nodes))
        return;
    const std::vector<NodeId> set = currentSet(session);
    Settings settings = session.settings();
    if (set.empty())
        settings.merge.clear();
    for (const NodeId node : nodes) {
        if (!std::ranges::binary_search(set, node))
            settings.merge.emplace_back(session.model()->graph.name(node));
    }
    session.edit("Try as One Kernel", std::move(settings));
}

void removeFromMerge(Session& session, const std::vector<std::string>& names)
{
    const std::set<std::string_view> removed(names.begin(), names.end());
    Settings settings = session.settings();
    if (std::erase_if(settings.merge, [&](const std::string& name) { return removed.contains(name); }) > 0)
        session.edit("Remove from the Kernel Tried", std::move(settings));
}

void toggleMerge(Session& session, const std::vector<NodeId>& nodes)
{
    if (!areMerged(session, nodes))
        return addToMerge(session, nodes);
    std::vector<std::string> names;
    names.reserve(nodes.size());
    for (const NodeId node : nodes)
        names.emplace_back(session.model()->graph.name(node));
    removeFromMerge(session, names);
}

} // namespace fxlens
