#include <QTest>

#include "core/layout/engine/Curve.h"
#include "tests/app/RunProgram.h"
#include "tests/support/Models.h"
#include "tests/support/Support.h"
#include "tests/ui/WindowDriver.h"
#include "ui/session/Comparison.h"
#include "ui/session/NoteEdits.h"
#include "ui/window/PictureActions.h"
#include "ui/window/SheetPreview.h"
#include "ui/window/WorkspaceActions.h"

#include <QApplication>
#include <QCheckBox>
#include <QClipboard>
#include <QComboBox>
#include <QDialog>
#include <QDoubleSpinBox>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QTreeWidget>

using namespace fxlens;
using namespace fxlens::test;

/// Annotations, the export dialog and the command palette.
class TestNotes : public QObject
{
    Q_OBJECT

    static const std::vector<Note>& notesOf(const WindowDriver& user)
    {
        return user.edits.settings().annotations.notes;
    }

    static void backToWindow(WindowDriver& user)
    {
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
        user.window.activateWindow();
        QVERIFY(QTest::qWaitForWindowActive(&user.window));
        user.settle();
    }

    static void writeInDialog(WindowDriver& user, const QString& text)
    {
        auto& field = user.find<QPlainTextEdit>("noteText");
        QTest::keyClicks(&field, text);
        QTest::keyClick(&field, Qt::Key_Return);
        backToWindow(user);
    }

    static QPoint pointOnNote(const WindowDriver& user)
    {
        return user.canvas.camera().toPixel(user.canvas.scene()->notes().at(0).bounds.centre()).toPoint();
    }

    static QByteArray exported(WindowDriver& user)
    {
        const QString path = user.folder.filePath("window.svg");
        QFile::remove(path);
        user.window.pictures().exportTo(path);
        return QTest::qWaitFor([&] { return QFile::exists(path); }, 30000) ? contentsOf(path) : QByteArray();
    }

    /// A chain of `add`, `add_1`, … with these constants.
    static QByteArray additions(const QList<int>& constants)
    {
        QString text = "def forward(self, x):\n";
        QString last = "x";
        for (qsizetype index = 0; index < constants.size(); ++index) {
            const QString name = index == 0 ? "add" : QString("add_%1").arg(index);
            text += QString("    %1 = torch.add(%2, %3)\n").arg(name, std::exchange(last, name)).arg(constants[index]);
        }
        return (text + "    return " + last + '\n').toUtf8();
    }

private slots:
    void addDragEditDeleteAndUndo()
    {
        WindowDriver user;
        user.open(fixturePath("graphs/batch.txt"));
        user.click("relu");
        user.press(Qt::Key_N);
        writeInDialog(user, "why <here>?");
        QCOMPARE(user.canvas.scene()->notes().at(0).lines, QStringList("why <here>?"));

        const QPoint before = pointOnNote(user);
        const QPoint box = user.pointOn("relu");
        QTest::mousePress(&user.canvas, Qt::LeftButton, {}, before);
        QTest::mouseMove(&user.canvas, before + QPoint(20, 20));
        QTest::mouseRelease(&user.canvas, Qt::LeftButton, {}, before + QPoint(40, 70));
        user.settle();
        QVERIFY((pointOnNote(user) - before - QPoint(40, 70)).manhattanLength() <= 2);
        QCOMPARE(user.pointOn("relu"), box);
        user.press(Qt::Key_Up);
        QVERIFY(pointOnNote(user).y() < before.y() + 60);

        user.press(Qt::Key_F2);
        writeInDialog(user, "changed");
        QCOMPARE(user.find<QTreeWidget>("notes").topLevelItem(0)->text(0), "changed");
        user.press(Qt::Key_Delete);
        QVERIFY(user.canvas.scene()->notes().empty());
        for (int step = 0; step < 4; ++step)
            user.choose("Undo");
        QCOMPARE(notesOf(user).at(0).text, "why <here>?");
        QCOMPARE(pointOnNote(user), before);
    }

