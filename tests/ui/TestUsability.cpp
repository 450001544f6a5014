#include <QTest>

#include "core/base/Text.h"
#include "tests/support/Models.h"
#include "tests/support/Support.h"
#include "tests/ui/WindowDriver.h"
#include "ui/panels/Shortening.h"

#include <QAbstractButton>
#include <QAbstractItemView>
#include <QAbstractSpinBox>
#include <QApplication>
#include <QComboBox>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QMenuBar>
#include <QPushButton>
#include <QScrollArea>
#include <QScrollBar>
#include <QSettings>
#include <QSlider>
#include <QSpinBox>
#include <QSplitter>
#include <QTreeView>
#include <QWheelEvent>
#include <memory>

using namespace fxlens;
using namespace fxlens::test;

/// What must hold in every lens, whoever adds one.
class TestUsability : public QObject
{
    Q_OBJECT

    static constexpr QSize Smallest{1024, 640};

    /// Not the parts of a control, such as a spin box's field or a list's header.
    static QList<QWidget*> controlsIn(const QWidget& parent)
    {
        QList<QWidget*> controls = parent.findChildren<QWidget*>();
        controls.removeIf([](const QWidget* widget) {
            const auto isControl = [](const QObject* object) {
                return qobject_cast<const QAbstractButton*>(object) || qobject_cast<const QLineEdit*>(object) ||
                       qobject_cast<const QComboBox*>(object) || qobject_cast<const QAbstractSpinBox*>(object) ||
                       qobject_cast<const QSlider*>(object) || qobject_cast<const QAbstractItemView*>(object) ||
                       qobject_cast<const QTabBar*>(object);
            };
            const bool takesTab = widget->focusPolicy() & Qt::TabFocus;
            return !widget->isVisible() || isControl(widget->parent()) || !(isControl(widget) || takesTab);
        });
        return controls;
    }

    static void checkControls(const QWidget& parent)
    {
        const QList<QWidget*> controls = controlsIn(parent);
        QVERIFY(controls.size() > 5);
        for (QWidget* control : controls) {
            const QByteArray which = control->metaObject()->className() + (' ' + control->objectName()).toUtf8();
            const auto* button = qobject_cast<QAbstractButton*>(control);
            QVERIFY2(!control->accessibleName().isEmpty() || (button && button->text().size() > 1), which);
            QVERIFY2(control->focusPolicy() & Qt::TabFocus, which);
        }
    }

    /// Tab reaches each control once, from the top bar on through the columns, and each shows that it has the focus.
    static void checkTabbing(WindowDriver& user)
    {
        QList<QWidget*> missed = controlsIn(*user.window.centralWidget());
        missed.removeIf([](const QWidget* control) { return !control->isEnabled(); });
        const auto& columns = user.find<QSplitter>("columns");
        int column = 0;
        user.find<QWidget>("graphPicker").setFocus();
        for (QWidget* control = user.window.focusWidget(); missed.removeOne(control);
             control = user.window.focusWidget()) {
            for (int index = 0; index < columns.count(); ++index) {
                if (columns.widget(index)->isAncestorOf(control))
                    QVERIFY2(std::exchange(column, index) <= index, qPrintable(control->accessibleName()));
            }
            const auto* area = qobject_cast<QAbstractScrollArea*>(control);
            QVERIFY2(!(area ? area->viewport() : control)->visibleRegion().isEmpty(),
                     qPrintable(control->accessibleName()));
            const QImage focused = control->grab().toImage();
            QTest::keyClick(control, Qt::Key_Tab);
            while (control->objectName() == "details" && control->hasFocus()) // through its links
                QTest::keyClick(control, Qt::Key_Tab);
            QVERIFY2(control->objectName() == "graphPicker" || control->grab().toImage() != focused,
                     qPrintable(control->accessibleName()));
        }
        QVERIFY2(missed.isEmpty(), missed.isEmpty() ? "" : qPrintable(missed.front()->accessibleName()));
    }

