#include <QTest>

#include "tests/core/lenses/ranks/Jobs.h"
#include "tests/support/Support.h"
#include "tests/ui/WindowDriver.h"
#include "ui/panels/cycles/ranks/LanesView.h"

#include <QComboBox>
#include <QInputDialog>
#include <QLabel>
#include <QTreeView>

using namespace fxlens;
using namespace fxlens::test;

namespace {

LanesView& lanesOf(const WindowDriver& user)
{
    return dynamic_cast<LanesView&>(user.find<QWidget>("lanes"));
}

/// `RANK NODE`
QString shown(const WindowDriver& user)
{
    return QString::number(user.document.model()->graph.info.rank.value_or(-1)) + ' ' + user.selected();
}

/// The last rank takes its groups in the other order.
void openJob(WindowDriver& user, int count)
{
    for (int rank = 0; rank < count; ++rank) {
        const std::string own = "all_reduce@" + std::to_string(1 + rank / 2);
        const std::string words = rank + 1 < count ? own + " all_reduce@0" : "relu all_reduce@0 " + own;
        user.write(QString::number(rank) + ".log", record(rank, words).c_str());
    }
    user.open(user.folder.path());
}

} // namespace

class TestLanes : public QObject
{
    Q_OBJECT

private slots:
    void drawsTheCycleAndGoesToItsNodes()
    {
        WindowDriver user;
        openJob(user, 4);
        LanesView& view = lanesOf(user);
        QVERIFY(view.isVisible());
        QCOMPARE(user.find<QLabel>("rankSummary").text(), "ranks 0–2 agree; rank 3 differs at relu_1 (model.py:1)");
        QCOMPARE(view.lanes().lanes.size(), 2U);
        QString arrows;
        for (const auto& [from, to] : view.lanes().arrows)
            arrows += QString("%1.%2>%3.%4 ").arg(from.lane).arg(from.column).arg(to.lane).arg(to.column);
        QCOMPARE(arrows, "0.0>1.1 1.1>1.0 1.0>0.1 0.1>0.0 ");

        QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, view.rectOf({1, 1}).center().toPoint());
        user.settle();
        QCOMPARE(shown(user), "3 c1");
        for (const Qt::Key key : {Qt::Key_Up, Qt::Key_Left, Qt::Key_Return})
            QTest::keyClick(&view, key);
        user.settle();
        QCOMPARE(shown(user), "2 c0");

        user.view.setLens(findLens("memory"));
        QVERIFY(!view.isVisible());
        user.view.setLens(nullptr);
        user.open(sourcePath("resources/samples/cycle.txt"));
        QVERIFY(!view.isVisible());
    }

    void theFindingStepsThroughTheRanks()
    {
        WindowDriver user;
        openJob(user, 4);
        QCOMPARE(user.find<QTreeView>("findings").model()->index(0, 0).data().toString(), "Ranks");
        user.clickRow("findings", 0);
        QCOMPARE(shown(user), "2 c0");
        user.clickRow("findings", 0);
        QCOMPARE(shown(user), "3 c0");
    }

    void thePickerLeadsToAnEarlierRun()
    {
        WindowDriver user;
        for (const int rank : {0, 1}) {
            const auto trace = [&](const char* words) {
                return QByteArray(record(rank, words, "dynamo_output_graph").c_str());
            };
            user.write(QString("a%1.log").arg(rank), trace("all_reduce@0").replace("V0102", "V0103"));
            user.write(QString("b%1.log").arg(rank), trace(rank == 0 ? "all_reduce@0" : "relu all_gather@0"));
        }
        user.open(user.folder.path());
        QVERIFY(user.document.ranks()->findings.empty());
        auto& picker = user.find<QComboBox>("graphPicker");
        QCOMPARE(picker.itemText(0), "Latest run");
        QCOMPARE(picker.itemText(picker.count() - 1), "1 run ago");
        picker.setCurrentIndex(picker.count() - 1);
        emit picker.activated(picker.currentIndex());
        user.settle();
        QCOMPARE(user.document.model()->graph.info.runsAgo, 1U);
        QCOMPARE(user.document.ranks()->findings.size(), 1U);
    }

    void thePickerListsClasses()
    {
        WindowDriver user;
        openJob(user, 40);
        auto& picker = user.find<QComboBox>("graphPicker");
        QCOMPARE(picker.count(), 7); // a rank, a compile id and a graph for each class
        QCOMPARE(picker.itemText(0), "Rank 0, for ranks 0–38");
        picker.setCurrentIndex(6);
        emit picker.activated(6);
        auto& dialog = user.find<QInputDialog>("rankDialog");
        dialog.setIntValue(17);
        dialog.accept();
        user.settle();
        QCOMPARE(user.document.model()->graph.info.rank, 17);
        QCOMPARE(picker.itemText(0), "Rank 17, for ranks 0–38");
    }
};

QTEST_MAIN(TestLanes)
#include "TestLanes.moc"
