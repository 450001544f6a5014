#include <QTest>

#include "tests/support/Models.h"
#include "tests/support/Support.h"
#include "tests/ui/WindowDriver.h"
#include "ui/panels/SourceFiles.h"
#include "ui/panels/cycles/CyclesEdits.h"
#include "ui/window/FileActions.h"
#include "ui/window/PictureActions.h"
#include "ui/window/Samples.h"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QComboBox>
#include <QLabel>
#include <QMenu>
#include <QMimeData>
#include <QPushButton>
#include <QSaveFile>
#include <QSignalSpy>
#include <QTextBrowser>
#include <QTreeView>

using namespace fxlens;
using namespace fxlens::test;

/// Opening, editing, the panels and export, through the real widgets.
class TestWindow : public QObject
{
    Q_OBJECT

    static const Category* categoryOf(const WindowDriver& user, const char* node)
    {
        return user.canvas.scene()->categoryOf(user.canvas.scene()->layout().view.boxOf(user.entry(node)));
    }

    static int pixelsOf(const QColor& colour, QWidget& widget)
    {
        const QImage image = widget.grab().toImage();
        int count = 0;
        for (int y = 0; y < image.height(); ++y) {
            for (int x = 0; x < image.width(); ++x)
                count += image.pixel(x, y) == colour.rgb();
        }
        return count;
    }

private slots:
    void dependencyClosesACycleAndIsUndone()
    {
        WindowDriver user;
        user.open(sourcePath("resources/samples/host-sync.txt"));
        user.click("gelu");
        QCOMPARE(user.selected(), "gelu");
        QVERIFY(user.find<QTextBrowser>("details").toPlainText().contains("torch.ops.aten.gelu.default"));

        user.chooseInContextMenu("linear", "Run After");
        QVERIFY(user.banner().contains("linear must run after"));
        user.click("linear_1");
        QVERIFY(user.find<QLabel>("summary").text().contains("1 cycle"));
        QCOMPARE(categoryOf(user, "gelu")->hue, Hue::Red);
        QVERIFY(!categoryOf(user, "batch"));
        const QColor red = user.canvas.theme().colour(Hue::Red);
        QVERIFY(pixelsOf(red, user.canvas) > 100);

        QSignalSpy exported(&user.window.pictures(), &PictureActions::done);
        user.window.pictures().exportTo(user.folder.filePath("cycle.svg"));
        QVERIFY(exported.wait());
        QVERIFY(contentsOf(user.folder.filePath("cycle.svg")).contains("cut here"));

        user.press(Qt::Key_Z, Qt::ControlModifier);
        QVERIFY(user.find<QLabel>("summary").text().contains("no cycles"));
        QCOMPARE(pixelsOf(red, user.canvas), 0);
        user.window.pictures().exportTo(user.folder.filePath("plain.svg"));
        QVERIFY(exported.wait());
        const QByteArray plain = contentsOf(user.folder.filePath("plain.svg"));
        QVERIFY(plain.contains(">gelu<") && !plain.contains("cut here"));
    }

    void cyclePanelAddsStepsAndRemoves()
    {
        WindowDriver user;
        user.open(fixturePath("graphs/detour.txt"));
        user.choose("Cycles");
        user.type("Node", "down");
        user.type("Runs after", "nothing");
        QTest::mouseClick(&user.find<QPushButton>("addDependency"), Qt::LeftButton);
        QCOMPARE(user.find<QLabel>("dependencyProblem").text(), "No node is called 'nothing'.");

        user.type("Runs after", "up");
        QTest::mouseClick(&user.find<QPushButton>("addDependency"), Qt::LeftButton);
        user.settle();
        user.press(Qt::Key_Down);
        QCOMPARE(user.selected(), "sin");
        user.press(Qt::Key_Down);
        QCOMPARE(user.selected(), "up");
        user.clickRow("dependencies", 0, 1);
        QCOMPARE(user.find<QLabel>("cycleStatus").text(), "No cycles.");
    }

    void findingLeadsToItsLensAndNode()
    {
        WindowDriver user;
        const QAbstractItemModelTester tester(user.find<QTreeView>("findings").model());
        user.open(fixturePath("graphs/detour.txt"));
        user.clickRow("findings", 1, 1);
        QCOMPARE(qt(user.view.lens()->id), "devices");
        QCOMPARE(user.selected(), "sin");
        QCOMPARE(qt(categoryOf(user, "sin")->label), "cpu");
        user.clickRow("transfers", 2);
        QCOMPARE(user.selected(), "item");
    }

    void badFileLeavesTheDocumentOpen_data()
    {
        QTest::addColumn<QByteArray>("contents");
        QTest::addColumn<QString>("cause");
        QTest::newRow("empty") << QByteArray("") << "empty";
        QTest::newRow("binary") << QByteArray("\x01\x00\x02", 3) << "binary";
        QTest::newRow("unsupported") << QByteArray("just words\n") << "no graph";
        QTest::newRow("missing") << QByteArray() << "No such file";
    }

    void badFileLeavesTheDocumentOpen()
    {
        QFETCH(QByteArray, contents);
        QFETCH(QString, cause);
        WindowDriver user;
        user.open(fixturePath("graphs/detour.txt"));
        user.open(contents.isNull() ? user.folder.filePath("bad") : user.write("bad", contents));
        QVERIFY2(user.banner().contains(cause), qPrintable(user.banner()));
        user.click("sin");
        QCOMPARE(user.selected(), "sin");
    }

    void startScreenAnswersEachQuestion_data()
    {
        QTest::addColumn<QString>("answer");
        QTest::newRow("recompiles") << "Tagger.forward now runs eagerly";
        QTest::newRow("fit") << "does not fit";
        QTest::newRow("hang") << "Deadlock of ranks 2–3";
        QTest::newRow("time") << "found its node";
        QTest::newRow("fusion") << "H100";
    }