    static void checkSmallWindow(WindowDriver& user)
    {
        user.settle();
        QCOMPARE(user.window.size(), Smallest);
        checkControls(user.window);
        for (const QScrollArea* area : user.window.findChildren<QScrollArea*>())
            QVERIFY(!area->isVisible() || area->horizontalScrollBar()->maximum() == 0);
        for (const QTreeView* list : user.window.findChildren<QTreeView*>())
            QVERIFY2(!list->isVisible() || list->header()->length() <= list->viewport()->width(),
                     qPrintable(list->objectName()));
        QVERIFY2(!user.canvas.isVisible() || (user.canvas.width() >= 520 && user.canvas.height() >= 300),
                 qPrintable(QString("%1 by %2").arg(user.canvas.width()).arg(user.canvas.height())));
        checkTabbing(user);
    }

    static void collectKeys(const QList<QAction*>& actions, QStringList& keys)
    {
        for (const QAction* action : actions) {
            for (const QKeySequence& key : action->shortcuts())
                keys << key.toString();
            if (action->menu())
                collectKeys(action->menu()->actions(), keys);
        }
    }

private slots:
    void everyLensFitsASmallScreenAndNamesItsControls_data()
    {
        QTest::addColumn<QString>("file");
        QTest::newRow("a transformer") << sourcePath("resources/samples/transformer.txt");
        QTest::newRow("placements") << sourcePath("resources/samples/tensor-parallel.txt");
        QTest::newRow("a profile") << sourcePath("resources/samples/profile.json");
        QTest::newRow("a hang") << sourcePath("resources/samples/hang");
        QTest::newRow("recompiles") << fixturePath("compiles/decode.log");
        QTest::newRow("symbols") << fixturePath("graphs/batch.txt");
        QTest::newRow("TorchScript") << fixturePath("io/gate.ir");
        QTest::newRow("nothing but names") << fixturePath("io/gate.dot");
    }

    void everyLensFitsASmallScreenAndNamesItsControls()
    {
        QFETCH(QString, file);
        WindowDriver user;
        user.window.resize(Smallest);
        user.open(file);
        checkSmallWindow(user);
        for (const Lens& lens : allLenses()) {
            user.view.setLens(&lens);
            checkSmallWindow(user);
            QVERIFY2(!QTest::currentTestFailed(), lens.id.data());
        }
    }

    void theStepAndItsPlansFitASmallScreen()
    {
        WindowDriver user;
        user.window.resize(Smallest);
        user.open(sourcePath("resources/samples/transformer.txt"));
        Settings settings;
        settings.memory.gpu = "l4";
        user.edits.edit("Choose GPU", settings);
        user.choose("Sharding");
        user.document.showStep();
        checkSmallWindow(user);
        user.find<QPushButton>("findPlan").setFocus();
        user.press(Qt::Key_Return);
        QTRY_VERIFY_WITH_TIMEOUT(user.find<QLabel>("plansStatus").text().contains("Click a plan"), 60000);
        for (const QSize size : {QSize(1280, 720), Smallest}) {
            user.window.resize(size);
            user.settle();
            const auto& plans = user.find<QTreeView>("plans");
            QCOMPARE(plans.horizontalScrollBar()->maximum(), 0);
            QVERIFY(plans.columnWidth(0) >= plans.fontMetrics().horizontalAdvance("dp 2 × fsdp 2 × tp 2"));
        }
        checkSmallWindow(user);
        user.find<QTreeView>("plans").setFocus();
        user.press(Qt::Key_Escape);
        QVERIFY(!user.find<QTreeView>("plans").isVisible() && user.canvas.hasFocus());
    }

