#include "core/lenses/LensRow.h"
#include "core/lenses/search/PlanText.h"
#include "core/lenses/step/StepHeadline.h"
#include "core/settings/Gpus.h"
#include "ui/panels/Parts.h"
#include "ui/panels/ScriptPreview.h"
#include "ui/panels/step/PlanScatter.h"
#include "ui/panels/step/StepPanels.h"
#include "ui/scene/QtText.h"
#include "ui/session/Edits.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QCheckBox>
#include <QShortcut>
#include <QSpinBox>
#include <QTimer>
#include <algorithm>
#include <mutex>
#include <utility>

namespace fxlens {
namespace {

/// A part of the settings that the search chooses, unless the user has set it and keeps it.
struct ChosenPart {
    const char* name;
    void (*copy)(const Settings& from, Settings& to);

    [[nodiscard]] bool differs(const Settings& a, const Settings& b) const
    {
        Settings fromA;
        Settings fromB;
        copy(a, fromA);
        copy(b, fromB);
        return fromA != fromB;
    }
};

constexpr std::array<ChosenPart, 4> ChosenParts{{
    {"mesh",
     [](const Settings& from, Settings& to) {
         to.sharding.plan.mesh = from.sharding.plan.mesh;
         to.sharding.plan.placements = from.sharding.plan.placements;
     }},
    {"batch",
     [](const Settings& from, Settings& to) {
         to.training.batch = from.training.batch;
         to.training.passes = from.training.passes;
     }},
    {"checkpoints",
     [](const Settings& from, Settings& to) {
         to.training.checkpointed = from.training.checkpointed;
         to.training.selective = from.training.selective;
     }},
    {"gathered", [](const Settings& from, Settings& to) { to.training.keptGathered = from.training.keptGathered; }},
}};

/// Where the search leaves its best so far.
struct SearchProgress {
    std::mutex mutex;
    std::shared_ptr<const search::Result> latest;
};

class PlansPane : public QWidget
{
public:
    PlansPane(OpenDocument& document, Edits& edits, View& view, std::function<void()> onToggled)
        : m_document(document)
        , m_edits(edits)
        , m_view(view)
        , m_onToggled(std::move(onToggled))
    {
        named(this, "plansPane", "The plans that fit")->hide();
        layOut();
        connect(m_stop, &QPushButton::clicked, this, [this] { m_job.isRunning() ? stop() : start(); });
        connect(m_gpus, &QSpinBox::valueChanged, this, &PlansPane::start);
        connect(m_globalBatch, &QSpinBox::valueChanged, this, &PlansPane::start);
        onRowChosen(m_table, [this](int row) { apply(m_rows[static_cast<std::size_t>(row)]); });
        connect(&m_poll, &QTimer::timeout, this, &PlansPane::showProgress);
        connect(&m_job, &Job::runningChanged, this, [this] {
            m_stop->setText(m_job.isRunning() ? "Stop" : "Search");
            m_job.isRunning() ? m_poll.start(100) : m_poll.stop();
        });
        connect(&m_job, &Job::failed, this, [this](const QString& why) { showResult(nullptr, "No plans: " + why); });
        connect(&edits, &Edits::changed, this, &PlansPane::followEdit);
        connect(&document, &OpenDocument::stepChanged, this, &PlansPane::refresh);
        connect(&document, &OpenDocument::modelChanged, this, &PlansPane::refresh);
        connect(&view, &View::lensChanged, this, &PlansPane::refresh);
    }

    void open()
    {
        if (!m_model) {
            const std::int64_t ranks = sharding::degreesOf(m_edits.ownSettings().sharding.plan).ranks();
            const QSignalBlocker quiet(m_gpus);
            m_gpus->setValue(static_cast<int>(std::min(ranks > 1 ? ranks : 8, search::MostGpus)));
            for (QCheckBox* box : m_keeps)
                box->setChecked(true);
        }
        start();
        refresh();
        m_gpus->setFocus();
    }

protected:
    void resizeEvent(QResizeEvent*) override { m_scatter->setVisible(width() > TableWidth + 260); }

private:
    static constexpr int TableWidth = 560;

