#include "core/groups/passes/ModuleTree.h"

#include "core/base/Text.h"
#include "core/groups/names/MangledName.h"

#include <algorithm>

namespace fxlens::grouping {
namespace {

/// Where the name that starts at `start` ends.
std::size_t nameEnd(std::string_view path, std::size_t start)
{
    const auto partEnd = [&](std::size_t from) { return std::min(path.find('.', from), path.size()); };
    const auto isIndex = [&](std::size_t from) { return isNumber(path.substr(from, partEnd(from) - from)); };
    // A name is never empty, even in `a..b`.
    const std::size_t end = partEnd(start + 1);
    return end < path.size() && !isIndex(start) && isIndex(end + 1) ? partEnd(end + 1) : end;
}

} // namespace

ModuleTree::ModuleTree()
{
    m_paths.intern("");
    m_modules.add({});
}

ModuleId ModuleTree::add(std::string_view path)
{
    if (const StringId known = m_paths.find(path); known.valid())
        return ModuleId(known.index);
    ModuleId module = Root;
    for (std::size_t start = 0; start < path.size() && m_modules[module].depth < MaxDepth;) {
        const std::size_t end = nameEnd(path, start);
        const StringId id = m_paths.intern(path.substr(0, end));
        if (id.index == m_modules.size()) {
            m_modules[module].hasChildren = true;
            m_modules.add({m_paths[id], m_paths[id].substr(start), module, m_modules[module].depth + 1});
        }
        module = ModuleId(id.index);
        start = end + 1;
    }
    return module;
}

ModuleId ModuleTree::ancestor(ModuleId module, std::uint32_t depth) const
{
    while (m_modules[module].depth > depth)
        module = m_modules[module].parent;
    return module;
}

ModuleId ModuleTree::commonAncestor(ModuleId a, ModuleId b) const
{
    while (a != b) {
        ModuleId& deeper = m_modules[a].depth > m_modules[b].depth ? a : b;
        deeper = m_modules[deeper].parent;
    }
    return a;
}

} // namespace fxlens::grouping
