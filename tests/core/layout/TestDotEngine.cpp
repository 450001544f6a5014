// Qt comes first: the moc of Qt 6.4 cannot parse <compare> as the first standard header.
#include <QFile>
#include <QStandardPaths>
#include <QTemporaryDir>
#include <QTest>

#include "core/base/Error.h"
#include "core/layout/engine/DotEngine.h"
#include "tests/core/layout/Diagrams.h"

#include <functional>
#include <future>

#include <sys/wait.h>

using namespace fxlens;
using namespace fxlens::samples;

namespace {

/// While it lives, the PATH is one folder that holds `script` as `dot`, or nothing if `script` is empty.
class FakeDot
{
public:
    explicit FakeDot(const QByteArray& script)
    {
        QFile file(m_folder.filePath("dot"));
        if (!script.isEmpty() && file.open(QFile::WriteOnly)) {
            file.write("#!/bin/sh\nPATH=/usr/bin:/bin\n" + script + "\n");
            file.setPermissions(QFile::ReadOwner | QFile::ExeOwner);
        }
        qputenv("PATH", m_folder.path().toLocal8Bit());
    }
    ~FakeDot() { qputenv("PATH", m_path); }

    [[nodiscard]] bool hasMade(const QString& name) const { return QFile::exists(m_folder.filePath(name)); }

private:
    QTemporaryDir m_folder;
    QByteArray m_path = qgetenv("PATH");
};

/// True for a child that is still running, and for one that was never reaped.
bool hasChild()
{
    return waitpid(-1, nullptr, WNOHANG) >= 0;
}

} // namespace

class TestDotEngine : public QObject
{
    Q_OBJECT

private slots:
    void drawsRandomDiagrams_data()
    {
        QTest::addColumn<Recipe>("recipe");
        QTest::newRow("empty") << Recipe{};
        QTest::newRow("long routes") << Recipe{40, 80, 20};
        QTest::newRow("cyclic") << Recipe{15, 25, 5, true};
        QTest::newRow("nested") << Recipe{15, 18, 5, false, true};
    }

    void drawsRandomDiagrams()
    {
        if (QStandardPaths::findExecutable("dot").isEmpty())
            QSKIP("Graphviz is not installed");
        QFETCH(Recipe, recipe);
        for (unsigned seed = 0; seed < 4; ++seed) {
            const Diagram diagram = randomDiagram(recipe, seed);
            // dot rounds sizes to whole points and clips routes only roughly.
            QCOMPARE(QString::fromStdString(firstFault(diagram, layOutWithDot(diagram), 1.5)), QString());
        }
    }

    void cycleRunsUpwardWhereItIsAsked()
    {
        if (QStandardPaths::findExecutable("dot").isEmpty())
            QSKIP("Graphviz is not installed");
        Diagram diagram = flatDiagram(3, {{0, 1}, {1, 2}, {2, 0}});
        diagram.links[LinkId(1)].preferBack = true;
        const Drawing drawing = layOutWithDot(diagram);
        for (const LinkId link : diagram.links.ids())
            QCOMPARE(drawing.routes[link].back().y < drawing.routes[link].front().y, link == LinkId(1));
    }

    void namesTheCauseOfAFailure_data()
    {
        QTest::addColumn<QByteArray>("script");
        QTest::addColumn<QString>("message");
        QTest::newRow("missing")
            << QByteArray() << "cannot run dot: it is not on the PATH; install the graphviz package of apt or conda";
        QTest::newRow("fails without reading") << QByteArray("echo 'out of memory' >&2; echo more >&2; exit 3")
                                               << "dot failed with status 3: out of memory";
        QTest::newRow("dies") << QByteArray("kill -9 $$") << "dot was ended by signal 9";
        QTest::newRow("prints no layout") << QByteArray("cat") << "dot left a node out of its drawing";
    }

    void namesTheCauseOfAFailure()
    {
        QFETCH(QByteArray, script);
        QFETCH(QString, message);
        const FakeDot dot(script);
        QString cause;
        try {
            // More text than the channel holds, so that a child that quits early leaves some unsent.
            (void)layOutWithDot(flatDiagram(20'000, {}));
        } catch (const Error& error) {
            cause = error.what();
        }
        QCOMPARE(cause, message);
        QVERIFY(!hasChild());
    }

    void stopEndsTheChild()
    {
        const FakeDot dot(R"(touch "$0.started"; exec sleep 900)");
        std::stop_source stop;
        auto job = std::async(std::launch::async, [&] { return layOutWithDot(flatDiagram(1, {}), stop.get_token()); });
        const bool wasRunning =
            QTest::qWaitFor(std::bind_front(&FakeDot::hasMade, &dot, "dot.started"), 60'000) && hasChild();
        stop.request_stop();
        QVERIFY_THROWS_EXCEPTION(Cancelled, job.get());
        QVERIFY(wasRunning);
        QVERIFY(!hasChild());
    }
};

QTEST_GUILESS_MAIN(TestDotEngine)
#include "TestDotEngine.moc"
