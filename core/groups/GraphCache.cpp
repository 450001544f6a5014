#include "core/groups/GraphCache.h"

#include "core/graph/Catalogue.h"
#include "core/groups/GroupTree.h"

namespace fxlens {

const Operators& GraphCache::operators()
{
    return get<Operators>([this] { return Operators(m_graph); });
}

const GroupTree& GraphCache::groups()
{
    return get<GroupTree>([this] { return findGroups(m_graph); });
}

} // namespace fxlens
