#include <QTest>

#include "core/base/Text.h"
#include "tests/support/Models.h"
#include "tests/support/Support.h"
#include "tests/ui/WindowDriver.h"
#include "ui/panels/cycles/CyclesEdits.h"
#include "ui/window/WorkspaceActions.h"

#include <QApplication>
#include <QClipboard>
#include <QDir>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QSettings>
#include <QStandardPaths>
#include <QTimer>
#include <QTreeWidget>

using namespace fxlens;
using namespace fxlens::test;

/// The allowlist and compat panels, trying nodes as one kernel, and keeping the user's work.
class TestEditing : public QObject
{
    Q_OBJECT

    QTemporaryDir m_home;

    static QString headline(const WindowDriver& user) { return user.find<QLabel>("allowlistHeadline").text(); }

    static void pressButton(WindowDriver& user, const char* name)
    {
        QTest::mouseClick(&user.find<QPushButton>(name), Qt::LeftButton);
        user.settle();
    }

    /// Runs `act`, answers the question that it raises, and returns that question.
    static QString answering(QMessageBox::StandardButton answer, const std::function<void()>& act)
    {
        QString question;
        QTimer timer;
        connect(&timer, &QTimer::timeout, &timer, [&] {
            if (auto* box = qobject_cast<QMessageBox*>(QApplication::activeModalWidget())) {
                question = box->text();
                box->button(answer)->click();
            }
        });
        timer.start(0);
        act();
        return question;
    }

private slots:
    void initTestCase()
    {
        qputenv("XDG_DATA_HOME", m_home.path().toUtf8());
        QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, m_home.path());
    }

    void editUndoSaveAndReopen()
    {
        WindowDriver user;
        user.open(fixturePath("graphs/dynamo.txt"));
        user.chooseInContextMenu("b", "Disallow");
        QCOMPARE(headline(user), "2 graphs, 1 break · fullgraph fails");
        user.type("callableFilter", "torch.sin");
        pressButton(user, "disallow");
        QCOMPARE(headline(user), "1 graph, 2 breaks · fullgraph fails");
        user.choose("Undo");
        addDependency(user.document, user.edits, user.entry("a").node, user.entry("add").node);
        user.canvas.zoomAt({100, 100}, 1.5);
        user.settle();
        QVERIFY(user.window.isWindowModified());
        const QString path = user.folder.filePath("work.fxlens");
        QVERIFY(user.window.workspaces().saveTo(path));
        QVERIFY(!user.window.isWindowModified());

        WindowDriver later;
        later.open(path);
        QVERIFY(later.edits.settings() == user.edits.settings());
        QCOMPARE(headline(later), "2 graphs, 1 break · fullgraph fails");
        QCOMPARE(later.selected(), "b");
        QVERIFY((later.pointOn("b") - user.pointOn("b")).manhattanLength() <= 3);
        QVERIFY(later.window.windowTitle().startsWith("work.fxlens") && !later.window.isWindowModified());
    }

    void nodesAreTriedAsOneKernel()
    {
        WindowDriver user;
        const auto answer = [&] { return user.find<QLabel>("mergeAnswer").text().section(',', 0, 0); };
        user.open(fixturePath("graphs/detour.txt"));
        user.chooseInContextMenu("mm", "Try as One");
        QCOMPARE(qt(user.view.lens()->id), "cycles");
        user.type("mergeNode", "nothing");
        pressButton(user, "addToMerge");
        QCOMPARE(user.find<QLabel>("mergeProblem").text(), "No node is called 'nothing'.");
        user.type("mergeNode", "add");
        pressButton(user, "addToMerge");
        QCOMPARE(answer(), "No");
        QCOMPARE(user.document.analysis()->reportOf(user.view.lens())->marks.categoryOf(user.entry("sin").node)->hue,
                 Hue::Red);
        user.clickRow("path out and back", 2);
        QCOMPARE(user.selected(), "sin");

        pressButton(user, "addBetweenToMerge");
        QCOMPARE(answer(), "Yes");
        user.chooseInContextMenu("sin", "Remove from");
        QCOMPARE(user.find<QTreeWidget>("path out and back").topLevelItemCount(), 3);
        user.choose("Undo");
        QCOMPARE(answer(), "Yes");
        user.clickRow("nodes tried", 0, 1);
        QCOMPARE(qt(join(user.edits.settings().merge, " ")), "add down sin up");
        pressButton(user, "clearMerge");
        QVERIFY(user.edits.settings().merge.empty());

        user.click("down");
        QTest::mouseClick(&user.canvas, Qt::LeftButton, Qt::ControlModifier, user.pointOn("up"));
        pressButton(user, "addSelectionToMerge");
        QCOMPARE(qt(join(user.edits.settings().merge, " ")), "down up");
        QCOMPARE(answer(), "No");
    }

    void treeListsUsesFirstAndFlagsARejectedEdit()
    {
        WindowDriver user;
        user.open(fixturePath("graphs/dynamo.txt"));
        user.choose("Allowlist");
        auto& tree = user.find<QTreeWidget>("callables");
        QCOMPARE(tree.topLevelItemCount(), 5);
        QCOMPARE(tree.topLevelItem(0)->text(1), "1");
        QVERIFY(tree.topLevelItem(4)->childCount() > 1);
        user.type("callableFilter", "F.drop*");
        QCOMPARE(tree.topLevelItemCount(), 4);
        user.type("callableFilter", "mine.helper");
        pressButton(user, "disallow");
        QCOMPARE(user.find<QTreeWidget>("edits").topLevelItem(0)->text(1), "rejected");
        user.clickRow("edits", 0, 2);
        QVERIFY(user.edits.settings() == Settings());
    }

    void previewFollowsEditsAndCopies()
    {
        WindowDriver user;
        user.open(fixturePath("graphs/dynamo.txt"));
        user.choose("Compat");
        user.choose("Python Script");
        user.type("torch", "2.1.2");
        QTest::keyClick(&user.find<QLineEdit>("torch"), Qt::Key_Return);
        user.settle();
        QVERIFY(user.find<QLabel>("compatSummary").text().contains("lacks 1 operator"));
        pressButton(user, "copyScript");
        QVERIFY2(QApplication::clipboard()->text().contains("made for torch 2.1"),
                 qPrintable(QApplication::clipboard()->text()));

        user.type("torch", "two");
        QTest::keyClick(&user.find<QLineEdit>("torch"), Qt::Key_Return);
        QVERIFY(user.find<QLabel>("versionProblem").isVisible());
        QCOMPARE(qt(user.edits.settings().target.torch), "2.1.2");
    }

    void theScriptIsSavedButNeverOverTheUsersOwn()
    {
        WindowDriver user;
        user.open(fixturePath("graphs/dynamo.txt"));
        user.choose("Python Script");
        const auto saveAs = [&](const QString& path) {
            QTimer::singleShot(0, &user.window, [&] {
                auto* dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget());
                QVERIFY(dialog);
                dialog->setOption(QFileDialog::DontConfirmOverwrite);
                dialog->findChild<QLineEdit*>("fileNameEdit")->setText(path);
                static_cast<QDialog*>(dialog)->accept();
            });
            pressButton(user, "saveScript");
            return user.find<QLabel>("scriptOutcome").text();
        };
        const QString path = user.folder.filePath("apply.py");
        QCOMPARE(saveAs(user.folder.filePath("apply")), "Saved " + path);
        Settings settings;
        settings.allowlist.edits.push_back({AllowlistAction::Disallow, "torch.relu"});
        user.edits.edit("Disallow", settings);
        user.settle();
        QCOMPARE(saveAs(path), "Saved " + path);
        QVERIFY(contentsOf(path).contains("disallow_in_graph"));
        QCOMPARE(QString(contentsOf(path)), user.find<QPlainTextEdit>("script").toPlainText());

        const QString own = user.write("train.py", "import torch\n");
        QVERIFY(saveAs(own).contains("would be lost"));
        QCOMPARE(contentsOf(own), "import torch\n");
    }

    void closingOrOpeningAsksFirst()
    {
        WindowDriver user;
        user.paste(layeredModel(2));
        addDependency(user.document, user.edits, user.entry("x").node, user.entry("output").node);
        QVERIFY(answering(QMessageBox::Cancel, [&] { user.window.close(); }).contains("Save"));
        QVERIFY(user.window.isVisible());
        answering(QMessageBox::Cancel, [&] { user.open(fixturePath("graphs/dynamo.txt")); });
        QVERIFY(user.entry("mask").valid());
        answering(QMessageBox::Discard, [&] { user.open(fixturePath("graphs/dynamo.txt")); });
        QVERIFY(user.entry("rms_norm").valid() && !user.window.isWindowModified());
    }

    void movedSourceIsAskedFor()
    {
        WindowDriver user;
        const QString path = user.write("w.fxlens", contentsOf(fixturePath("workspace/version-1.fxlens")));
        QVERIFY(answering(QMessageBox::Cancel, [&] { user.open(path); }).contains("batch.txt"));
        QVERIFY(!user.document.model());
    }

    void unsavedEditsAreOfferedAfterACrash()
    {
        const QDir copies(QStandardPaths::writableLocation(QStandardPaths::AppLocalDataLocation) + "/recovery");
        const auto files = [&] { return QDir(copies.path()).entryList({"*.fxlens"}); };
        {
            MainWindow first;
            first.document().openSources({.textName = "pasted text", .text = "digraph { a -> b }"});
            QTRY_VERIFY(first.view().scene());
            addDependency(first.document(), first.edits(), NodeId(0), NodeId(1));
            QTRY_COMPARE(files().size(), 1);
            MainWindow second;
            QCOMPARE(answering(QMessageBox::Yes, [&] { second.workspaces().offerRecovery(); }), QString());
            QVERIFY(QFile::copy(copies.filePath(files().front()),
                                copies.filePath("crashed.fxlens"))); // as a crash leaves it
        }
        QCOMPARE(files(), QStringList{"crashed.fxlens"});

        MainWindow next;
        QVERIFY(answering(QMessageBox::Yes, [&] { next.workspaces().offerRecovery(); }).contains("unsaved edits"));
        QTRY_VERIFY(next.view().scene());
        QCOMPARE(next.edits().settings().dependencies.size(), 1U);
        QVERIFY(next.isWindowModified());
        QVERIFY(files().size() == 1 && files().front() != "crashed.fxlens");
    }
};

QTEST_MAIN(TestEditing)
#include "TestEditing.moc"