    void aPaneWithNothingToSayTakesNoRoom()
    {
        WindowDriver user;
        user.window.resize(Smallest);
        user.open(sourcePath("resources/samples/transformer.txt"));
        user.choose("Cycles");
        const int whole = user.find<QWidget>("columns").height();
        QCOMPARE(user.canvas.height(), whole);
        QCOMPARE(user.find<QWidget>("lensPanels").height(), whole);

        const QPoint answer = user.find<QWidget>("cycleStatus").mapTo(&user.window, QPoint());
        user.click("embedding");
        QVERIFY(user.find<QWidget>("details").isVisible());
        QCOMPARE(user.find<QWidget>("cycleStatus").mapTo(&user.window, QPoint()), answer);

        Settings settings;
        settings.dependencies.push_back({.node = "embedding", .needed = "linear_42"});
        user.edits.edit("Add Dependency", settings);
        user.settle();
        const auto& findings = user.find<QTreeView>("findings");
        QTRY_VERIFY(findings.isVisible() && findings.verticalScrollBar()->maximum() == 0);
        const QModelIndex last = findings.model()->index(findings.model()->rowCount() - 1, 0);
        QVERIFY(findings.height() - findings.visualRect(last).bottom() < 10);

        user.find<QTreeView>("dependencies").setFocus();
        user.press(Qt::Key_Escape);
        QVERIFY(user.canvas.hasFocus());
        user.find<QTreeView>("dependencies").setFocus();
        user.press(Qt::Key_Delete);
        QTRY_COMPARE(user.canvas.height(), whole);

        user.document.setDiscardGuard([] { return true; });
        user.open(fixturePath("io/gate.dot"));
        user.choose("Memory");
        QVERIFY(!user.find<QWidget>("timeline").isVisible());
    }

    void listsHaveRoomOfTheirOwn()
    {
        WindowDriver user;
        user.window.resize(1280, 720);
        user.open(sourcePath("resources/samples/transformer.txt"));
        Settings settings;
        settings.dependencies.push_back({.node = "embedding", .needed = "linear_42"});
        settings.allowlist.edits.push_back({AllowlistAction::Disallow, "F.linear"});
        user.edits.edit("Edit", settings);
        user.settle();
        user.click("tokens"); // the details leave the panels less room
        for (const auto& [lens, name] :
             {std::pair{"Cycles", "dependencies"}, {"Allowlist", "edits"}, {"Memory", "alive"}}) {
            user.choose(lens);
            const auto& list = user.find<QTreeView>(name);
            QTRY_VERIFY2(list.isVisible() && list.parentWidget()->rect().contains(list.geometry()), name);
            for (const QWidget* other : list.parentWidget()->findChildren<QWidget*>(Qt::FindDirectChildrenOnly))
                QVERIFY2(other == &list || !other->isVisible() || !other->geometry().intersects(list.geometry()), name);
        }
    }

    void aLineThatDoesNotFitEndsInAnEllipsis()
    {
        const auto pictureOf = [](const QString& text) {
            const std::unique_ptr<QLabel> line(makeLine(text));
            line->resize(120, 20);
            return line->grab().toImage();
        };
        const QString text = "ranks 1, 3 wait in all_reduce on default_pg";
        QCOMPARE(pictureOf(text), pictureOf(QFontMetrics(QApplication::font()).elidedText(text, Qt::ElideRight, 120)));
        QVERIFY(pictureOf(text) != pictureOf({}));
    }

    void theShardingTotalsAreInViewAndTheWheelOnlyScrolls()
    {
        WindowDriver user;
        user.window.resize(Smallest);
        user.open(sourcePath("resources/samples/transformer.txt"));
        user.choose("Sharding");
        user.document.showStep();
        user.settle();
        auto& shards = user.find<QSpinBox>("stepShards");
        shards.setValue(2);
        user.settle();
        user.find<QSpinBox>("stepTensor").setValue(4);
        user.settle();
        QWheelEvent wheel({5, 5}, {}, {}, {0, 120}, Qt::NoButton, {}, Qt::NoScrollPhase, false);
        QApplication::sendEvent(&shards, &wheel);
        QCOMPARE(shards.value(), 2);

        user.document.leaveStep();
        user.settle();
        const auto& totals = user.find<QWidget>("figures");
        QVERIFY(totals.accessibleDescription().contains("Peak memory"));
        QTRY_COMPARE(totals.visibleRegion().boundingRect(), totals.rect());
    }

    void shortenedNamesStillDiffer_data()
    {
        QTest::addColumn<QString>("pattern");
        QTest::newRow("a parameter") << "model.language_model.layers.%1.self_attn.%2_proj.weight";
        QTest::newRow("an input of Dynamo")
            << "l_self_modules_layers_modules_%1_modules_attention_modules_%2_parameters_weight_";
        QTest::newRow("a kernel") << "void at::native::vectorized_elementwise_kernel<%1, at::native::%2<float>, "
                                     "std::array<char*, 3ul> >(int)";
        QTest::newRow("a sentence")
            << "The result of a node in layer %1 is copied to device %2 in every step of the loop";
        QTest::newRow("one is the start of another") << "triton_poi_fused_add_mul_native_layer_norm_%2_view%1";
    }

