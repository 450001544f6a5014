#pragma once

#include "core/groups/GroupTree.h"

namespace fxlens::grouping {

struct Module {
    std::string_view path;
    std::string_view name; ///< The end of the path. An index stays with its container: `layers.17`.
    ModuleId parent;
    std::uint32_t depth = 0;
    bool hasChildren = false;
};

/// The modules that a set of dotted paths names.
class ModuleTree
{
public:
    static constexpr ModuleId Root{0};
    /// Whatever lies deeper counts as part of the module at this depth.
    static constexpr std::uint32_t MaxDepth = 24;

    ModuleTree();

    /// The module with this path, which is added with its ancestors if it is new.
    ModuleId add(std::string_view path);
    [[nodiscard]] const Module& operator[](ModuleId module) const { return m_modules[module]; }
    [[nodiscard]] IdRange<ModuleId> ids() const { return m_modules.ids(); }
    [[nodiscard]] std::size_t size() const { return m_modules.size(); }

    /// The ancestor at this depth, or the module itself if it is no deeper.
    [[nodiscard]] ModuleId ancestor(ModuleId module, std::uint32_t depth) const;
    [[nodiscard]] ModuleId commonAncestor(ModuleId a, ModuleId b) const;

private:
    StringPool m_paths; // Its ids are those of the modules.
    Column<ModuleId, Module> m_modules;
};

} // namespace fxlens::grouping
