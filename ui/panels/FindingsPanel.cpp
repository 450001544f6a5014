#include "FindingsPanel.h"

#include "FindingsModel.h"
#include "Parts.h"
#include "QtText.h"
#include "Session.h"
#include "SourceFiles.h"
#include "ranks/Ranks.h"

#include <QHeaderView>
#include <QLabel>
#include <QTreeView>
#include <QVBoxLayout>

namespace fxlens {
namespace {

/// The item that follows `current`, or else the first.
template <typename T>
T after(std::span<const T> items, T current)
{
    const auto found = std::find(items.begin(), items.end(), current);
    return found == items.end() || found + 1 == items.end() ? items.front() : *(found + 1);
}

} // namespace

FindingsPanel::FindingsPanel(Session& session)
    : m_session(session)
    , m_model(new FindingsModel(this))
{
    auto* list = new QTreeView;
    list->setObjectName("findings");
    list->setAccessibleName("Findings");
    list->setModel(m_model);
    list->setFont(shaped(list->font()));
    list->setHeaderHidden(true);
    list->setRootIsDecorated(false);
    list->setUniformRowHeights(true);
    list->setMinimumHeight(30);
    list->header()->setStretchLastSection(false);
    list->header()->setResizeContentsPrecision(100);
    list->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    list->header()->setSectionResizeMode(FindingsModel::MessageColumn, QHeaderView::Stretch);
    list->setItemDelegateForColumn(FindingsModel::LensColumn, makeFaintDelegate(this));
    list->setItemDelegateForColumn(FindingsModel::SourceColumn, makeFaintDelegate(this));

    QLabel* counts = makeNote();
    counts->setObjectName("findingCounts");
    auto* title = new QHBoxLayout;
    title->setContentsMargins(8, 0, 0, 0);
    title->setSpacing(18);
    title->addWidget(makeHeading("Findings"));
    title->addWidget(counts, 1);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(6, 10, 4, 0);
    layout->addLayout(title);
    layout->addWidget(list);

    connect(&session, &Session::analysisChanged, this, [this, counts] {
        m_model->setResults(m_session.model(), m_session.analysis(), m_session.ranks());
        counts->setText(toQt(concat(counted(m_model->count(Severity::Error), "error"), " · ",
                                    counted(m_model->count(Severity::Warning), "warning"), " · ",
                                    counted(m_model->count(Severity::Note), "note"))));
    });
    onRowChosen(list, [this, list](int) { goTo(list->currentIndex()); });
}

void FindingsPanel::goTo(const QModelIndex& index)
{
    const FindingsModel::Row row = m_model->rowAt(index);
    if (row.lens)
        m_session.setLens(row.lens);
    if (!row.nodes.empty())
        m_session.select(Entry::of(after(row.nodes, m_session.selection().node)), Session::Reveal::Yes);
    if (row.acrossRanks && !row.acrossRanks->places.empty()) {
        const ranks::Place next =
            after(std::span(row.acrossRanks->places), {m_session.model()->index, m_session.selection().node});
        m_session.showGraph(next.graph, next.node);
    }
    if (index.column() != FindingsModel::SourceColumn || !row.source)
        return;
    if (const QString path = sourcePathOf(*row.source, m_session.model()->graph.info); !path.isEmpty())
        openInEditor(path, row.source->line, this);
}

} // namespace fxlens