    void edgesAndGroupsTakeNotes()
    {
        WindowDriver user;
        user.paste(layeredModel(1));
        const QRectF from = user.canvas.pixelRectOf(user.entry("l0_mlp_mm"));
        const QRectF to = user.canvas.pixelRectOf(user.entry("l0_mlp_act"));
        user.chooseInContextMenu(QPointF(to.center().x(), (from.bottom() + to.top()) / 2).toPoint(),
                                 "l0_mlp_mm → l0_mlp_act");
        writeInDialog(user, "edge");
        user.chooseInContextMenu("layers.0.attn", "Add Note");
        writeInDialog(user, "group");
        QVERIFY(notesOf(user).at(0).anchor == (Anchor{Anchor::Kind::Edge, "l0_mlp_mm", "l0_mlp_act"}));
        QVERIFY(notesOf(user).at(1).anchor == (Anchor{Anchor::Kind::Group, "layers.0.attn"}));

        user.doubleClick("layers.0.mlp");
        QCOMPARE(user.canvas.scene()->notes().at(0).heading, "l0_mlp_mm → l0_mlp_act");
    }

    void aFindingBecomesANoteInOneClick()
    {
        WindowDriver user;
        user.open(sourcePath("resources/samples/host-sync.txt"));
        user.clickRow("findings", 0, 3);
        const Finding& finding = user.document.analysis()->overview->findings.front();
        QCOMPARE(notesOf(user).at(0).text, finding.message);
        QCOMPARE(notesOf(user).at(0).anchor.name, user.document.model()->graph.name(finding.nodes.front()));
        QVERIFY(user.canvas.rect().contains(pointOnNote(user)));
    }

    void aFindingWithoutANodeBecomesANoteOnTheGraph()
    {
        WindowDriver user;
        user.open(fixturePath("graphs/batch.txt"));
        user.edits.edit("Stale", {.dependencies = {{"gone", "mm"}}});
        user.settle();
        user.choose("Note from the Finding");
        QVERIFY(QString::fromStdString(notesOf(user).at(0).text).contains("'gone'"));
        QVERIFY(!user.canvas.scene()->notes().at(0).hasLeader);
    }

    void severalNodesAreHighlighted()
    {
        WindowDriver user;
        user.open(fixturePath("graphs/batch.txt"));
        const QRectF both = user.canvas.pixelRectOf(user.entry("mm")) | user.canvas.pixelRectOf(user.entry("relu"));
        QTest::mousePress(&user.canvas, Qt::LeftButton, Qt::ShiftModifier, both.topLeft().toPoint() - QPoint(9, 3));
        QMouseEvent drag(QEvent::MouseMove, both.bottomRight(), both.bottomRight(), Qt::NoButton, Qt::LeftButton,
                         Qt::ShiftModifier);
        QApplication::sendEvent(&user.canvas, &drag);
        QTest::mouseRelease(&user.canvas, Qt::LeftButton, Qt::ShiftModifier, both.bottomRight().toPoint());
        for (const char* name : {"x", "mm"})
            QTest::mouseClick(&user.canvas, Qt::LeftButton, Qt::ControlModifier, user.pointOn(name));
        user.press(Qt::Key_H);
        QVERIFY(user.edits.settings().annotations.highlights.at(0).nodes == (std::vector<std::string>{"x", "relu"}));
        const QImage picture = user.canvas.grab().toImage();
        const auto faceOf = [&](const char* name) {
            return picture.pixelColor(user.canvas.pixelRectOf(user.entry(name)).topRight().toPoint() + QPoint(-8, 6));
        };
        QCOMPARE(faceOf("relu").rgb(), user.canvas.theme().marker(Hue::Yellow).rgb());
        QCOMPARE(faceOf("mm").rgb(), user.canvas.theme().surface.rgb());
        user.press(Qt::Key_H, Qt::ShiftModifier);
        QVERIFY(user.edits.settings().annotations.highlights.empty());
    }

