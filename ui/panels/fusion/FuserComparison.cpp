#include "core/lenses/fusion/FusionLens.h"
#include "core/lenses/fusion/Switches.h"
#include "core/lenses/report/Figures.h"
#include "ui/panels/LensPanel.h"
#include "ui/panels/Parts.h"
#include "ui/panels/fusion/FuserSections.h"
#include "ui/scene/QtText.h"
#include "ui/session/Edits.h"
#include "ui/session/Job.h"
#include "ui/session/OpenDocument.h"

#include <QHeaderView>
#include <QPainter>
#include <QStyledItemDelegate>

namespace fxlens {
namespace {

constexpr int RowHeight = 30;
/// The length of a cell's bar, from 0 to 1.
constexpr int ShareRole = Qt::UserRole;

class BarDelegate : public QStyledItemDelegate
{
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        QStyledItemDelegate::paint(painter, option, index);
        if (!index.data(ShareRole).isValid())
            return;
        const Theme& theme = themeOf(*static_cast<QWidget*>(parent()));
        const double length = std::max(2.0, (option.rect.width() - 14) * index.data(ShareRole).toDouble());
        painter->fillRect(QRectF(option.rect.left() + 5, option.rect.bottom() - 9, length, 7),
                          theme.colour(index.row() == 0      ? Hue::Grey
                                       : index.column() == 1 ? Hue::Blue
                                                             : Hue::Sky));
    }

    [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        return {QStyledItemDelegate::sizeHint(option, index).width(), RowHeight};
    }
};

/// The part of the settings that the comparison depends on.
Settings partThatMatters(const Settings& settings)
{
    Settings part{.dependencies = settings.dependencies,
                  .memory = settings.memory,
                  .fusion = fusion::withPreset(settings.fusion, ""),
                  .target = settings.target};
    part.memory.measure = {};
    part.fusion.comparedPreset.clear();
    return part;
}

class FuserComparison : public LensPanel
{
public:
    FuserComparison(OpenDocument& document, Edits& edits)
        : LensPanel(document)
        , m_edits(edits)
    {
        m_toggle->setCheckable(true);
        m_table->setHeaderLabels({"Preset", "Launches", "Traffic", "Time"});
        m_table->setHeaderHidden(false);
        m_table->header()->setSectionResizeMode(QHeaderView::Stretch);
        m_table->header()->setSectionResizeMode(0, QHeaderView::ResizeToContents);
        m_table->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
        for (int column = 0; column < m_table->columnCount(); ++column)
            m_table->setItemDelegateForColumn(column, new BarDelegate(m_table));
        m_table->hide();
        m_note->hide();

        makeColumn(this, {m_toggle, m_table, m_note}, QMargins());
        connect(m_toggle, &QPushButton::toggled, this, [this](bool on) {
            m_toggle->setText(on ? "Hide the Comparison" : "Compare All Presets");
            refresh();
        });
        connect(&document, &OpenDocument::modelChanged, this, [this] {
            m_job.cancel();
            m_settings.reset();
            showRows({});
        });
        connect(&m_job, &Job::failed, m_note, &QLabel::setText);
        onRowChosen(m_table, [this](int row) {
            if (row > 0)
                choosePreset(m_edits, m_rows[static_cast<std::size_t>(row)].preset);
        });
    }

protected:
    void refresh() override
    {
        const bool asked = m_toggle->isChecked();
        m_table->setVisible(asked && !m_rows.empty());
        m_note->setVisible(asked);
        markPreset();
        const Settings settings = partThatMatters(m_edits.settings());
        if (!asked || std::exchange(m_settings, settings) == settings)
            return;
        m_note->setText("Comparing…");
        m_job.start([this, model = m_document.model(), settings](const std::stop_token& stop) {
            GraphCache cache(model->graph);
            const auto engine = compute::makeEngine(compute::EngineChoice::Cpu);
            return [this, rows = compareFusers({*model->document, model->index, settings, *engine, cache, stop})] {
                showRows(rows);
            };
        });
    }

private:
    void showRows(std::vector<FuserRow> rows)
    {
        m_rows = std::move(rows);
        fusion::Totals most{.launches = 1, .bytes = 1};
        for (const FuserRow& row : m_rows)
            most = {.launches = std::max(most.launches, row.totals.launches),
                    .bytes = std::max(most.bytes, row.totals.bytes),
                    .seconds = std::max(most.seconds, row.totals.seconds)};
        m_table->clear();
        m_table->setColumnHidden(3, most.seconds <= 0);
        for (const FuserRow& row : m_rows) {
            auto* item =
                new QTreeWidgetItem(m_table, {row.preset.empty() ? "No fusion" : toQt(row.preset),
                                              toQt(withCommas(row.totals.launches)), toQt(row.totals.trafficText())});
            item->setData(1, ShareRole, static_cast<double>(row.totals.launches) / static_cast<double>(most.launches));
            if (row.totals.bytes > 0)
                item->setData(2, ShareRole, row.totals.bytes / most.bytes);
            if (row.totals.seconds > 0) {
                item->setText(3, toQt(formatSeconds(row.totals.seconds.value_or(0))));
                item->setData(3, ShareRole, row.totals.seconds.value_or(0) / most.seconds.value_or(1));
            }
            for (const int column : {1, 2, 3})
                item->setTextAlignment(column, Qt::AlignLeft | Qt::AlignTop);
            if (!row.problem.empty()) {
                item->setText(0, item->text(0) + " *");
                item->setToolTip(0, plainTooltip(toQt(row.problem)));
            }
        }
        const bool anyIdle = std::ranges::any_of(m_rows, [](const FuserRow& row) { return !row.problem.empty(); });
        m_note->setText(
            toQt(assumptionOf(m_rows) + " All are predictions. nvFuser's is unmeasured, and optimistic.").trimmed() +
            (anyIdle ? " * It has a warning here: choose it to see why." : ""));
        m_table->setFixedHeight(m_table->header()->sizeHint().height() + RowHeight * static_cast<int>(m_rows.size()) +
                                2);
        m_table->setVisible(m_toggle->isChecked() && !m_rows.empty());
        markPreset();
    }

    void markPreset()
    {
        if (m_rows.empty())
            return;
        const auto row =
            std::ranges::find(m_rows, m_document.analysis()->result<FusionResult>().preset, &FuserRow::preset);
        m_table->setCurrentItem(m_table->topLevelItem(static_cast<int>(row - m_rows.begin())));
    }

    Edits& m_edits;
    QPushButton* m_toggle = named(new QPushButton("Compare All Presets"), "compareFusers");
    QTreeWidget* m_table = makeList("Presets", 4);
    QLabel* m_note = makeNote();
    Job m_job;
    std::vector<FuserRow> m_rows;
    /// What the rows, or the job under way, are for.
    std::optional<Settings> m_settings;
};

} // namespace

QWidget* makeFuserComparison(OpenDocument& document, Edits& edits)
{
    return new FuserComparison(document, edits);
}

} // namespace fxlens
