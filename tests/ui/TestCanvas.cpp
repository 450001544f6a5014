#include <QTest>

#include "tests/support/Models.h"
#include "tests/support/Support.h"
#include "tests/ui/WindowDriver.h"
#include "ui/panels/cycles/CyclesEdits.h"
#include "ui/session/Search.h"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QLabel>
#include <QPushButton>
#include <QTreeView>

using namespace fxlens;
using namespace fxlens::test;

/// Moving about in a graph: the camera, groups, keys, search, focus and history.
class TestCanvas : public QObject
{
    Q_OBJECT

    static bool inView(const WindowDriver& user, const char* name)
    {
        return user.canvas.rect().contains(user.pointOn(name));
    }
    static bool isOpen(const WindowDriver& user, const char* path)
    {
        return user.view.state().open.contains(user.entry(path).first);
    }

private slots:
    void wheelAndPinchZoomAtThePointer()
    {
        WindowDriver user;
        user.open(fixturePath("graphs/detour.txt"));
        const QPointF pointer = user.canvas.pixelRectOf(user.entry("sin")).topLeft();
        const double scale = user.canvas.camera().scale;
        QWheelEvent wheel(pointer, pointer, {}, {0, 240}, {}, {}, Qt::NoScrollPhase, false);
        QApplication::sendEvent(&user.canvas, &wheel);
        QNativeGestureEvent pinch(Qt::ZoomNativeGesture, QPointingDevice::primaryPointingDevice(), 2, pointer, pointer,
                                  pointer, 0.5, {});
        QApplication::sendEvent(&user.canvas, &pinch);
        QCOMPARE(user.canvas.camera().scale, scale * 1.2 * 1.2 * 1.5);
        QCOMPARE(user.canvas.pixelRectOf(user.entry("sin")).topLeft().toPoint(), pointer.toPoint());

        QVERIFY(!inView(user, "output") && user.find<QWidget>("minimap").isVisible());
        user.press(Qt::Key_F);
        QVERIFY(inView(user, "x") && inView(user, "output") && !user.find<QWidget>("minimap").isVisible());
    }

    void dragAndTrackpadPan()
    {
        WindowDriver user;
        user.open(fixturePath("graphs/detour.txt"));
        const QPoint start = user.pointOn("sin");
        QTest::mousePress(&user.canvas, Qt::LeftButton, {}, start);
        QTest::mouseMove(&user.canvas, start + QPoint(40, 30));
        QTest::mouseRelease(&user.canvas, Qt::LeftButton, {}, start + QPoint(40, 30));
        QWheelEvent scroll(start, start, {5, -10}, {10, -20}, {}, {}, Qt::ScrollUpdate, false);
        QApplication::sendEvent(&user.canvas, &scroll);
        QCOMPARE(user.pointOn("sin"), start + QPoint(45, 20));
        QCOMPARE(user.selected(), QString());
    }

    void lostReleaseEndsTheDrag()
    {
        WindowDriver user;
        user.open(fixturePath("graphs/detour.txt"));
        const QPoint start = user.pointOn("sin");
        QMouseEvent press(QEvent::MouseButtonPress, start, start, Qt::LeftButton, Qt::LeftButton, {});
        QMouseEvent move(QEvent::MouseMove, start + QPoint(50, 0), start, Qt::NoButton, Qt::NoButton, {});
        QApplication::sendEvent(&user.canvas, &press);
        QApplication::sendEvent(&user.canvas, &move);
        QCOMPARE(user.pointOn("sin"), start);
    }

    void arrowKeysFollowEdges()
    {
        WindowDriver user;
        user.open(fixturePath("graphs/detour.txt"));
        user.click("sin");
        user.press(Qt::Key_Down);
        QCOMPARE(user.selected(), "up");
        user.press(Qt::Key_Up);
        user.press(Qt::Key_Up);
        QCOMPARE(user.selected(), "down");
    }

    void groupsOpenAndCloseInPlace()
    {
        WindowDriver user;
        auto& outline = user.find<QTreeView>("outline");
        const QAbstractItemModelTester tester(outline.model());
        user.paste(layeredModel(12));
        const QPoint stack = user.pointOn("layers.0");
        user.doubleClick("layers.0");
        QVERIFY(isOpen(user, "layers.0"));
        QCOMPARE(user.pointOn("layers.0"), stack);
        QCOMPARE(outline.currentIndex().data().toString(), "layers.0");
        QVERIFY(outline.isExpanded(outline.currentIndex()));

        const QPoint mlp = user.pointOn("layers.0.mlp");
        user.doubleClick("layers.0.mlp");
        QCOMPARE(user.pointOn("layers.0.mlp"), mlp);
        QVERIFY(user.find<QLabel>("breadcrumb").text().contains(QRegularExpression("layers.0.*mlp")));
        user.doubleClick("layers.0.mlp");
        QVERIFY(!isOpen(user, "layers.0.mlp"));
        QCOMPARE(user.pointOn("layers.0.mlp"), mlp);

        outline.collapse(outline.currentIndex().parent());
        user.settle();
        QVERIFY(!isOpen(user, "layers.0"));
    }