    void startScreenAnswersEachQuestion()
    {
        QFETCH(QString, answer);
        WindowDriver user;
        QTest::keyClick(&user.find<QPushButton>(QTest::currentDataTag()), Qt::Key_Return);
        user.settle();
        QStringList shown;
        for (const QLabel* label : user.window.findChildren<QLabel*>()) {
            if (label->isVisible())
                shown << label->text();
        }
        QVERIFY2(shown.join('\n').contains(answer), qPrintable(shown.join('\n')));
    }

    void startScreenOpensTheOtherSamples()
    {
        for (qsizetype index = 0; index < std::ssize(otherSamples()); ++index) {
            WindowDriver user;
            user.find<QPushButton>("moreSamples").menu()->actions().at(index)->trigger();
            user.settle();
            QVERIFY(user.canvas.isVisible() && user.canvas.scene());
        }
    }

    void dropOpensAFile()
    {
        WindowDriver user;
        QMimeData data;
        data.setUrls({QUrl::fromLocalFile(fixturePath("graphs/detour.txt"))});
        QDragEnterEvent enter(QPoint(99, 99), Qt::CopyAction, &data, Qt::LeftButton, {});
        QDropEvent drop({99, 99}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QApplication::sendEvent(&user.window, &enter);
        QApplication::sendEvent(&user.window, &drop);
        user.settle();
        QVERIFY(user.window.windowTitle().startsWith("detour.txt"));
    }

    void pickerIsATreeOfRanks()
    {
        WindowDriver user;
        user.paste("[rank1]: graph():\n[rank0]: graph():\n[rank1]:  %b : [num_users=1] = placeholder[target=b]\n"
                   "[rank0]:  %a : [num_users=1] = placeholder[target=a]\n[rank0]:  return a\n[rank1]:  return b\n");
        auto& picker = user.find<QComboBox>("graphPicker");
        QCOMPARE(picker.itemText(0), "Rank 0");
        QCOMPARE(picker.itemText(2), "Rank 1");
        QTest::keyClick(&picker, Qt::Key_Down);
        user.settle();
        QVERIFY(user.entry("b").node.valid());
    }

    void markupInAFileStaysText()
    {
        WindowDriver user;
        user.paste(graphFile(R"({"name": "<b>x</b>", "target": "<img src='a'>&amp;"})"));
        user.click("<b>x</b>");
        const QString details = user.find<QTextBrowser>("details").toPlainText();
        QVERIFY2(details.contains("<b>x</b>") && details.contains("<img src='a'>&amp;"), qPrintable(details));
    }

    void reloadKeepsViewSelectionAndEdits()
    {
        WindowDriver user;
        const QString path = user.write("model.json", QByteArray::fromStdString(layeredModel(20)));
        user.open(path);
        user.view.select(user.entry("l7_mlp_act"), View::Reveal::Yes);
        addDependency(user.document, user.edits, user.entry("l7_mlp_mm").node, user.entry("l7_mlp_add").node);
        user.settle();
        const QPoint before = user.pointOn("l7_mlp_act");

        QSaveFile replacement(path);
        QVERIFY(replacement.open(QIODevice::WriteOnly));
        replacement.write(QByteArray::fromStdString(layeredModel(30)));
        QVERIFY(replacement.commit());
        QTRY_VERIFY(user.entry("l29_mlp_add").valid());
        user.settle();
        QCOMPARE(user.selected(), "l7_mlp_act");
        QCOMPARE(user.pointOn("l7_mlp_act"), before);
        QVERIFY(user.find<QLabel>("summary").text().contains("1 cycle"));
    }

    void halfWrittenFileLeavesTheLastPicture()
    {
        WindowDriver user;
        const QByteArray whole = contentsOf(fixturePath("graphs/detour.txt"));
        user.open(user.write("graph.txt", whole));
        user.write("graph.txt", whole.left(whole.size() / 2));
        QTRY_VERIFY(user.banner().contains("last good version"));
        QVERIFY(user.canvas.scene() && user.entry("item").valid());

        user.write("graph.txt", QByteArray(whole).replace("sin", "cos"));
        QTRY_VERIFY(user.entry("cos").valid());
        QCOMPARE(user.banner(), QString());
    }

    void detailsShowTheLinesAroundTheSource()
    {
        WindowDriver user;
        user.write("model.py", QByteArray(5, '\n') + "def forward(x, w):\n    y = x @ w\n    # the line below\n");
        user.open(user.write("graph.txt", contentsOf(fixturePath("graphs/detour.txt"))));
        user.click("mm");
        QVERIFY(user.find<QTextBrowser>("details").toPlainText().contains("# the line below"));
        user.click("sin");
        QVERIFY(user.find<QTextBrowser>("details").toPlainText().contains("has changed"));
    }

    void pathIsOneArgumentToTheEditor()
    {
        QCOMPARE(editorArguments("code --goto {file}:{line}", "/a b; $(c) {line}.py", 7),
                 (QStringList{"code", "--goto", "/a b; $(c) {line}.py:7"}));
        QCOMPARE(editorArguments("\"my editor\"", "/a.py", 7), (QStringList{"my editor", "/a.py"}));
    }

    void darkThemeReachesTheCanvas()
    {
        WindowDriver user;
        user.open(fixturePath("graphs/detour.txt"));
        user.choose("Dark");
        QVERIFY(pixelsOf(Theme::of(true).canvas, user.canvas) > user.canvas.width() * user.canvas.height() / 2);
    }
};

QTEST_MAIN(TestWindow)
#include "TestWindow.moc"
