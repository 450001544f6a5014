#pragma once

#include "core/layout/view/GraphModel.h"
#include "ui/session/Job.h"

namespace fxlens {

class OpenDocument;
class View;

/// The hits of the search box in the open graph, and the user's place among them.
class Search : public QObject
{
    Q_OBJECT

public:
    Search(OpenDocument& document, View& view);

    void setQuery(const QString& query);
    /// Selects and reveals the next or the previous hit, once the search is done.
    void step(int direction);

    [[nodiscard]] bool isSearching() const { return m_job.isRunning(); }
    [[nodiscard]] const std::vector<NodeId>& hits() const { return m_hits; }
    /// `3 of 126`, `No hits`, or what is wrong with the query. Empty without a query.
    [[nodiscard]] QString status() const;

signals:
    void changed();

private:
    void show(std::vector<NodeId> hits, const QString& problem);

    OpenDocument& m_document;
    View& m_view;
    QString m_query;
    QString m_problem;
    std::vector<NodeId> m_hits;
    std::optional<std::size_t> m_current;
    int m_waitingStep = 0;
    Job m_job;
};

} // namespace fxlens
