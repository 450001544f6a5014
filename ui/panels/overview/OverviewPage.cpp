#include "ui/panels/overview/OverviewPage.h"

#include "ui/panels/LensPanel.h"
#include "ui/panels/LensPanels.h"
#include "ui/panels/Parts.h"
#include "ui/panels/Shortening.h"
#include "ui/panels/overview/FunctionTree.h"
#include "ui/panels/overview/SourceCard.h"
#include "ui/panels/overview/Stages.h"
#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QEvent>
#include <QListWidget>
#include <QPainter>
#include <QScrollArea>
#include <QStyledItemDelegate>

namespace fxlens {
namespace {

using compiles::Cause;

/// Paints a cause's title and cost, and its detail on a second line.
class CauseDelegate : public QStyledItemDelegate
{
public:
    static constexpr int Height = 54;
    enum Role : std::uint16_t { DetailRole = Qt::UserRole, CostRole };

    using QStyledItemDelegate::QStyledItemDelegate;

    [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem&, const QModelIndex&) const override { return {0, Height}; }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        const Theme& theme = themeOf(*option.widget);
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        painter->setPen(option.state & QStyle::State_HasFocus ? QPen(theme.accent) : QPen(Qt::NoPen));
        painter->setBrush(option.state & QStyle::State_Selected ? theme.accentTint : theme.surface);
        painter->drawRoundedRect(QRectF(option.rect).adjusted(0.5, 1.5, -0.5, -1.5), 8, 8);
        const QRect upper = option.rect.adjusted(34, 8, -14, -26);
        index.data(Qt::DecorationRole).value<QIcon>().paint(painter, upper.left() - 23, upper.top() + 3, 14, 14);
        const auto write = [&](const QRect& rect, int role, const QFont& font, const QColor& colour,
                               Qt::Alignment side) {
            painter->setFont(shaped(font));
            painter->setPen(colour);
            const QString text = shortened(index, painter->fontMetrics(), rect.width(), role);
            painter->drawText(rect, static_cast<int>(side | Qt::AlignVCenter), text);
            return painter->fontMetrics().horizontalAdvance(text);
        };
        const int cost = write(upper, CostRole, sansFont(13), theme.faintText, Qt::AlignRight);
        write(upper.adjusted(0, 0, -cost - 16, 0), Qt::DisplayRole, sansFont(14, QFont::DemiBold), theme.text,
              Qt::AlignLeft);
        write(upper.translated(0, 20), DetailRole, sansFont(12), theme.faintText, Qt::AlignLeft);
        painter->restore();
    }
};

OverviewCard breaksCard(const compiles::Story& story)
{
    if (story.breakSites > 0)
        return {"Graph breaks", counted(story.breakSites, "site"), "reported " + counted(story.breakReports, "time"),
                Hue::Red};
    if (story.main->listsFrames() && story.main->reportsBreaks && !story.main->isCutOff)
        return {"Graph breaks", "None", "in any function", Hue::Green};
    return {"Graph breaks", "Not known", "the file records none"};
}

OverviewCard recompilesCard(const compiles::Story& story)
{
    const auto limited = static_cast<std::size_t>(
        std::ranges::count(story.functions, compiles::Outcome::Limit, &compiles::Function::worst));
    const auto causes =
        static_cast<std::size_t>(std::ranges::count(story.causes, Cause::Kind::Recompile, &Cause::kind));
    if (story.recompiles > 0) {
        return {"Recompiles", withCommas(story.recompiles),
                limited > 0  ? counted(limited, "function") + " at the limit"
                : causes > 0 ? "from " + counted(causes, "cause")
                             : "from what breaks hand on",
                Hue::Red};
    }
    if (story.main->listsFrames() && !story.main->isCutOff)
        return {"Recompiles", "None", "in any function", Hue::Green};
    return {"Recompiles", "Not known", "the file records none"};
}

OverviewCard timeCard(const compiles::Phases& seconds)
{
    const std::pair<double, const char*> most =
        std::max({std::pair{seconds.dynamo, "Dynamo"},
                  {seconds.backend, "the backend"},
                  {seconds.inductor, "Inductor"},
                  {seconds.backward, "the backward"}},
                 [](const auto& a, const auto& b) { return a.first < b.first; });
    return {"Compile time", compiles::durationText(seconds.total()),
            concat(compiles::durationText(most.first), " of it in ", most.second)};
}

OverviewCard cacheCard(std::map<std::string, std::size_t> cache)
{
    const std::size_t hits = cache["fxgraph_cache_hit"];
    return {"Inductor's cache", counted(hits, "hit"), "of " + counted(hits + cache["fxgraph_cache_miss"], "lookup")};
}

class OverviewPage : public LensPanel
{
public:
    OverviewPage(OpenDocument& document, View& view, const std::function<void()>& leave)
        : LensPanel(document)
        , m_view(view)
        , m_leave(leave)
        , m_source(new overview::SourceCard(document, view, leave))
        , m_tree(new overview::FunctionTree(*m_source, [this](std::size_t graph) {
            m_leave();
            showStage(m_document, m_view, graph);
        }))
    {
        setObjectName("overview");
        m_causes->setItemDelegate(new CauseDelegate(m_causes));
        m_causes->setFrameShape(QFrame::NoFrame);
        m_causes->setUniformItemSizes(true);
        m_causes->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
        m_causes->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
        m_source->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
        m_source->setMinimumHeight(280);
        auto* left = makeColumn(nullptr, {m_causesHeading, grown(m_causes, 100), grown(m_source, 100), spareRoom(1)},
                                QMargins(0, 4, 0, 0), 8);
        makeColumn(this,
                   {m_headline, m_remarks, fixedRoom(6), m_cards, fixedRoom(8),
                    grown(makeRow(nullptr, {grown(left, 6), grown(m_tree, 5)}, QMargins(), 28))},
                   QMargins(24, 14, 24, 12), 4);
        m_cards->setSpacing(14);

        connect(&document, &OpenDocument::stepChanged, this, [this] {
            if (isVisible() && isCurrent())
                showCards();
        });

        connect(m_causes, &QListWidget::itemSelectionChanged, this, [this] {
            if (m_causes->selectedItems().isEmpty())
                return;
            m_tree->clearSelection();
            m_source->showCause(
                m_program->story.causes[static_cast<std::size_t>(m_causes->row(m_causes->selectedItems()[0]))]);
        });
        connect(m_tree, &QTreeWidget::itemSelectionChanged, this, [this] {
            if (!m_tree->selectedItems().isEmpty())
                m_causes->clearSelection();
        });
    }

protected:
    void refresh() override
    {
        const GraphModel& model = *m_document.ownGraph().model;
        if (!m_program || m_program->document != model.document || m_program->runsAgo != model.graph.info.runsAgo)
            showProgram(std::make_shared<const overview::Program>(model.document, model.graph.info.runsAgo));
        showCards();
    }

