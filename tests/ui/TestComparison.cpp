#include <QTest>

#include "tests/app/RunProgram.h"
#include "tests/support/Models.h"
#include "tests/support/Support.h"
#include "tests/ui/WindowDriver.h"
#include "ui/panels/cycles/CyclesEdits.h"
#include "ui/session/Comparison.h"
#include "ui/window/PictureActions.h"
#include "ui/window/WorkspaceActions.h"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QFileDialog>
#include <QInputDialog>
#include <QJsonArray>
#include <QLabel>
#include <QPushButton>
#include <QTabBar>
#include <QTreeView>

using namespace fxlens;
using namespace fxlens::test;

namespace {

QByteArray oldModel()
{
    return QByteArray::fromStdString(layeredModel(12));
}

/// Layer 3 has another activation, and layer 8 has lost one and gained a collective elsewhere.
QByteArray newModel()
{
    QByteArrayList lines = oldModel().split('\n');
    const auto lineOf = [&](const QByteArray& name) {
        return std::find_if(lines.begin(), lines.end(),
                            [&](const QByteArray& line) { return line.contains("\"name\": \"" + name + '"'); });
    };
    lineOf("l3_mlp_act")->replace("relu", "gelu");
    const QByteArray collective = QByteArray(*lineOf("l8_mlp_act"))
                                      .replace("aten.relu", "_c10d_functional.all_reduce")
                                      .replace("l8_mlp_act", "sum")
                                      .replace("l8_mlp_mm", "l8_attn_mm")
                                      .replace("8.mlp", "8.attn");
    lineOf("l8_attn_act")->replace("l8_attn_mm", "sum");
    lines.insert(lineOf("l8_attn_act"), collective);
    lines.erase(lineOf("l8_mlp_act"));
    lineOf("l8_mlp_add")->replace("l8_mlp_act", "l8_mlp_mm");
    return lines.join('\n');
}

/// One file with the old model on ranks 0 and 1, and the new one on rank 2.
QByteArray threeRanks()
{
    QByteArrayList graphs;
    for (const int rank : {0, 1, 2}) {
        const QByteArray file = rank == 2 ? newModel() : oldModel();
        const qsizetype start = file.indexOf("\"name\": \"forward\"");
        graphs << "{\"rank\": " + QByteArray::number(rank) + ", " + file.mid(start, file.lastIndexOf(']') - start);
    }
    return "{\"format\": \"fxlens-graph\", \"version\": 1, \"graphs\": [" + graphs.join(", ") + "]}";
}

/// Triggers a menu entry, and fills in the dialog that it opens.
template <typename Dialog>
void chooseAndAnswer(WindowDriver& user, const char* action, const std::function<void(Dialog&)>& answer)
{
    QTimer timer;
    QObject::connect(&timer, &QTimer::timeout, &timer, [&] {
        if (auto* dialog = qobject_cast<Dialog*>(QApplication::activeModalWidget())) {
            answer(*dialog);
            static_cast<QDialog*>(dialog)->accept();
        }
    });
    timer.start(0);
    user.choose(action);
    user.window.activateWindow();
    QVERIFY(QTest::qWaitForWindowActive(&user.window));
}

void compareWithOldModel(WindowDriver& user)
{
    const QString path = user.write("old.json", oldModel());
    chooseAndAnswer<QFileDialog>(user, "Compare with", [&](QFileDialog& dialog) { dialog.selectFile(path); });
}

QString summaryIn(const WindowDriver& user)
{
    const auto& label = user.find<QLabel>("differenceSummary");
    return label.isVisible() ? label.text() : "hidden";
}

void pressButton(WindowDriver& user, const char* name)
{
    QTest::mouseClick(&user.find<QPushButton>(name), Qt::LeftButton);
    user.settle();
}

} // namespace

/// Comparing two graphs, in the window and on the command line.
class TestComparison : public QObject
{
    Q_OBJECT

    const QString m_summary = "1 added · 1 removed · 1 changed";

private slots:
    void stepsThroughTheDifferences()
    {
        WindowDriver user;
        const QAbstractItemModelTester tester(user.find<QTreeView>("differences").model());
        user.open(user.write("new.json", newModel()));
        compareWithOldModel(user);
        QCOMPARE(summaryIn(user), m_summary);
        QCOMPARE(user.find<QLabel>("collectives").text(), "+1");
        QVERIFY(!user.find<QTreeView>("findings").isVisible());
        QVERIFY(!user.find<QTabBar>("lenses").isEnabled());
        const FoldedView& view = user.view.scene()->layout().view;
        QCOMPARE(user.document.model()->nameOf(view.boxes[view.boxOf(user.entry("layers.5"))].entry), "layers.4–7");
        QCOMPARE(user.view.scene()->categoryOf(view.boxOf(user.entry("sum")))->label, "Added");

        QCOMPARE(user.selected(), "l3_mlp_act");
        QVERIFY(user.find<QLabel>("differenceDetail").text().contains("relu.default → torch.ops.aten.gelu"));
        pressButton(user, "nextButton");
        QCOMPARE(user.selected(), "sum");
        user.clickRow("differences", 0);
        user.press(Qt::Key_F7, Qt::ShiftModifier);
        QCOMPARE(user.selected(), "l8_mlp_act");
        QVERIFY(user.canvas.rect().contains(user.pointOn("l8_mlp_act")));

        const QString picture = user.folder.filePath("diff.svg");
        user.window.pictures().exportTo(picture);
        QTRY_VERIFY(contentsOf(picture).contains(">Removed<"));
        pressButton(user, "swapButton");
        QCOMPARE(user.find<QLabel>("collectives").text(), "−1");
    }

