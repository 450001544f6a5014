#include "ui/panels/FindingsPanel.h"

#include "core/layout/view/Anchors.h"
#include "core/lenses/cycles/ranks/Ranks.h"
#include "ui/panels/FindingsModel.h"
#include "ui/panels/Parts.h"
#include "ui/panels/SourceFiles.h"
#include "ui/panels/WrappingDelegate.h"
#include "ui/scene/QtText.h"
#include "ui/session/Blank.h"
#include "ui/session/NoteEdits.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QHeaderView>
#include <algorithm>
#include <utility>

namespace fxlens {
namespace {

/// The item that follows `current`, or else the first.
template <typename T>
T after(std::span<const T> items, T current)
{
    const auto found = std::find(items.begin(), items.end(), current);
    return found == items.end() || found + 1 == items.end() ? items.front() : *(found + 1);
}

/// It asks for the height of its first rows. Of a longer list the chosen row wraps, and that must not move the canvas.
class FindingsList : public QTreeView
{
public:
    [[nodiscard]] QSize sizeHint() const override { return {0, m_height}; }
    [[nodiscard]] QSize minimumSizeHint() const override { return {}; }

protected:
    void updateGeometries() override
    {
        constexpr int FewRows = 3;
        constexpr int MostRows = 8;
        QTreeView::updateGeometries();
        const int rows = model() ? model()->rowCount() : 0;
        int height = 4;
        if (rows > FewRows)
            height += std::min(rows + 1, MostRows) * std::min(sizeHintForRow(0), sizeHintForRow(1));
        for (int row = 0; rows <= FewRows && row < rows; ++row)
            height += sizeHintForRow(row);
        if (std::exchange(m_height, height) == height)
            return;
        setMinimumHeight(std::min(height, 3 * fontMetrics().lineSpacing()));
        updateGeometry();
    }

private:
    int m_height = 0;
};

} // namespace

FindingsPanel::FindingsPanel(OpenDocument& document, Edits& edits, View& view)
    : m_document(document)
    , m_edits(edits)
    , m_view(view)
    , m_model(new FindingsModel(this))
    , m_list(new FindingsList)
{
    m_list->setModel(m_model);
    setUpList(*m_list, "Findings", FindingsModel::MessageColumn);
    m_list->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    m_list->setFont(shaped(m_list->font()));
    m_list->header()->setResizeContentsPrecision(100);
    m_list->setItemDelegateForColumn(FindingsModel::LensColumn, makeFaintDelegate(this));
    m_list->setItemDelegateForColumn(FindingsModel::SourceColumn, makeFaintDelegate(this));
    wrapColumn(*m_list, FindingsModel::MessageColumn);

    QLabel* counts = named(makeNote(), "findingCounts");
    auto* title = makeRow(nullptr, {makeHeading("Findings"), grown(counts)}, QMargins(8, 0, 0, 0), 18);
    counts->setWordWrap(false);
    makeColumn(this, {title, m_list}, QMargins(6, 8, 4, 0), 3);

    connect(&document, &OpenDocument::analysisChanged, this, [this, counts] {
        m_model->setResults(m_document.model(), m_document.analysis(), m_document.ranks());
        std::vector<std::string> parts;
        for (const auto& [severity, noun] :
             {std::pair{Severity::Error, "error"}, {Severity::Warning, "warning"}, {Severity::Note, "note"}}) {
            if (m_model->count(severity) > 0)
                parts.push_back(counted(m_model->count(severity), noun));
        }
        counts->setText(parts.empty() ? "None" : toQt(join(parts, " · ")));
        // Without a graph, nothing else may be there to fill the window.
        setVisible((!parts.empty() || isBlank(*m_document.model())) && !m_document.comparison() &&
                   !m_document.picture());
        // The canvas must have its size before a saved view is centred on it.
        m_list->doItemsLayout();
        layout()->activate();
    });
    onRowChosen(m_list, [this](int) { goTo(m_list->currentIndex()); });
}

void FindingsPanel::noteCurrent()
{
    if (m_model->rowCount() == 0)
        return;
    const FindingsModel::Row row = m_model->rowAt(m_model->index(std::max(0, m_list->currentIndex().row()), 0));
    const GraphModel& model = *m_document.model();
    if (!row.acrossRanks || row.acrossRanks->places.empty())
        return addNote(m_document, m_edits, m_view,
                       anchorOf(model, row.nodes.empty() ? Entry() : Entry::of(row.nodes.front())), *row.message);
    const std::vector<ranks::Place>& places = row.acrossRanks->places;
    const auto here = std::ranges::find(places, model.index, &ranks::Place::graph);
    const ranks::Place place = here == places.end() ? places.front() : *here;
    addNote(m_document, m_edits, m_view,
            {Anchor::Kind::Node, std::string(model.document->graphs[place.graph].name(place.node))}, *row.message,
            place.graph);
    m_view.reveal(place.graph, place.node);
}

void FindingsPanel::goTo(const QModelIndex& index)
{
    if (index.column() == FindingsModel::NoteColumn)
        return noteCurrent();
    const FindingsModel::Row row = m_model->rowAt(index);
    if (row.lens)
        m_view.setLens(row.lens);
    if (!row.nodes.empty())
        m_view.reveal(after(row.nodes, m_view.selection().node));
    if (row.acrossRanks && !row.acrossRanks->places.empty()) {
        const ranks::Place next =
            after(std::span(row.acrossRanks->places), {m_document.model()->index, m_view.selection().node});
        m_view.reveal(next.graph, next.node);
    }
    if (index.column() != FindingsModel::SourceColumn || !row.source)
        return;
    if (const QString path = sourcePathOf(*row.source, m_document.model()->graph.info); !path.isEmpty())
        openInEditor(path, row.source->line, this);
}

} // namespace fxlens