    void showEvent(QShowEvent* event) override
    {
        LensPanel::showEvent(event);
        showCards();
    }

    void changeEvent(QEvent* event) override
    {
        if (event->type() == QEvent::PaletteChange && isVisible())
            QMetaObject::invokeMethod(
                this,
                [this] {
                    showProgram(m_program);
                    showCards();
                },
                Qt::QueuedConnection);
    }

private:
    void showProgram(std::shared_ptr<const overview::Program> program)
    {
        if (!program || !program->story.main)
            return;
        m_causes->clearSelection();
        m_causes->clear();
        m_tree->setProgram(program);
        m_source->setProgram(program);
        m_program = std::move(program);
        const compiles::Story& story = m_program->story;
        m_headline->setText(displayed(story.headline(), 200));
        showText(*m_remarks, displayed(story.remarks(), 600));
        for (const Cause& cause : story.causes) {
            const QString title = displayed(compiles::titleOf(cause));
            const QString detail = displayed(compiles::detailOf(cause));
            auto* item = new QListWidgetItem(severityIcon(cause.severity()), title, m_causes);
            item->setData(CauseDelegate::DetailRole, detail);
            item->setData(CauseDelegate::CostRole, toQt(compiles::costOf(cause)));
            item->setToolTip(plainTooltip(title + '\n' + detail));
        }
        m_causesHeading->setText(story.causes.empty() ? "THE FILE SHOWS NOTHING TO FIX" : "FIX THESE FIRST");
        m_causes->setVisible(!story.causes.empty());
        m_causes->setMinimumHeight(CauseDelegate::Height * std::clamp(m_causes->count(), 1, 2));
        m_causes->setMaximumHeight(CauseDelegate::Height * std::clamp(m_causes->count(), 1, 100));
        if (story.causes.empty())
            m_tree->setCurrentItem(m_tree->topLevelItem(0));
        else
            m_causes->setCurrentRow(0);
    }