    void losesNothing()
    {
        WindowDriver user;
        user.open(user.write("new.json", newModel()));
        user.view.setLens(findLens("cycles"));
        addDependency(user.document, user.edits, user.entry("l1_mlp_mm").node, user.entry("l2_mlp_mm").node);
        user.settle();
        user.view.select(user.entry("l2_mlp_mm"), View::Reveal::Yes);
        user.settle();
        const auto saved = [&] {
            const QString path = user.folder.filePath("work.fxlens");
            return user.window.workspaces().saveTo(path) ? contentsOf(path) : QByteArray();
        };
        const QByteArray before = saved();
        QVERIFY(before.contains("l1_mlp_mm"));

        compareWithOldModel(user);
        addDependency(user.document, user.edits, user.entry("sum").node, user.entry("x").node);
        QVERIFY(user.banner().contains("Leave the comparison"));
        user.press(Qt::Key_3, Qt::ControlModifier);
        QVERIFY(!user.view.lens());
        QCOMPARE(saved(), before);
        pressButton(user, "leaveButton");
        QCOMPARE(summaryIn(user), "hidden");
        QCOMPARE(user.selected(), "l2_mlp_mm");
        QVERIFY(user.find<QTreeView>("findings").isVisible());
        QCOMPARE(saved(), before);

        compareWithOldModel(user);
        user.choose("Undo");
        QVERIFY(!user.document.comparison());
        QVERIFY(user.edits.settings().dependencies.empty());
    }

    void followsTheFile()
    {
        WindowDriver user;
        user.open(user.write("new.json", newModel()));
        user.document.compare({{"missing.json"}});
        user.settle();
        QVERIFY(user.banner().contains("missing.json"));
        compareWithOldModel(user);
        user.choose("Flat, without Groups");
        QCOMPARE(summaryIn(user), m_summary);
        QCOMPARE(user.document.model()->tree.groups.size(), 1U);
        user.write("new.json", oldModel());
        user.choose("Reload");
        QVERIFY(summaryIn(user).contains("agree"));
        user.open(user.write("other.json", newModel()));
        QCOMPARE(summaryIn(user), "hidden");
    }

    void comparesRanksAndGraphs()
    {
        WindowDriver user;
        user.open(user.write("job.json", threeRanks()));
        chooseAndAnswer<QInputDialog>(user, "Compare with Another Rank",
                                      [](QInputDialog& dialog) { dialog.setTextValue("2"); });
        QCOMPARE(summaryIn(user), m_summary);
        chooseAndAnswer<QInputDialog>(user, "Compare with Another Graph", [](QInputDialog&) {});
        QVERIFY(user.find<QLabel>("comparedGraphs").text().contains("rank 1"));
        QVERIFY(summaryIn(user).contains("agree"));

        // The nearest earlier graph of the same stage is offered first.
        user.choose("Leave Comparison");
        user.document.showGraph(2);
        user.settle();
        chooseAndAnswer<QInputDialog>(user, "Compare with Another Graph", [](QInputDialog&) {});
        QVERIFY(user.find<QLabel>("comparedGraphs").text().contains("rank 1"));
    }

    void commandLine()
    {
        const WindowDriver files;
        const QString before = files.write("old.json", oldModel());
        const QString job = files.write("job.json", threeRanks());
        const Outcome outcome = run({"diff", before, "-", "--json"}, newModel());
        QCOMPARE(outcome.status, 1);
        QCOMPARE(textOf(outcome.graph()["added"]), "[\"sum\"]");
        QCOMPARE(textOf(outcome.graph()["removed"]), "[\"l8_mlp_act\"]");
        QCOMPARE(outcome.graph()["changed"][0]["a"], "l3_mlp_act");
        QCOMPARE(outcome.graph()["changed"][0]["what"], "operator");
        QCOMPARE(outcome.graph()["totals"]["collectives"]["difference"], 1);

        QCOMPARE(run({"diff", before, before}).status, 0);
        QCOMPARE(run({"diff", job, "--rank-b", "1"}).status, 0);
        QVERIFY(run({"diff", job, "--rank", "1", "--rank-b", "2"}).out.contains(m_summary.toUtf8()));
        QCOMPARE(run({"diff", job, "--graph", "0", "--graph-b", "2", "-o", files.folder.filePath("diff.dot")}).status,
                 1);
        QVERIFY(contentsOf(files.folder.filePath("diff.dot")).contains("Removed"));
        QVERIFY(run({"diff", job, "--rank-b", "3"}).err.contains("no graph is on rank 3"));
        QCOMPARE(run({"diff", before}).status, 2);
        QCOMPARE(run({"diff", before, "missing.json"}).status, 2);
    }

    void commandLineLooksIntoNestedGraphs()
    {
        const auto withBranch = [](const QByteArray& target) {
            return QByteArray::fromStdString(
                graphFile("{\"name\": \"cond\"}]}, {\"name\": \"branch\", \"parent\": \"forward\", "
                          "\"nodes\": [{\"name\": \"n\", \"target\": \"" +
                          target.toStdString() + "\"}"));
        };
        const WindowDriver files;
        const Outcome outcome =
            run({"diff", files.write("a.json", withBranch("sin")), "-", "--json"}, withBranch("cos"));
        QCOMPARE(outcome.status, 1);
        QVERIFY(outcome.graph(0)["changed"].toArray().isEmpty());
        QCOMPARE(outcome.graph(1)["changed"][0]["what"], "operator");
    }
};

QTEST_MAIN(TestComparison)
#include "TestComparison.moc"
