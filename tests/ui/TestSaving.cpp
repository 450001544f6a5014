#include <QTest>

#include "tests/support/Support.h"
#include "tests/ui/WindowDriver.h"
#include "ui/panels/cycles/CyclesEdits.h"
#include "ui/session/Comparison.h"
#include "ui/window/FileActions.h"
#include "ui/window/PictureActions.h"
#include "ui/window/WorkspaceActions.h"

#include <QApplication>
#include <QCheckBox>
#include <QDir>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QListView>
#include <QMessageBox>
#include <QPushButton>
#include <QRegularExpression>
#include <QSettings>
#include <QStandardPaths>
#include <csignal>
#include <filesystem>
#include <sys/resource.h>

using namespace fxlens;
using namespace fxlens::test;

/// The window loses neither the user's edits nor their files.
class TestSaving : public QObject
{
    Q_OBJECT

    static constexpr const char* Chain = "digraph { a -> b -> c }";
    QTemporaryDir m_home;

    /// Runs `act`, gives `answer` to each question and `file` to each file dialog, and returns the questions.
    static QStringList answering(QMessageBox::StandardButton answer, const std::function<void()>& act,
                                 const QString& file = {})
    {
        QStringList questions;
        QTimer timer;
        connect(&timer, &QTimer::timeout, &timer, [&] {
            if (auto* box = qobject_cast<QMessageBox*>(QApplication::activeModalWidget())) {
                questions << box->text();
                box->button(answer)->click();
            } else if (auto* dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget())) {
                dialog->setOption(QFileDialog::DontConfirmOverwrite);
                dialog->findChild<QListView*>("listView")->clearSelection();
                dialog->findChild<QLineEdit*>("fileNameEdit")->setText(file);
                static_cast<QDialog*>(dialog)->accept();
            }
        });
        timer.start(0);
        act();
        return questions;
    }

    static void pressSave(MainWindow& window) { window.findChild<QAction*>("Save Workspace")->trigger(); }

    static void open(MainWindow& window, const QString& path)
    {
        window.show();
        window.files().open({path});
        QTRY_VERIFY(!window.view().isBusy() && window.view().scene());
    }

    /// Makes `a` wait for another node.
    static void edit(MainWindow& window, const char* needed)
    {
        const Graph& graph = window.document().model()->graph;
        addDependency(window.document(), window.edits(), graph.find("a"), graph.find(needed));
    }

    static QString neededIn(const QString& workspace)
    {
        QString names;
        for (const Dependency& dependency : readWorkspace(workspace.toStdString()).settings.dependencies)
            names += qt(dependency.needed);
        return names;
    }

    static QString savedWorkspace(WindowDriver& user)
    {
        user.open(user.write("g.dot", Chain));
        const QString path = user.folder.filePath("w.fxlens");
        answering(
            QMessageBox::Cancel, [&] { pressSave(user.window); }, path);
        return path;
    }

    static QStringList recoveryCopies()
    {
        const QDir folder(QStandardPaths::writableLocation(QStandardPaths::AppLocalDataLocation) + "/recovery");
        return folder.entryList({"*.fxlens"}).replaceInStrings(QRegularExpression("^"), folder.path() + '/');
    }

    /// Until the result dies, no file can grow past `room` bytes.
    [[nodiscard]] static auto fillDisk(qsizetype room)
    {
        rlimit usual{};
        getrlimit(RLIMIT_FSIZE, &usual);
        const rlimit limit{static_cast<rlim_t>(room), usual.rlim_max};
        setrlimit(RLIMIT_FSIZE, &limit);
        return qScopeGuard([usual] { setrlimit(RLIMIT_FSIZE, &usual); });
    }

