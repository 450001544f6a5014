#include "ui/panels/FindingsModel.h"

#include "core/lenses/cycles/ranks/Ranks.h"
#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"

#include <QGuiApplication>
#include <QPalette>

namespace fxlens {
namespace {

std::string placeOf(const FindingsModel::Row& row)
{
    if (row.source)
        return row.source->shortPlace();
    return row.notice ? Frame{row.notice->file, static_cast<std::int64_t>(row.notice->line)}.shortPlace() : "";
}

} // namespace

void FindingsModel::setResults(std::shared_ptr<const GraphModel> model, std::shared_ptr<const Analysis> analysis,
                               std::shared_ptr<const ranks::RankReport> ranks)
{
    beginResetModel();
    m_model = std::move(model);
    m_analysis = std::move(analysis);
    m_ranks = std::move(ranks);
    m_rows.clear();
    for (std::size_t index = 0; m_ranks && index < m_ranks->findings.size(); ++index) {
        const ranks::RankFinding& finding = m_ranks->findings[index];
        const Frame* source = finding.source ? &*finding.source : nullptr;
        m_rows.push_back(
            {lensThat(&Lens::spansGraphs), finding.severity, &finding.message, {}, source, nullptr, &finding});
    }
    for (const auto* notices : {&m_analysis->notices, &m_model->document->notices}) {
        for (const Notice& notice : *notices) {
            if (notices == &m_analysis->notices || notice.runsAgo == m_model->graph.info.runsAgo)
                m_rows.push_back({nullptr,
                                  notice.severity,
                                  &notice.message,
                                  {},
                                  notice.source ? &*notice.source : nullptr,
                                  &notice});
        }
    }
    for (const Lens& lens : allLenses()) {
        for (const Finding& finding : m_analysis->reportOf(&lens)->findings)
            m_rows.push_back(
                {&lens, finding.severity, &finding.message, finding.nodes, sourceOf(m_model->graph, finding)});
    }
    std::stable_sort(m_rows.begin(), m_rows.end(), [](const Row& a, const Row& b) { return a.severity > b.severity; });
    endResetModel();
}

std::size_t FindingsModel::count(Severity severity) const
{
    return static_cast<std::size_t>(
        std::count_if(m_rows.begin(), m_rows.end(), [&](const Row& row) { return row.severity == severity; }));
}

int FindingsModel::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(m_rows.size());
}

QVariant FindingsModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid())
        return {};
    const Row& row = rowAt(index);
    if (index.column() == NoteColumn)
        return role == Qt::DisplayRole      ? "  + Note"
               : role == Qt::ToolTipRole    ? "Pin this finding to the diagram as a note"
               : role == Qt::ForegroundRole ? QGuiApplication::palette().link()
                                            : QVariant();
    if (role == Qt::ToolTipRole)
        return plainTooltip(displayed(*row.message, 2000) +
                            (row.source ? '\n' + displayed(row.source->code) : QString()));
    if (role == Qt::DecorationRole && index.column() == LensColumn)
        return severityIcon(row.severity);
    if (role == Qt::TextAlignmentRole && index.column() == SourceColumn)
        return QVariant::fromValue(Qt::AlignRight | Qt::AlignVCenter);
    if (role != Qt::DisplayRole)
        return {};
    if (index.column() == LensColumn && row.acrossRanks)
        return "Ranks";
    if (index.column() == LensColumn)
        return row.lens ? toQt(row.lens->title) : QString(row.notice->file.empty() ? "Edits" : "File");
    return index.column() == MessageColumn ? displayed(*row.message, 800) : displayed(placeOf(row));
}

} // namespace fxlens
