#include "ui/panels/diff/ComparisonPanel.h"

#include "core/graph/Naming.h"
#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"
#include "ui/session/Comparison.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QAbstractTableModel>
#include <QHeaderView>

namespace fxlens {
namespace {

/// The first step at or after a node.
std::size_t stepFrom(const std::vector<Step>& steps, NodeId node)
{
    return static_cast<std::size_t>(std::ranges::lower_bound(steps, node, {}, &Step::node) - steps.begin());
}

/// A node's name, and what happened to it.
class StepsModel : public QAbstractTableModel
{
public:
    using QAbstractTableModel::QAbstractTableModel;

    void setComparison(std::shared_ptr<const Comparison> comparison)
    {
        beginResetModel();
        m_comparison = std::move(comparison);
        endResetModel();
    }

    [[nodiscard]] int rowCount(const QModelIndex& parent) const override
    {
        return parent.isValid() || !m_comparison ? 0 : static_cast<int>(m_comparison->merged.steps.size());
    }

    [[nodiscard]] int columnCount(const QModelIndex& parent) const override { return parent.isValid() ? 0 : 2; }

    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override
    {
        if (!index.isValid())
            return {};
        const Step& step = m_comparison->merged.steps[static_cast<std::size_t>(index.row())];
        if (role == Qt::ToolTipRole && !step.text.empty())
            return plainTooltip(displayed(step.text, 1000));
        if (role == Qt::DecorationRole && index.column() == 0)
            return swatchIcon(themeOf(*static_cast<QWidget*>(QObject::parent())).colour(stepHue(step.kind)));
        if (role == Qt::TextAlignmentRole && index.column() == 1)
            return QVariant::fromValue(Qt::AlignRight | Qt::AlignVCenter);
        if (role != Qt::DisplayRole)
            return {};
        if (index.column() == 0)
            return displayed(nodeLabel(m_comparison->merged.model->graph, step.node));
        return displayed(step.aspects.empty() ? stepName(step.kind) : step.aspects);
    }

private:
    std::shared_ptr<const Comparison> m_comparison;
};

class ComparisonPanel : public QWidget
{
public:
    ComparisonPanel(OpenDocument& document, View& view)
        : m_document(document)
        , m_view(view)
    {
        for (QLabel* label : {m_names, m_summary, m_detail}) // a long name must not widen the panel
            label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        m_totals->setHorizontalSpacing(12);
        setUpSteps();

        auto* title = makeRow(nullptr, {grown(makeHeading("Comparison"))});
        addButton(*title, "Swap", "Swap A and B", [&document] {
            ComparisonRequest request = document.comparison()->request;
            request.swapped = !request.swapped;
            document.compare(request);
        });
        addButton(*title, "Leave", "Leave the comparison", [&document] { document.leaveComparison(); });
        auto* stepping = makeRow(nullptr, {grown(makeHeading("Differences"))});
        m_steppers = {addButton(*stepping, "Previous", "Previous difference (Shift+F7)",
                                [&document, &view] { goToDifference(document, view, false); }),
                      addButton(*stepping, "Next", "Next difference (F7)",
                                [&document, &view] { goToDifference(document, view, true); })};

        makeColumn(this, {title, m_summary, m_names, m_totals, fixedRoom(6), stepping, m_detail, grown(m_list)});
        connect(&document, &OpenDocument::comparisonChanged, this, &ComparisonPanel::refresh);
        connect(&view, &View::selectionChanged, this, &ComparisonPanel::followSelection);
    }

private:
    QPushButton* addButton(QBoxLayout& layout, const QString& text, const QString& purpose,
                           const std::function<void()>& act)
    {
        auto* button = withRole(named(new QPushButton(text), text.toLower() + "Button", purpose), "compact");
        button->setToolTip(purpose);
        connect(button, &QPushButton::clicked, this, act);
        layout.addWidget(button);
        return button;
    }

    void setUpSteps()
    {
        m_list->setModel(m_steps);
        setUpList(*m_list, "Differences", 0);
        m_list->setFont(shaped(m_list->font()));
        m_list->header()->setResizeContentsPrecision(100);
        m_list->setItemDelegateForColumn(1, makeFaintDelegate(this));
        onRowChosen(m_list, [this](int row) {
            const Step& step = m_document.comparison()->merged.steps[static_cast<std::size_t>(row)];
            m_view.reveal(step.node);
        });
    }