    void layOut()
    {
        m_gpus->setRange(1, search::MostGpus);
        m_gpus->setSuffix(" GPUs");
        m_globalBatch->setRange(0, search::MostInGlobalBatch);
        m_globalBatch->setPrefix("Global batch ");
        m_globalBatch->setSpecialValueText("Any global batch");
        for (QSpinBox* box : {m_gpus, m_globalBatch})
            box->setKeyboardTracking(false);
        m_globalBatch->setFixedWidth(160);
        QLabel* label = makeNote("Keep as set");
        label->setWordWrap(false);
        QBoxLayout* keeps = makeRow(nullptr, {label});
        for (const ChosenPart& part : ChosenParts) {
            const QString name = part.name;
            keeps->addWidget(m_keeps.emplace_back(named(new QCheckBox(name), "plansKeep:" + name, "Keep the " + name)));
            connect(m_keeps.back(), &QCheckBox::clicked, this, &PlansPane::start);
        }
        keeps->addStretch();
        keeps->addWidget(named(makeScriptLink(m_document), "plansScript"));
        auto* close = withRole(named(new QPushButton("Close"), "plansClose"), "link");
        connect(close, &QPushButton::clicked, this, &PlansPane::forget);
        new QShortcut(Qt::Key_Escape, this, this, &PlansPane::forget, Qt::WidgetWithChildrenShortcut);

        m_table->setColumnCount(std::tuple_size_v<search::Cells>);
        setUpList(*m_table, "Plans", 0);
        m_table->setHeaderHidden(false);
        m_table->setMinimumWidth(TableWidth);
        setMinimumWidth(TableWidth + 28); // without the scatter plot
        m_table->setMaximumWidth(TableWidth * 3 / 2);
        makeColumn(
            this,
            {makeRow(nullptr, {makeHeading("Plans"), fixedRoom(4), m_gpus, m_globalBatch, spareRoom(1), m_stop, close}),
             keeps, grown(makeRow(nullptr, {grown(m_scatter, 2), grown(m_table, 3)})), m_status},
            QMargins(14, 6, 14, 6), 4);
    }

    /// The user's settings, less the parts that the search is to choose.
    [[nodiscard]] Settings given() const
    {
        Settings settings = m_edits.ownSettings();
        for (std::size_t part = 0; part < ChosenParts.size(); ++part) {
            if (!m_keeps[part]->isChecked())
                ChosenParts[part].copy({}, settings);
        }
        return settings;
    }

    void start()
    {
        m_model = m_document.ownGraph().model;
        m_given = given();
        m_progress = std::make_shared<SearchProgress>();
        if (!chosenGpu(m_given.memory)) {
            m_job.cancel();
            return showResult(nullptr, "Choose a GPU under Hardware, and the search will start.");
        }
        showResult(nullptr, "Searching…");
        const auto samples = m_globalBatch->value() > 0 ? std::optional(m_globalBatch->value()) : std::nullopt;
        m_job.start([this, model = m_model, settings = m_given, gpus = m_gpus->value(), samples, progress = m_progress,
                     engine = m_document.computeEngine()](const std::stop_token& stop) {
            const auto report = [&](const search::Result& soFar) {
                const std::scoped_lock lock(progress->mutex);
                progress->latest = std::make_shared<const search::Result>(soFar);
            };
            const auto result = std::make_shared<const search::Result>(
                search::findPlans({*model->document, model->index, settings, gpus, samples, engine, stop, report}));
            return [this, result] { finish(result); };
        });
    }

    void finish(const std::shared_ptr<const search::Result>& result)
    {
        const bool fits = !result->plans.empty() && result->missing.empty();
        Lines lines{fits ? "Click a plan to apply it." : search::headline(*result, m_given)};
        std::ranges::move(search::remarks(*result), std::back_inserter(lines));
        lines.push_back(search::effortText(*result));
        showResult(result, displayed(join(lines, " "), 700));
    }

    void showProgress()
    {
        std::shared_ptr<const search::Result> latest;
        {
            const std::scoped_lock lock(m_progress->mutex);
            latest = std::move(m_progress->latest);
        }
        if (latest)
            showResult(latest, displayed("Searching: " + search::progressText(*latest)));
    }

    void stop()
    {
        m_job.cancel();
        showProgress();
        m_status->setText(m_result ? displayed("Stopped at " + search::progressText(*m_result)) : "Stopped.");
    }

    void forget()
    {
        m_job.cancel();
        m_model.reset();
        m_applied.clear();
        showResult(nullptr, {});
    }

