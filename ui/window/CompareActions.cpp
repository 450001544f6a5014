#include "core/comparison/Counterpart.h"
#include "core/graph/Naming.h"
#include "ui/panels/diff/ComparisonPanel.h"
#include "ui/scene/QtText.h"
#include "ui/session/Comparison.h"
#include "ui/session/MenuText.h"
#include "ui/session/OpenDocument.h"
#include "ui/window/Menus.h"

#include <QFileDialog>
#include <QInputDialog>
#include <QMenu>
#include <algorithm>

namespace fxlens {
namespace {

void chooseFile(OpenDocument& document, QWidget* window)
{
    const QString folder = document.paths().empty() ? QString() : QFileInfo(toQt(document.paths().front())).path();
    if (const QString path = QFileDialog::getOpenFileName(window, "Compare with", folder); !path.isEmpty())
        document.compare({{path.toStdString()}});
}

/// The position of the chosen item, or -1.
qsizetype chooseItem(QWidget* window, const QString& prompt, const QStringList& items, int first = 0)
{
    bool chosen = false;
    const QString item = QInputDialog::getItem(window, "Compare", prompt, items, first, false, &chosen);
    return chosen ? items.indexOf(item) : -1;
}

void chooseGraph(OpenDocument& document, QWidget* window)
{
    const std::shared_ptr<const GraphModel> own = document.ownGraph().model;
    QStringList items;
    std::vector<std::size_t> indices;
    int sameStage = -1; // the nearest such graph before the open one, or else after it
    for (std::size_t index = 0; index < own->document->graphs.size(); ++index) {
        if (index == own->index)
            continue;
        const Graph& graph = own->document->graphs[index];
        if (graph.info.stage == own->graph.info.stage && (index < own->index || sameStage < 0))
            sameStage = static_cast<int>(items.size());
        items << displayed(concat("[", std::to_string(index), "] ", elided(graphLabel(graph.info), 80), " · ",
                                  counted(graph.nodeCount(), "node")));
        indices.push_back(index);
    }
    if (const qsizetype item =
            chooseItem(window, "Compare the open graph with this one:", items, std::max(sameStage, 0));
        item >= 0)
        document.compare({.graph = indices[static_cast<std::size_t>(item)]});
}

std::set<std::int64_t> otherRanks(const GraphModel& own)
{
    std::set<std::int64_t> ranks;
    for (const Graph& graph : own.document->graphs) {
        if (graph.info.rank && graph.info.rank != own.graph.info.rank)
            ranks.insert(*graph.info.rank);
    }
    return ranks;
}

void chooseRank(OpenDocument& document, QWidget* window)
{
    const std::shared_ptr<const GraphModel> own = document.ownGraph().model;
    const std::set<std::int64_t> ranks = otherRanks(*own);
    QStringList items;
    for (const std::int64_t rank : ranks)
        items << QString::number(rank);
    if (const qsizetype item = chooseItem(window, "Compare the open graph with that of this rank:", items); item >= 0)
        document.compare(
            {.graph = counterpartOf(*own->document, own->index, *own->document, *std::next(ranks.begin(), item))});
}

} // namespace

void addCompareActions(QMenu& menu, OpenDocument& document, View& view)
{
    QWidget* window = menu.parentWidget()->window();
    const auto add = [&](QMenu& to, const QString& text, const QKeySequence& keys, auto applies, auto act) {
        QAction* action = to.addAction(text, keys, &to, act);
        action->setObjectName(objectNameFor(text));
        action->setEnabled(false);
        QObject::connect(&document, &OpenDocument::modelChanged, action,
                         [action, applies, &document] { action->setEnabled(applies(*document.ownGraph().model)); });
    };
    const auto always = [](const GraphModel&) { return true; };
    const auto hasGraphs = [](const GraphModel& own) { return own.document->graphs.size() > 1; };
    const auto hasRanks = [](const GraphModel& own) { return !otherRanks(own).empty(); };
    const auto comparing = [&](const GraphModel&) { return document.comparison() != nullptr; };
    add(menu, "&Compare with…", Qt::CTRL | Qt::Key_D, always, [&, window] { chooseFile(document, window); });
    QMenu& more = *menu.addMenu("Co&mparison");
    add(more, "Compare with Another &Graph…", {}, hasGraphs, [&, window] { chooseGraph(document, window); });
    add(more, "Compare with Another &Rank…", {}, hasRanks, [&, window] { chooseRank(document, window); });
    more.addSeparator();
    add(more, "&Next Difference", Qt::Key_F7, comparing, [&] { goToDifference(document, view, true); });
    add(more, "&Previous Difference", Qt::SHIFT | Qt::Key_F7, comparing,
        [&] { goToDifference(document, view, false); });
    add(more, "&Leave Comparison", Qt::CTRL | Qt::SHIFT | Qt::Key_D, comparing, [&] { document.leaveComparison(); });
}

} // namespace fxlens