private slots:
    void initTestCase()
    {
        qputenv("XDG_DATA_HOME", m_home.path().toUtf8());
        QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, m_home.path());
        QCoreApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
        std::signal(SIGXFSZ, SIG_IGN);
    }

    void failedSaveKeepsTheEditsAndTheirCopy()
    {
        WindowDriver user;
        const QString path = savedWorkspace(user);
        const QByteArray before = contentsOf(path);
        MainWindow window;
        open(window, path);
        edit(window, "c");
        QTRY_COMPARE(recoveryCopies().size(), 1);
        const QLabel& banner = *window.findChild<QLabel*>("bannerText");
        QTRY_VERIFY(!window.view().isBusy());
        for (qsizetype room = 0; room <= before.size(); room += 16) {
            {
                const auto full = fillDisk(room);
                pressSave(window);
            }
            QVERIFY2(banner.text().contains("w.fxlens: cannot write it"), qPrintable(banner.text()));
            QVERIFY(window.isWindowModified() && contentsOf(path) == before);
            QCOMPARE(neededIn(recoveryCopies().value(0)), "c");
        }
        {
            const auto full = fillDisk(100);
            answering(QMessageBox::Save, [&] { window.close(); });
            edit(window, "b");
            QTRY_VERIFY(banner.text().contains("would not survive a crash"));
        }
        QVERIFY(window.isVisible());
        QCOMPARE(neededIn(recoveryCopies().value(0)), "c");

        pressSave(window);
        QCOMPARE(neededIn(path), "cb");
        QVERIFY(!window.isWindowModified() && recoveryCopies().isEmpty());
    }

    void secondWindowAsksBeforeItReplaces()
    {
        WindowDriver first;
        const QString path = savedWorkspace(first);
        WindowDriver second;
        second.open(path);
        edit(first.window, "b");
        edit(second.window, "c");
        QCOMPARE(answering(QMessageBox::Cancel, [&] { pressSave(first.window); }), QStringList());

        QVERIFY(answering(QMessageBox::Cancel, [&] { pressSave(second.window); }).value(0).contains("has changed"));
        QVERIFY(neededIn(path) == "b" && second.window.isWindowModified());
        QCOMPARE(answering(QMessageBox::Yes, [&] { pressSave(second.window); }).size(), 1);
        QCOMPARE(neededIn(path), "c");
        QCOMPARE(answering(QMessageBox::Cancel, [&] { pressSave(second.window); }), QStringList());

        const QString other = first.folder.filePath("other.fxlens");
        QCOMPARE(answering(
                     QMessageBox::No, [&] { pressSave(first.window); }, other)
                     .size(),
                 1);
        QVERIFY(neededIn(path) == "c" && neededIn(other) == "b");
    }

    void restoredEditsAskBeforeTheyReplaceALaterSave()
    {
        WindowDriver user;
        const QString path = savedWorkspace(user);
        {
            MainWindow crashing;
            open(crashing, path);
            edit(crashing, "b");
            QTRY_COMPARE(recoveryCopies().size(), 1);
            const std::string copy = recoveryCopies().front().toStdString();
            for (const char* ending : {"", ".saved", ".version"}) // as a crash leaves them
                std::filesystem::rename(copy + ending, copy + ".fxlens" + ending);
        }
        edit(user.window, "c");
        pressSave(user.window);

        MainWindow next;
        answering(QMessageBox::Yes, [&] { next.workspaces().offerRecovery(); });
        QTRY_VERIFY(next.view().scene());
        QVERIFY(answering(QMessageBox::Cancel, [&] { pressSave(next); }).value(0).contains("has changed"));
        QCOMPARE(neededIn(path), "c");
    }

    void editWhileLoadingIsAskedAbout()
    {
        WindowDriver user;
        user.open(user.write("old.dot", Chain));
        user.click("a");
        const QString other = user.write("new.dot", "digraph { x -> y }");
        const auto openAndEdit = [&] {
            user.window.files().open({other});
            edit(user.window,
                 user.window.isWindowModified() ? "b" : "c"); // before the event loop hands over the result
            user.settle();
        };
        QCOMPARE(answering(QMessageBox::Cancel, openAndEdit).size(), 1);
        QVERIFY(user.entry("a").valid() && user.window.isWindowModified());
        QCOMPARE(answering(QMessageBox::Discard, openAndEdit).size(), 2);
        QVERIFY(user.document.model()->graph.find("x").valid() && !user.window.isWindowModified());
    }

    void openFilesAreNeverReplaced()
    {
        WindowDriver user;
        const QString source = user.write("g.dot", Chain);
        const QString compared = user.write("other.dot", Chain);
        const QString notes = user.write("notes.txt", "notes");
        user.open(user.folder.path() + "/./g.dot");
        answering(
            QMessageBox::Cancel, [&] { pressSave(user.window); }, notes);
        QVERIFY2(user.banner().contains("is not a workspace"), qPrintable(user.banner()));
        user.document.compare({{compared.toStdString()}});
        user.settle();
        for (const QString& path : {source, compared}) {
            user.window.pictures().exportTo(path);
            QTRY_VERIFY(user.banner().contains(path + ": it is an input"));
            QCOMPARE(contentsOf(path), Chain);
        }
        QCOMPARE(contentsOf(notes), "notes");
    }

    void svgHasTheSourceOnlyWhenTicked()
    {
        WindowDriver user;
        user.open(fixturePath("graphs/detour.txt"));
        for (const bool ticked : {false, true}) {
            const QString path = user.folder.filePath(ticked ? "with.svg" : "without.svg");
            user.window.pictures().showDialog();
            if (ticked)
                user.find<QCheckBox>("exportSource").click();
            answering(
                QMessageBox::Cancel, [&] { user.find<QPushButton>("exportSave").click(); }, path);
            QTRY_VERIFY(QFile::exists(path));
            QCOMPARE(contentsOf(path).contains("y = x @ w"), ticked);
        }
    }

    void workspaceNameNeedNotBeUtf8()
    {
        WindowDriver user;
        const std::string path = user.folder.path().toStdString() + "/caf\xE9.fxlens";
        std::filesystem::rename(savedWorkspace(user).toStdString(), path);
        user.window.workspaces().open(readWorkspace(path), SavedFile::at(path));
        user.settle();
        edit(user.window, "c");
        pressSave(user.window);
        QCOMPARE(readWorkspace(path).settings.dependencies.size(), 1U);
        std::filesystem::remove(path); // which QTemporaryDir cannot name
    }

    /// A link in the middle of a chain changes without a word to any watched file or folder, as a file on NFS does.
    void changeThatTheKernelDoesNotAnnounceIsSeen()
    {
        WindowDriver user;
        const QTemporaryDir elsewhere;
        const QString middle = elsewhere.filePath("latest");
        const QString next = user.write("2.dot", "digraph { x -> y }");
        QVERIFY(QFile::link(user.write("1.dot", Chain), middle) && QFile::link(middle, user.folder.filePath("g.dot")));
        user.open(user.folder.filePath("g.dot"));
        QVERIFY(QFile::remove(middle) && QFile::link(next, middle));
        QTRY_VERIFY_WITH_TIMEOUT(user.document.model()->graph.find("x").valid(), 30000);
    }
};

QTEST_MAIN(TestSaving)
#include "TestSaving.moc"
