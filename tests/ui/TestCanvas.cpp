#include <QTest>

#include "tests/support/Models.h"
#include "tests/support/Support.h"
#include "tests/ui/WindowDriver.h"
#include "ui/panels/cycles/CyclesEdits.h"
#include "ui/session/Search.h"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QLabel>
#include <QPaintEngine>
#include <QPainter>
#include <QPushButton>
#include <QSignalSpy>
#include <QTreeView>

using namespace fxlens;
using namespace fxlens::test;

namespace {

/// The text that the canvas paints large enough to read.
class LegibleText : public QPaintDevice, QPaintEngine
{
public:
    explicit LegibleText(const Canvas& canvas)
        : QPaintEngine(AllFeatures)
    {
        QPainter painter(this);
        paintScene({painter, *canvas.scene(), canvas.theme(), canvas.camera(), {}, false});
    }

    QStringList lines;

private:
    QPaintEngine* paintEngine() const override { return const_cast<LegibleText*>(this); }
    int metric(PaintDeviceMetric which) const override
    {
        return which == PdmDevicePixelRatio ? 1 : which == PdmDevicePixelRatioScaled ? 0x10000 : 96;
    }
    bool begin(QPaintDevice*) override { return true; }
    bool end() override { return true; }
    Type type() const override { return MaxUser; }
    void updateState(const QPaintEngineState&) override {}
    void drawPath(const QPainterPath&) override {}
    void drawPolygon(const QPointF*, int, PolygonDrawMode) override {}
    void drawPolygon(const QPoint*, int, PolygonDrawMode) override {}
    void drawPixmap(const QRectF&, const QPixmap&, const QRectF&) override {}
    void drawTextItem(const QPointF&, const QTextItem& item) override
    {
        if (item.font().pixelSize() * painter()->transform().m22() >= 9)
            lines << item.text();
    }
};

/// A chain of `count` operators that do not repeat, so that none is folded.
std::string chainOf(int count)
{
    std::string text = "def forward(self, v0: \"f32[8, 8]cuda:0\"):\n";
    for (int at = 1; at <= count; ++at) {
        text += qPrintable(
            QString("    v%1: \"f32[8, 8]cuda:0\" = torch.ops.mine.step%1.default(v%2)\n").arg(at).arg(at - 1));
    }
    return text + "    return v" + std::to_string(count) + "\n";
}

} // namespace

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

    /// How many boxes lie under something that floats on the canvas.
    static int coveredBoxes(const WindowDriver& user)
    {
        int count = 0;
        for (const char* name : {"legend", "minimap", "breadcrumb", "foldKernels"}) {
            const auto& overlay = user.find<QWidget>(name);
            const QRectF covered(overlay.mapTo(&user.canvas, QPoint()), overlay.size());
            for (const Rect& box : user.canvas.scene()->layout().drawing.boxes)
                count += overlay.isVisible() && covered.intersects(user.canvas.camera().toPixels(box)) ? 1 : 0;
        }
        return count;
    }

