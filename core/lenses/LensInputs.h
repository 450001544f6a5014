#pragma once

#include "core/lenses/Lenses.h"

namespace fxlens {

/// The inputs of lenses for one graph of a document after another. It keeps what they derive from the latest.
class LensInputs
{
public:
    LensInputs(const Document& document, const Settings& settings, compute::Engine& engine, std::stop_token stop = {})
        : m_document(document)
        , m_settings(settings)
        , m_engine(engine)
        , m_stop(std::move(stop))
    {
    }

    /// Valid until it is called for another graph.
    [[nodiscard]] LensInput of(std::size_t graph)
    {
        if (!m_cache || &m_cache->graph() != &m_document.graphs[graph]) {
            GraphCache next(m_document.graphs[graph]);
            for (const Lens& lens : allLenses()) {
                if (m_cache && lens.handOn)
                    lens.handOn(*m_cache, next);
            }
            m_cache.emplace(std::move(next));
        }
        return {m_document, graph, m_settings, m_engine, *m_cache, m_stop};
    }

private:
    const Document& m_document;
    const Settings& m_settings;
    compute::Engine& m_engine;
    std::stop_token m_stop;
    std::optional<GraphCache> m_cache;
};

} // namespace fxlens
