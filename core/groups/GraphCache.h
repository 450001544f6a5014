#pragma once

#include "core/graph/Graph.h"

#include <memory>
#include <typeindex>

namespace fxlens {

struct GroupTree;
class Operators;

/// What lenses derive from one graph alone, each thing made once and kept between edits. One thread at a time.
class GraphCache
{
public:
    explicit GraphCache(const Graph& graph)
        : m_graph(graph)
    {
    }

    [[nodiscard]] const Graph& graph() const { return m_graph; }
    [[nodiscard]] const Operators& operators();
    [[nodiscard]] const GroupTree& groups();

    /// The one `T` for this graph, which `make` returns on first use.
    template <typename T, typename Make>
    [[nodiscard]] const T& get(Make make)
    {
        std::shared_ptr<const void>& item = m_items[typeid(T)];
        if (!item)
            item = std::shared_ptr<const T>(new T(make()));
        return *static_cast<const T*>(item.get());
    }

    /// Saves making a `T` that exists already.
    template <typename T>
    void provide(std::shared_ptr<const T> item)
    {
        m_items[typeid(T)] = std::move(item);
    }

private:
    const Graph& m_graph;
    std::map<std::type_index, std::shared_ptr<const void>> m_items;
};

} // namespace fxlens
