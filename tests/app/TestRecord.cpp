#include <QTest>

#include "tests/app/RunProgram.h"
#include "tests/support/Support.h"

#include <QDir>
#include <QProcess>
#include <QTemporaryDir>
#include <csignal>

using namespace fxlens::test;

/// What `fxlens record` does with any command. tests/python/test_record.py records PyTorch.
class TestRecord : public QObject
{
    Q_OBJECT

    QTemporaryDir m_folder;

private slots:
    void passesArgumentsStreamsAndStatusThrough()
    {
        const Outcome outcome = run({"record", "-o", m_folder.filePath("out"), "--", "sh", "-c",
                                     "cat; printf '<%s>' \"$@\"; exit 7", "sh", "[1,2]", "", "--", "-o", "info"},
                                    "typed");
        QCOMPARE(outcome.out, "typed<[1,2]><><--><-o><info>");
        QCOMPARE(outcome.status, 7);
        QVERIFY2(outcome.err.contains("nothing was recorded: no Python"), outcome.err);
        QVERIFY(!QFile::exists(m_folder.filePath("out")));
    }

    void passesSignalsOnAndCleansUp()
    {
        QProcess record;
        record.start(programPath(), {"record", "--", "sh", "-c",
                                     "trap 'exit 9' TERM; echo \"${PYTHONPATH%%:*}\"; while :; do sleep 0.05; done"});
        QVERIFY(record.waitForReadyRead());
        const QDir recorder(record.readLine().trimmed());
        QVERIFY(recorder.exists("sitecustomize.py") && recorder.exists("fxlens/_record.py"));
        record.terminate();
        QVERIFY(record.waitForFinished());
        QCOMPARE(record.exitCode(), 9);
        QVERIFY(!recorder.exists());
    }

    void endsByTheCommandsSignal()
    {
        QProcess record;
        record.start(programPath(), {"record", "--", "sh", "-c", "kill -TERM $$"});
        QVERIFY(record.waitForFinished());
        QCOMPARE(record.exitStatus(), QProcess::CrashExit);
        QCOMPARE(record.exitCode(), SIGTERM);
    }

    void refusesAnotherFileBeforeItRuns_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("output");
        QTest::newRow("other JSON") << "config.json"
                                    << "config.json";
        QTest::newRow("the script") << "train.py"
                                    << "train.py";
        QTest::newRow("a file as a folder") << "notes"
                                            << "notes/run.json";
    }

    void refusesAnotherFileBeforeItRuns()
    {
        QFETCH(QString, name);
        QFETCH(QString, output);
        QFile file(m_folder.filePath(name));
        QVERIFY(file.open(QIODevice::WriteOnly) && file.write("{}") == 2 && file.flush());
        const Outcome outcome = run({"record", "-o", m_folder.filePath(output), "--", "echo", "ran"});
        QCOMPARE(outcome.status, 2);
        QCOMPARE(outcome.out, "");
        QCOMPARE(contentsOf(file.fileName()), "{}");
    }

    void explainsBadUsage()
    {
        QVERIFY(run({"record"}).err.contains("fxlens record -- python"));
        QVERIFY(run({"record", "python", "-m", "train"}).err.contains("fxlens record -- python"));
        QVERIFY(run({"record", "--", "no-such-python"}).err.contains("cannot run no-such-python"));
    }
};

QTEST_GUILESS_MAIN(TestRecord)
#include "TestRecord.moc"