    void showCards()
    {
        while (const std::unique_ptr<QLayoutItem> item{m_cards->takeAt(0)}) {
            item->widget()->hide();
            item->widget()->deleteLater();
        }
        if (!m_program)
            return;
        const std::vector<OverviewCard> cards = storyCards(m_program->story);
        addCard(cards[0], [this] { chooseFirst(Cause::Kind::Break); });
        addCard(cards[1], [this] { chooseFirst(Cause::Kind::Recompile); });
        for (const OverviewCard& card : std::span(cards).subspan(2))
            addCard(card, [this] { m_tree->setFocus(); });
        for (const LensUi& row : allLensUis()) {
            if (const std::optional<OverviewCard> card = row.card ? row.card(factsOf(m_document)) : std::nullopt) {
                addCard(*card, [this, lens = findLens(row.id)] {
                    m_view.setLens(lens);
                    m_leave();
                });
            }
        }
    }

    void addCard(const OverviewCard& card, const std::function<void()>& choose)
    {
        auto* button = withRole(named(new QPushButton, "card " + toQt(card.title),
                                      displayed(concat(card.title, ": ", card.figure, ", ", card.note))),
                                "card");
        QLabel* figure = withRole(makeLine(displayed(card.figure, 40)), "title");
        if (card.hue != Hue::Grey)
            figure->setStyleSheet("color: " + themeOf(*this).colour(card.hue).name());
        makeColumn(button, {makeHeading(toQt(card.title)), figure, makeLine(displayed(card.note, 80))},
                   QMargins(16, 10, 8, 10), 0);
        for (QLabel* label : button->findChildren<QLabel*>()) {
            label->setAttribute(Qt::WA_TransparentForMouseEvents);
            label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        }
        button->setFixedHeight(84);
        button->setToolTip(plainTooltip(displayed(card.note)));
        connect(button, &QPushButton::clicked, this, choose);
        m_cards->addWidget(button, 1);
        button->show();
    }

    void chooseFirst(Cause::Kind kind)
    {
        const std::vector<Cause>& causes = m_program->story.causes;
        if (const auto found = std::ranges::find(causes, kind, &Cause::kind); found != causes.end())
            m_causes->setCurrentRow(static_cast<int>(found - causes.begin()), QItemSelectionModel::ClearAndSelect);
    }

    View& m_view;
    std::function<void()> m_leave;
    std::shared_ptr<const overview::Program> m_program;
    QLabel* m_headline = withRole(named(makeNote(), "overviewHeadline"), "title");
    QLabel* m_remarks = withRole(named(makeNote(), "overviewRemarks"), "lead");
    QHBoxLayout* m_cards = new QHBoxLayout;
    QLabel* m_causesHeading = makeHeading({});
    QListWidget* m_causes = named(new QListWidget, "causes", "Causes");
    overview::SourceCard* m_source;
    overview::FunctionTree* m_tree;
};

} // namespace

std::vector<OverviewCard> storyCards(const compiles::Story& story)
{
    std::vector<OverviewCard> cards{breaksCard(story), recompilesCard(story)};
    if (const std::optional<compiles::Phases> seconds = story.main->seconds())
        cards.push_back(timeCard(*seconds));
    if (story.cache.contains("fxgraph_cache_hit"))
        cards.push_back(cacheCard(story.cache));
    return cards;
}

QWidget* makeOverviewPage(OpenDocument& document, View& view, const std::function<void()>& leave)
{
    auto* scroller = new QScrollArea;
    scroller->setFrameShape(QFrame::NoFrame);
    scroller->setFocusPolicy(Qt::NoFocus);
    scroller->setWidgetResizable(true);
    scroller->setWidget(new OverviewPage(document, view, leave));
    return scroller;
}

} // namespace fxlens