    void notesFollowTheirNodesThroughAReload()
    {
        WindowDriver user;
        user.open(user.write("graph.txt", additions({10, 20, 30})));
        addNote(user.document, user.edits, user.view, {Anchor::Kind::Node, "add_1"}, "twenty");
        addNote(user.document, user.edits, user.view, {Anchor::Kind::Node, "add"}, "ten");
        user.settle();
        user.write("graph.txt", additions({5, 10, 20, 30}));
        user.choose("Reload");
        QCOMPARE(notesOf(user).at(0).anchor.name, "add_2");
        user.choose("Undo");
        QCOMPARE(notesOf(user).at(0).anchor.name, "add_2");

        user.write("graph.txt", additions({5, 10, 30}));
        user.choose("Reload");
        QVERIFY(user.canvas.scene()->notes().empty()); // and not on the add_2 that there is now
        QCOMPARE(user.document.analysis()->notices.at(0).code, "stale-edit");
        QCOMPARE(notesOf(user).at(0).text, "twenty");
    }

    void aComparisonTakesNotesOfItsOwn()
    {
        WindowDriver user;
        user.open(user.write("new.txt", additions({10, 20, 30})));
        const ComparisonRequest request{{user.write("old.txt", additions({10, 30})).toStdString()}};
        user.document.compare(request);
        user.settle();
        user.press(Qt::Key_N);
        writeInDialog(user, "the fix");
        QVERIFY(user.document.comparison() && exported(user).contains(">the fix<"));
        user.document.leaveComparison();
        user.settle();
        QVERIFY(user.canvas.scene()->notes().empty() && user.document.analysis()->notices.empty());
        user.document.compare(request);
        user.settle();
        QCOMPARE(user.canvas.scene()->notes().size(), 1U);
        user.choose("Undo");
        QVERIFY(user.document.comparison() && user.canvas.scene()->notes().empty());
    }

    void notesAreClearOfTheGraphAndOfEachOther()
    {
        std::mt19937 random(10);
        for (int trial = 0; trial < 40; ++trial) {
            WindowDriver user;
            user.paste(randomModel(random, 70));
            const Graph& graph = user.document.model()->graph;
            Settings settings;
            for (int count = 0; count < 12 && graph.nodeCount() > 0; ++count)
                settings.annotations.notes.push_back(
                    {"",
                     {Anchor::Kind::Node, std::string(graph.name(NodeId(random() % graph.nodeCount())))},
                     std::string(1 + random() % 150, 'x')});
            user.edits.edit("Notes", settings);
            user.settle();

            const Layout& layout = user.canvas.scene()->layout();
            const std::vector<PlacedNote>& notes = user.canvas.scene()->notes();
            QCOMPARE(notes.size(), settings.annotations.notes.size());
            for (const PlacedNote& note : notes) {
                for (const BoxId box : layout.view.boxes.ids())
                    QVERIFY(layout.view.boxes[box].kind == FoldedView::Box::Kind::Frame ||
                            !note.bounds.intersects(layout.drawing.boxes[box]));
                for (const LinkId link : layout.view.links.ids())
                    QVERIFY(std::ranges::none_of(flatten(layout.drawing.routes[link]),
                                                 [&](Point point) { return note.bounds.contains(point); }));
                for (const PlacedNote& other : notes)
                    QVERIFY(&other == &note || !note.bounds.intersects(other.bounds));
            }
        }
    }

    void theCommandLineDrawsWhatTheDialogChose_data()
    {
        QTest::addColumn<int>("scope");
        QTest::addColumn<bool>("hasFirst");
        QTest::addColumn<bool>("hasNeighbour");
        QTest::newRow("graph") << 0 << true << true;
        QTest::newRow("view") << 1 << false << true;
        QTest::newRow("selection") << 2 << false << false;
    }