private slots:
    void overlaysCoverNoBox_data()
    {
        QTest::addColumn<int>("length");
        QTest::newRow("whole") << 8;
        QTest::newRow("deep") << 140;
    }

    void overlaysCoverNoBox()
    {
        QFETCH(int, length);
        WindowDriver user;
        user.paste(chainOf(length));
        for (const bool fits : {false, true}) {
            if (fits)
                user.choose("Fit");
            for (const QSize size : {QSize(1024, 640), QSize(1600, 900)}) {
                for (const char* lens : {"Memory", "Devices"}) {
                    user.window.resize(size);
                    user.choose(lens);
                    QVERIFY(user.find<QWidget>("legend").isVisible());
                    QCOMPARE(user.find<QWidget>("minimap").isVisible(), !fits && length > 100);
                    QCOMPARE(coveredBoxes(user), 0);
                }
            }
        }
    }

    void firstPictureIsWholeWithEveryName()
    {
        WindowDriver user;
        user.window.resize(1280, 720);
        user.paste(chainOf(24));
        QVERIFY(user.canvas.camera().scale < 0.4 && inView(user, "v0") && inView(user, "output"));
        const QStringList lines = LegibleText(user.canvas).lines;
        for (int at = 1; at <= 24; ++at)
            QVERIFY2(lines.contains(QString("step%1").arg(at)), qPrintable(lines.join(' ')));
        user.click("v7");
        user.press(Qt::Key_Down);
        QCOMPARE(user.selected(), "v8");
        QVERIFY(inView(user, "v0") && inView(user, "output"));
    }

    void lowCanvasStartsWithManyNames()
    {
        WindowDriver user;
        user.window.resize(1024, 640);
        user.paste(chainOf(48));
        user.choose("Memory");
        QVERIFY(inView(user, "v0") && inView(user, "v9") && !inView(user, "output"));
        QVERIFY(LegibleText(user.canvas).lines.contains("step9"));
    }

    void deepPictureSaysWhereItIsAndFitNamesItsGroups()
    {
        WindowDriver user;
        user.paste(layeredModel(30));
        user.choose("Open All Groups");
        user.canvas.returnToStart();
        const auto& minimap = user.find<QWidget>("minimap");
        QVERIFY(minimap.accessibleDescription().contains(QRegularExpression(R"(^Top \d+%$)")));
        user.canvas.panBy(user.canvas.stage().topLeft() - user.canvas.pixelRectOf(user.entry("l9_mlp_act")).topLeft() +
                          QPointF(200, 0));
        QVERIFY(minimap.accessibleDescription().contains(QRegularExpression(R"(^3\d–\d+%$)")));
        QVERIFY(user.find<QLabel>("breadcrumb").text().contains(QRegularExpression("layers.9.*mlp")));

        user.choose("Fit");
        QVERIFY(user.canvas.camera().scale < 0.1);
        QVERIFY(LegibleText(user.canvas).lines.filter(QRegularExpression(R"(^layers\.\d+$)")).size() >= 10);
    }

    void foldedGroupHasTheHeatOfItsTotal()
    {
        WindowDriver user;
        user.paste(layeredModel(12));
        user.choose("Memory");
        const Scene& scene = *user.canvas.scene();
        const BoxId stack = scene.layout().view.boxOf(user.entry("layers.0"));
        QCOMPARE(qt(scene.totalsOf(stack)), "24 KiB allocated");
        QCOMPARE(scene.categoryOf(stack)->hue, Hue::Heat4);
        // A twelfth of the whole is not the hottest, although it is more than any node.
        QCOMPARE(scene.marks().legend[scene.marks().heatOf(2 << 10)].hue, Hue::Heat3);
        QVERIFY(LegibleText(user.canvas).lines.contains("bf16[2, 64]"));

        // Many small nodes are hotter together than any is alone.
        auto report = std::make_shared<Report>(scene.report());
        report->marks.heatSteps = {1 << 10, 1 << 14, 1 << 20};
        std::ranges::fill(report->marks.categories, 0);
        QCOMPARE(Scene(scene.sharedLayout(), report).categoryOf(stack)->hue, Hue::Heat3);
        report->marks.legend.push_back({"Unknown"});
        report->marks.categories[user.entry("l3_mlp_act").node] = 4;
        QCOMPARE(qt(Scene(scene.sharedLayout(), report).totalsOf(stack)), "≥ 24 KiB allocated");
    }

    void keysLeaveAFrameAndOpenTheMenuAtTheSelection()
    {
        WindowDriver user;
        user.paste(layeredModel(12));
        for (const Qt::Key key : {Qt::Key_Down, Qt::Key_Down, Qt::Key_Return})
            user.press(key);
        QVERIFY(isOpen(user, "layers.0"));
        user.press(Qt::Key_Up);
        QVERIFY(user.selected() == "x" || user.selected() == "mask");
        const QSignalSpy requests(&user.canvas, &Canvas::menuRequested);
        QTest::keyClick(&user.canvas, Qt::Key_F10, Qt::ShiftModifier);
        QVERIFY(QApplication::activePopupWidget() && requests.size() == 1);
        QApplication::activePopupWidget()->close();
        const QRectF box = user.canvas.pixelRectOf(user.view.selection()).adjusted(0, 0, 0, 1);
        QVERIFY(box.contains(user.canvas.mapFromGlobal(requests[0][0].toPoint())));
    }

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
        QVERIFY(user.canvas.scene()); // the built-in engine's, to work in meanwhile
        QTest::mouseClick(&user.find<QPushButton>("bannerButton"), Qt::LeftButton);
        QVERIFY(!user.view.isBusy());
        QTRY_VERIFY_WITH_TIMEOUT(!process.exists(), 30000);
        QVERIFY(user.canvas.scene() && user.view.layoutEngine() == LayoutEngine::Layered);

        // Leaving a training step ends the run for its picture.
        user.open(fixturePath("graphs/llama-block.txt"));
        user.document.showStep();
        user.settle();
        QVERIFY(user.document.picture() && QFile::remove(user.folder.filePath("dot.pid")));
        user.view.setLayoutEngine(LayoutEngine::Dot);
        QTRY_VERIFY(contentsOf(user.folder.filePath("dot.pid")).endsWith('\n'));
        const QFile forStep("/proc/" + contentsOf(user.folder.filePath("dot.pid")).trimmed());
        QVERIFY(forStep.exists());
        user.document.leaveStep();
        QTRY_VERIFY_WITH_TIMEOUT(!forStep.exists(), 30000);
    }
};

QTEST_MAIN(TestCanvas)
#include "TestCanvas.moc"