    void showResult(std::shared_ptr<const search::Result> result, const QString& status)
    {
        constexpr std::size_t Rows = 10;
        m_result = std::move(result);
        m_rows = m_result ? search::shortlist(*m_result, Rows) : std::vector<search::Plan>();
        m_status->setText(status);
        m_table->clear();
        const auto fill = [](QTreeWidgetItem* item, const search::Cells& cells) {
            for (int column = 0; column < std::ssize(cells); ++column) {
                const bool isFigure = std::cmp_greater_equal(column, search::FirstFigure);
                item->setText(column, displayed(cells[static_cast<std::size_t>(column)]));
                item->setTextAlignment(column, (isFigure ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter);
            }
        };
        fill(m_table->headerItem(), m_result ? search::columnTitles(*m_result) : search::Cells());
        for (const search::Plan& plan : m_rows)
            fill(new QTreeWidgetItem(m_table), search::cellsOf(plan, *m_result));
        refresh();
    }

    void refresh()
    {
        if (m_model && m_model != m_document.ownGraph().model)
            return forget();
        if (const bool isShown = m_model && showsStepPanels(m_document, m_view); isShown == isHidden()) {
            const bool hadFocus = isAncestorOf(window()->focusWidget());
            if (hadFocus) // it moves on once the canvas is back
                window()->focusWidget()->clearFocus();
            setVisible(isShown);
            m_onToggled();
            if (hadFocus)
                focusNextChild();
        }
        if (!m_model)
            return;
        for (std::size_t part = 0; part < ChosenParts.size(); ++part) {
            const bool isSet = ChosenParts[part].differs(m_edits.ownSettings(), {});
            m_keeps[part]->setEnabled(isSet);
            m_keeps[part]->setChecked(isSet && m_keeps[part]->isChecked());
        }
        const auto& step = m_document.step().result;
        const compute::StepCost current = step ? step->outcome.cost : compute::StepCost();
        m_scatter->showPlans(m_result, current);
        for (std::size_t row = 0; row < m_rows.size(); ++row)
            m_table->topLevelItem(static_cast<int>(row))->setSelected(m_rows[row].cost == current);
    }

    void apply(const search::Plan& plan)
    {
        m_applied.push_back(plan.appliedTo(given()));
        m_given.memory.symbols = m_applied.back().memory.symbols;
        m_edits.edit("Apply Plan", m_applied.back());
    }

    /// What the user sets by hand is kept, and the search follows.
    void followEdit(const Settings& before)
    {
        if (!m_model)
            return;
        const Settings& now = m_edits.ownSettings();
        for (std::size_t part = 0; part < ChosenParts.size(); ++part) {
            if (ChosenParts[part].differs(before, now) && std::ranges::count(m_applied, now) == 0)
                m_keeps[part]->setChecked(true);
        }
        if (!sameIn<&Settings::training, &Settings::memory, &Settings::sharding>(given(), m_given))
            isVisible() ? start() : forget();
        refresh();
    }

    OpenDocument& m_document;
    Edits& m_edits;
    View& m_view;
    std::function<void()> m_onToggled;
    std::shared_ptr<const GraphModel> m_model; ///< Null while the pane is closed.
    Settings m_given;
    std::vector<Settings> m_applied; ///< An undo to one of these is no edit by hand.
    std::shared_ptr<SearchProgress> m_progress;
    std::shared_ptr<const search::Result> m_result;
    std::vector<search::Plan> m_rows;
    QSpinBox* m_gpus = named(new QSpinBox, "plansGpus", "GPUs");
    QSpinBox* m_globalBatch = named(new QSpinBox, "plansGlobalBatch", "Global batch");
    std::vector<QCheckBox*> m_keeps; ///< Goes with `ChosenParts`.
    QPushButton* m_stop = withRole(named(new QPushButton("Search"), "plansStop"), "compact");
    PlanScatter* m_scatter = new PlanScatter([this](const search::Plan& plan) { apply(plan); });
    QTreeWidget* m_table = withRole(new QTreeWidget, "table");
    QLabel* m_status = named(makeNote(), "plansStatus");
    QTimer m_poll;
    Job m_job;
};

} // namespace

QWidget* makePlansPane(OpenDocument& document, Edits& edits, View& view, std::function<void()> onToggled)
{
    return new PlansPane(document, edits, view, std::move(onToggled));
}

void findPlans(const QWidget& widget)
{
    if (auto* pane = dynamic_cast<PlansPane*>(widget.window()->findChild<QWidget*>("plansPane")))
        pane->open();
}

} // namespace fxlens
