#include "ui/session/Search.h"

#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/Query.h"
#include "ui/session/View.h"

namespace fxlens {

Search::Search(OpenDocument& document, View& view)
    : m_document(document)
    , m_view(view)
{
    connect(&document, &OpenDocument::modelChanged, this, [this] {
        m_hits.clear();
        setQuery(m_query);
    });
    connect(&m_job, &Job::failed, this, [this](const QString& problem) { show({}, problem); });
}

void Search::setQuery(const QString& query)
{
    m_query = query.trimmed();
    m_waitingStep = 0;
    if (m_query.isEmpty() || !m_document.model()) {
        m_job.cancel();
        show({}, {});
        return;
    }
    m_job.start([this, model = m_document.model(), query = m_query](const std::stop_token& stop) {
        return [this, hits = findNodes(*model, query, stop)] { show(hits, {}); };
    });
}

void Search::show(std::vector<NodeId> hits, const QString& problem)
{
    m_hits = std::move(hits);
    m_problem = problem;
    m_current.reset();
    emit changed();
    if (m_waitingStep != 0)
        step(std::exchange(m_waitingStep, 0));
}

void Search::step(int direction)
{
    if (isSearching())
        m_waitingStep = direction;
    if (isSearching() || m_hits.empty())
        return;
    const std::size_t count = m_hits.size();
    const auto exact = std::find(m_hits.begin(), m_hits.end(), m_document.model()->graph.find(m_query.toStdString()));
    if (m_current)
        m_current = (*m_current + (direction > 0 ? 1 : count - 1)) % count;
    else if (exact != m_hits.end()) // a node's whole name goes to that node first
        m_current = exact - m_hits.begin();
    else
        m_current = direction > 0 ? 0 : count - 1;
    m_view.reveal(m_hits[*m_current]);
    emit changed();
}

QString Search::status() const
{
    if (m_query.isEmpty() || !m_problem.isEmpty())
        return m_problem;
    if (m_hits.empty())
        return "No hits";
    return toQt(m_current ? concat(withCommas(*m_current + 1), " of ", withCommas(m_hits.size()))
                          : counted(m_hits.size(), "hit"));
}

} // namespace fxlens