    void theCommandLineDrawsWhatTheDialogChose()
    {
        QFETCH(int, scope);
        QFETCH(bool, hasFirst);
        QFETCH(bool, hasNeighbour);
        WindowDriver user;
        user.open(sourcePath("resources/samples/host-sync.txt"));
        user.canvas.zoomAt({400, 300}, 3);
        addNote(user.document, user.edits, user.view, {Anchor::Kind::Node, "mean"}, "the loss");
        user.settle();
        user.press(Qt::Key_E, Qt::ControlModifier);
        const auto& preview = static_cast<SheetPreview&>(user.find<QWidget>("exportPreview"));
        QTRY_VERIFY(!preview.image().isNull() && preview.image().pixelColor(1, 1).lightness() > 200);
        user.type("exportTitle", "For the review");
        user.find<QComboBox>("exportLens").setCurrentText("Devices");
        user.find<QComboBox>("exportScope").setCurrentIndex(scope);
        user.find<QComboBox>("exportBackground").setCurrentText("Dark");
        user.find<QCheckBox>("exportFindings").click();
        QTRY_VERIFY(preview.image().pixelColor(1, 1).lightness() < 40);
        user.settle();

        const QByteArray svg = exported(user);
        QVERIFY(svg.contains(">For the review<") && svg.contains(">the loss<") && svg.contains(">Transfer<"));
        QCOMPARE(svg.contains(">batch<"), hasFirst);
        QCOMPARE(svg.contains(">index<"), hasNeighbour);
        const QString workspace = user.folder.filePath("work.fxlens");
        QVERIFY(user.window.workspaces().saveTo(workspace));
        QCOMPARE(run({"export", workspace, "-o", user.folder.filePath("command.svg")}).status, 0);
        QCOMPARE(contentsOf(user.folder.filePath("command.svg")), svg);
    }

    void theWindowWritesThePageThatItsWorkspaceGives()
    {
        WindowDriver user;
        user.open(sourcePath("resources/samples/host-sync.txt"));
        user.view.setLens(findLens("devices"));
        user.choose("Export Diagram");
        user.find<QComboBox>("exportFormat").setCurrentText("HTML");
        QTRY_VERIFY(user.find<QLabel>("exportStatus").text().contains("whole program"));
        QVERIFY(!user.find<QComboBox>("exportScope").isEnabled());
        const QString page = user.folder.filePath("window.html");
        user.window.pictures().exportTo(page);
        QTRY_VERIFY_WITH_TIMEOUT(QFile::exists(page), 30000);
        const QString workspace = user.folder.filePath("work.fxlens");
        QVERIFY(user.window.workspaces().saveTo(workspace));
        QCOMPARE(run({"export", workspace, "-o", user.folder.filePath("command.html")}).status, 0);
        QVERIFY(contentsOf(page).contains("cuda:0"));
        QCOMPARE(contentsOf(user.folder.filePath("command.html")), contentsOf(page));
    }

    void theDialogRefusesAHugePngAndCopiesASmallOne()
    {
        WindowDriver user;
        user.open(sourcePath("resources/samples/host-sync.txt"));
        user.choose("Export Diagram");
        user.find<QComboBox>("exportFormat").setCurrentText("PNG");
        user.find<QDoubleSpinBox>("exportScale").setValue(20);
        QTRY_VERIFY(user.find<QLabel>("exportStatus").text().contains(" fits"));
        QVERIFY(!user.find<QPushButton>("exportSave").isEnabled());
        user.find<QDoubleSpinBox>("exportScale").setValue(0.5);
        QTRY_VERIFY(user.find<QPushButton>("exportSave").isEnabled());
        user.find<QPushButton>("exportCopy").click();
        QTRY_VERIFY(user.banner().startsWith("Copied"));
        QVERIFY(std::abs(QApplication::clipboard()->image().height() - 780) < 60);
    }

    void thePaletteReachesMenusAndPanels()
    {
        WindowDriver user;
        user.open(fixturePath("graphs/batch.txt"));
        const auto command = [&](const QString& words) {
            user.press(Qt::Key_K, Qt::ControlModifier);
            QTest::keyClicks(&user.find<QLineEdit>("command"), words);
            QTest::keyClick(&user.find<QLineEdit>("command"), Qt::Key_Return);
            QCoreApplication::processEvents();
            backToWindow(user);
        };
        command("memory");
        QCOMPARE(user.view.lens(), findLens("memory"));
        command("panel h100");
        QVERIFY(user.edits.settings().memory.gpu.starts_with("h100"));
        user.click("relu");
        command("what feeds it");
        QCOMPARE(user.view.state().focus.kind, Focus::Kind::Inputs);
    }
};

QTEST_MAIN(TestNotes)
#include "TestNotes.moc"