    void refresh()
    {
        const std::shared_ptr<const Comparison>& comparison = m_document.comparison();
        m_steps->setComparison(comparison);
        if (!comparison)
            return;
        m_names->setText("A   " + displayed(comparison->names[0], 200) + "\nB   " +
                         displayed(comparison->names[1], 200));
        m_summary->setText(comparison->merged.steps.empty() ? "The graphs agree in all that both files say."
                                                            : toQt(comparison->merged.report->summary));
        for (QPushButton* button : m_steppers)
            button->setEnabled(!comparison->merged.steps.empty());
        setTotalsRow(0, "totalsHeading", {"", "A", "B", "B − A"});
        int row = 0;
        for (const TotalRow& total : comparison->totals) {
            setTotalsRow(++row, toQt(total.key),
                         {toQt(total.label), toQt(total.text(total.a)), toQt(total.text(total.b)),
                          toQt(total.differenceText())});
        }
        while (m_totals->count() > (row + 1) * m_totals->columnCount()) // those of an earlier comparison of steps
            delete m_totals->itemAt(m_totals->count() - 1)->widget();
        followSelection();
    }

    /// The last cell, which holds the difference, gets the name and the stronger colour.
    /// The first says "FLOPs" for the others, which have no room for it.
    void setTotalsRow(int row, const QString& name, const QStringList& cells)
    {
        for (int column = 0; column < cells.size(); ++column) {
            if (!m_totals->itemAtPosition(row, column)) {
                QLabel* label = makeNote();
                label->setWordWrap(false);
                m_totals->addWidget(label, row, column, column == 0 ? Qt::AlignLeft : Qt::AlignRight);
                if (column + 1 == cells.size() && row > 0) {
                    label->setObjectName(name);
                    label->setProperty("role", "figure");
                }
            }
            static_cast<QLabel*>(m_totals->itemAtPosition(row, column)->widget())
                ->setText(column == 0 ? cells[column] : QString(cells[column]).remove("FLOPs").trimmed());
        }
    }

    void followSelection()
    {
        if (!m_document.comparison())
            return;
        const std::vector<Step>& steps = m_document.comparison()->merged.steps;
        const std::size_t at = stepFrom(steps, m_view.selection().node);
        const bool isStep = at < steps.size() && steps[at].node == m_view.selection().node;
        m_list->setCurrentIndex(isStep ? m_steps->index(static_cast<int>(at), 0) : QModelIndex());
        if (!isStep)
            return m_detail->setText(steps.empty() ? "" : "Choose one to see what changed.");
        const std::string_view where = steps[at].kind == Step::Kind::Added ? "only in B" : "only in A";
        m_detail->setText(displayed(concat(withCommas(at + 1), " of ", withCommas(steps.size()), ": ",
                                           steps[at].text.empty() ? where : steps[at].text),
                                    600));
    }

    OpenDocument& m_document;
    View& m_view;
    QLabel* m_names = named(makeNote(), "comparedGraphs");
    QGridLayout* m_totals = new QGridLayout;
    QLabel* m_summary = withRole(named(makeNote(), "differenceSummary"), "headline");
    QTreeView* m_list = new QTreeView;
    StepsModel* m_steps = new StepsModel(this);
    QLabel* m_detail = named(makeNote(), "differenceDetail");
    std::array<QPushButton*, 2> m_steppers{};
};

} // namespace

QWidget* makeComparisonPanel(OpenDocument& document, View& view)
{
    return new ComparisonPanel(document, view);
}

void goToDifference(OpenDocument& document, View& view, bool forward)
{
    if (!document.comparison() || document.comparison()->merged.steps.empty())
        return;
    const std::vector<Step>& steps = document.comparison()->merged.steps;
    const NodeId selected = view.selection().node;
    const std::size_t at = forward ? stepFrom(steps, NodeId(selected.valid() ? selected.index + 1 : 0))
                                   : stepFrom(steps, selected) + steps.size() - 1;
    view.reveal(steps[at % steps.size()].node);
}

} // namespace fxlens