    void shortenedNamesStillDiffer()
    {
        QFETCH(QString, pattern);
        QStringList names;
        for (const char* number : {"1", "11", "12", "2"}) {
            for (const char* letter : {"q", "k", "v"})
                names << pattern.arg(number, letter);
        }
        const QFontMetrics metrics(sansFont(13));
        for (int width = 110; width < 700; width += 30) {
            QSet<QString> shown;
            for (const QString& name : names) {
                const QString text = shortened(name, names, metrics, width);
                QVERIFY2(metrics.horizontalAdvance(text) <= width, qPrintable(text));
                QCOMPARE(text == name, metrics.horizontalAdvance(name) <= width);
                shown << text;
            }
            QVERIFY2(shown.size() == names.size(), qPrintable(shown.values().join('\n')));
        }
    }

    void rowsOfLongNamesLookDifferent()
    {
        WindowDriver user;
        user.window.resize(Smallest);
        std::string text = "def forward(self, x: \"f32[8]\"):\n";
        for (const char* part : {"first", "second", "third"}) {
            const std::string name =
                concat("a_start_that_all_these_names_share_", part, "_and_an_end_that_they_share_as_well");
            text += concat("    ", name, ": \"f32[8]\" = torch.ops.mine.", name, ".default(x)\n");
        }
        user.paste(text + "    return x\n");
        for (const char* name : {"operators", "outline"}) {
            auto& list = user.find<QTreeView>(name);
            QList<QImage> rows;
            for (int row = 0; row < list.model()->rowCount(); ++row) {
                const QImage picture = list.viewport()->grab(list.visualRect(list.model()->index(row, 0))).toImage();
                QVERIFY2(!rows.contains(picture), name);
                rows << picture;
            }
            QVERIFY(rows.size() >= 3);
        }
    }

    void theExportDialogNamesItsControls()
    {
        WindowDriver user;
        user.open(fixturePath("graphs/batch.txt"));
        user.choose("Export Diagram");
        checkControls(user.find<QWidget>("exportDialog"));
    }

    void noTwoCommandsShareAKey()
    {
        const WindowDriver user;
        QStringList keys;
        collectKeys(user.window.menuBar()->actions(), keys);
        QVERIFY(keys.size() > 30);
        for (const QString& key : keys)
            QVERIFY2(keys.count(key) == 1, qPrintable(key));
    }

    void theLayoutIsRemembered()
    {
        const QTemporaryDir home;
        QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, home.path());
        qputenv("XDG_DATA_HOME", home.path().toUtf8());
        const auto outlineWidth = [](std::optional<int> wanted) {
            MainWindow window;
            window.show();
            window.document().openSources({.textName = "text", .text = layeredModel(1)});
            auto* columns = window.findChild<QSplitter*>("left");
            if (!QTest::qWaitFor([&] { return columns->isVisible() && !window.view().isBusy(); }))
                return -1;
            if (wanted) {
                QSplitterHandle* handle = columns->handle(1);
                const QPoint target(*wanted - columns->sizes()[0], 5);
                QTest::mousePress(handle, Qt::LeftButton, {}, {handle->width() / 2, 5});
                QTest::mouseMove(handle, target);
                QTest::mouseRelease(handle, Qt::LeftButton, {}, target);
                window.resize(window.size() + QSize(100, 0));
                QApplication::processEvents();
            }
            const int width = columns->sizes()[0];
            window.close();
            return width;
        };
        const int chosen = outlineWidth(300);
        QVERIFY(chosen > 290 && chosen < 310);
        QCOMPARE(outlineWidth(std::nullopt), chosen);
    }
};

QTEST_MAIN(TestUsability)
#include "TestUsability.moc"
#include "ui/panels/Shortening.h"
#include "ui/window/TopBar.h"