    void foldedGroupShowsItsWorstFindingAndTotal()
    {
        WindowDriver user;
        user.paste(layeredModel(12));
        user.choose("Cycles");
        addDependency(user.document, user.edits, user.entry("l5_mlp_mm").node, user.entry("l5_mlp_act").node);
        user.settle();
        const Scene& scene = *user.canvas.scene();
        const BoxId stack = scene.layout().view.boxOf(user.entry("layers.0"));
        QCOMPARE(scene.extrasOf(stack)->worst->severity, Severity::Error);
        QCOMPARE(qt(scene.totalsOf(stack)), "2 cyclic nodes");
    }

    void search_data()
    {
        QTest::addColumn<QString>("query");
        QTest::addColumn<QString>("status");
        QTest::newRow("ignores case") << "RELU"
                                      << "12 hits";
        QTest::newRow("every word") << "op:linear module:mlp"
                                    << "12 hits";
        QTest::newRow("parameter path") << "layers.3.attn.weight"
                                        << "1 hit";
        QTest::newRow("regular expression") << "/^l1?1_.*add$/"
                                            << "4 hits";
        QTest::newRow("expression in a field") << "op:/^(relu|mul)$/"
                                               << "24 hits";
        QTest::newRow("dtype") << "dtype:bf16 op:relu"
                               << "12 hits";
        QTest::newRow("float16 is not bfloat16") << "dtype:float16"
                                                 << "No hits";
        QTest::newRow("whole shape") << "shape:[2, 64] op:add"
                                     << "24 hits";
        QTest::newRow("part of a size") << "shape:6"
                                        << "No hits";
        QTest::newRow("device") << "device:cuda mask"
                                << "1 hit";
        QTest::newRow("file") << "file:model.py"
                              << "No hits";
        QTest::newRow("markup is literal") << "<b>"
                                           << "No hits";
        QTest::newRow("bad expression") << "/(/"
                                        << "missing closing parenthesis";
    }

    void search()
    {
        QFETCH(QString, query);
        WindowDriver user;
        user.paste(layeredModel(12));
        user.type("search", query);
        QTEST(user.find<QLabel>("searchStatus").text(), "status");
    }

    void searchOpensTheWayAndBackReturns()
    {
        WindowDriver user;
        user.paste(layeredModel(12));
        const QPoint stack = user.pointOn("layers.0");
        user.type("search", "l9_mlp_act");
        user.press(Qt::Key_Return);
        QCOMPARE(user.selected(), "l9_mlp_act");
        QVERIFY(isOpen(user, "layers.9.mlp") && inView(user, "l9_mlp_act"));

        user.choose("Back");
        QVERIFY(!isOpen(user, "layers.9"));
        QCOMPARE(user.pointOn("layers.0"), stack);
        user.choose("Forward");
        QVERIFY(inView(user, "l9_mlp_act"));
    }

    void focusHidesTheRestUntilEscape()
    {
        WindowDriver user;
        user.open(fixturePath("graphs/detour.txt"));
        user.chooseInContextMenu("down", "Paths to Another Node");
        user.click("up");
        QCOMPARE(user.canvas.scene()->layout().view.boxes.size(), 3U);
        user.press(Qt::Key_Escape);
        QVERIFY(!user.canvas.pixelRectOf(user.entry("item")).isNull());
    }

    void findingsDoNotWaitForGraphvizAndCancelStopsIt()
    {
        WindowDriver user;
        QFile::setPermissions(user.write("dot", "#!/bin/sh\necho $$ >$0.pid\nexec sleep 600\n"),
                              QFile::ReadOwner | QFile::ExeOwner);
        const QByteArray path = qgetenv("PATH");
        const auto restore = qScopeGuard([&] { qputenv("PATH", path); });
        qputenv("PATH", user.folder.path().toUtf8() + ':' + path);

        user.choose("Graphviz dot");
        user.document.openSources({.paths = {fixturePath("graphs/detour.txt").toStdString()}});
        QTRY_COMPARE(user.banner(), "Waiting for Graphviz…");
        QVERIFY(user.find<QTreeView>("findings").model()->rowCount() > 0 &&
                user.find<QTreeView>("outline").model()->rowCount() > 0);
        QTRY_VERIFY(contentsOf(user.folder.filePath("dot.pid")).endsWith('\n'));
        const QFile process("/proc/" + contentsOf(user.folder.filePath("dot.pid")).trimmed());
        QVERIFY(process.exists());
        QTest::mouseClick(&user.find<QPushButton>("bannerButton"), Qt::LeftButton);
        QVERIFY(!user.view.isBusy());
        QTRY_VERIFY_WITH_TIMEOUT(!process.exists(), 30000);
        user.choose("Layered");
        QVERIFY(user.canvas.scene());
    }
};

QTEST_MAIN(TestCanvas)
#include "TestCanvas.moc"
