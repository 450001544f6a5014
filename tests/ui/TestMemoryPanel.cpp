#include <QTest>

#include "tests/support/Support.h"
#include "tests/ui/WindowDriver.h"
#include "ui/panels/memory/CostTable.h"
#include "ui/panels/memory/MemoryTimeline.h"

#include <QComboBox>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>
#include <QSlider>
#include <QSpinBox>
#include <QTreeWidget>

using namespace fxlens;
using namespace fxlens::test;

/// The fixture holds a weight of 4 MiB, and at its peak three tensors of s0 × 4 KiB.
class TestMemoryPanel : public QObject
{
    Q_OBJECT

    static void start(WindowDriver& user, int batch)
    {
        user.open(fixturePath("graphs/batch.txt"));
        user.choose("Memory");
        user.find<QSpinBox>("s0").setValue(batch);
        user.settle();
    }

    static QString headline(const WindowDriver& user)
    {
        return user.find<QLabel>("memoryHeadline").text().section("takes ", 1);
    }

private slots:
    void sliderIsOneUndoStep()
    {
        WindowDriver user;
        start(user, 1024);
        QCOMPARE(headline(user), "16 MiB.");
        for (int doubling = 0; doubling < 2; ++doubling) {
            QTest::keyClick(&user.find<QSlider>("s0"), Qt::Key_PageUp);
            user.settle();
        }
        QCOMPARE(headline(user), "52 MiB.");
        user.choose("Undo");
        QCOMPARE(user.find<QSpinBox>("s0").value(), 1024);
        user.choose("Undo");
        QCOMPARE(headline(user), "at least 4 MiB.");
    }

    void ownGpuGivesAVerdictAndTheLargestBatch()
    {
        WindowDriver user;
        start(user, 100000);
        QCOMPARE(user.find<QComboBox>("gpu").currentText(), "None");
        QTest::keyClick(&user.find<QComboBox>("gpu"), Qt::Key_End);
        user.find<QDoubleSpinBox>("Capacity").setValue(1);
        user.settle();
        QCOMPARE(headline(user), "1.1 GiB, and does not fit in 1 GiB.");
        QTRY_COMPARE(user.find<QLabel>("largestFit").text(), "This graph alone fits up to s0 = 87,040.");
    }

    void theSweepShowsTheRangeThatMatters()
    {
        WindowDriver user;
        start(user, 1024);
        const auto range = [&] { return user.find<QWidget>("sweep").accessibleDescription(); };
        QTRY_COMPARE(range(), "Up to 64 MiB and 5,793"); // four times today's 16 MiB
        QTest::keyClick(&user.find<QComboBox>("gpu"), Qt::Key_End);
        user.find<QDoubleSpinBox>("Capacity").setValue(1);
        QTRY_COMPARE(range(), "Up to 1.5 GiB and 131,072");
        user.find<QSpinBox>("s0").setValue(1 << 20); // beyond the slider, at 12 GiB
        QTRY_COMPARE(range(), "Up to 18 GiB and 1,763,488");
    }

    void timelineAndListFollowTheSelection()
    {
        WindowDriver user;
        start(user, 2048);
        auto& alive = user.find<QTreeWidget>("alive");
        QCOMPARE(alive.topLevelItemCount(), 4);
        QCOMPARE(alive.topLevelItem(3)->text(0), "proj.weight");

        auto& timeline = static_cast<MemoryTimeline&>(user.find<QWidget>("timeline"));
        QTest::mouseClick(&timeline, Qt::LeftButton, {},
                          QPoint(int(timeline.xOf(user.entry("mm").node)), timeline.height() - 20));
        QCOMPARE(user.selected(), "mm");
        QCOMPARE(alive.topLevelItemCount(), 3);
        const QImage marked = timeline.grab().toImage();
        user.click("sum_1");
        QVERIFY(timeline.grab().toImage() != marked);
        user.clickRow("alive", 0);
        QCOMPARE(user.selected(), "x");
    }

    void costTableSortsAndExports()
    {
        WindowDriver user;
        start(user, 2048);
        QTest::mouseClick(&user.find<QPushButton>("showCosts"), Qt::LeftButton);
        auto& costs = static_cast<CostTable&>(user.find<QWidget>("costTable"));
        QTest::keyClick(costs.findChild<QComboBox*>(), Qt::Key_Down);
        auto& table = user.find<QTreeWidget>("costs");
        table.header()->setSortIndicator(4, Qt::DescendingOrder);
        QCOMPARE(table.topLevelItem(0)->text(0), "mm");
        costs.exportCsv(user.folder.filePath("costs.csv"));
        const QByteArray firstRow = contentsOf(user.folder.filePath("costs.csv")).split('\n').value(1);
        QVERIFY2(firstRow.startsWith("mm,") && firstRow.contains("4294967296"), firstRow);
    }
};

QTEST_MAIN(TestMemoryPanel)
#include "TestMemoryPanel.moc"
