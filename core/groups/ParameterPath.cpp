#include "core/groups/ParameterPath.h"

#include "core/base/Text.h"
#include "core/groups/names/MangledName.h"
#include "core/groups/names/NameSplitter.h"

namespace fxlens {

using namespace grouping;

ParameterPaths::ParameterPaths(const Graph& graph)
    : m_parameters(graph.nodeCount())
    , m_calledModules(graph.nodeCount())
{
    struct Pending {
        StringId* path;
        NameSplitter::WordId module;
        std::string attribute;
    };

    const auto intern = [&](std::string_view module, std::string_view attribute) {
        return m_paths.intern(concat(module, module.empty() || attribute.empty() ? "" : ".", attribute));
    };
    NameSplitter splitter(graph);
    std::vector<Pending> pending;
    const auto read = [&](MangledName& name, StringId& path) {
        if (name.isExact)
            path = intern(name.module, name.attribute);
        else
            pending.push_back({&path, splitter.add(name.module), std::move(name.attribute)});
    };

    for (const NodeId node : graph.nodes()) {
        if (auto parameter = parameterName(graph, node))
            read(*parameter, m_parameters[node]);
        else if (auto module = calledModuleName(graph, node))
            read(*module, m_calledModules[node]);
    }
    for (const Pending& name : pending)
        *name.path = intern(splitter.path(name.module), name.attribute);
}

} // namespace fxlens
