#include <QTest>

#include "tests/app/RunProgram.h"
#include "tests/support/Support.h"

#include <QDir>
#include <QMimeDatabase>
#include <QRegularExpression>
#include <QTemporaryDir>

using namespace fxlens::test;

/// What `cmake --install` puts in place. tests/install/run tries the Debian package.
class TestInstall : public QObject
{
    Q_OBJECT

    QTemporaryDir m_prefix;

    [[nodiscard]] QString program() const { return m_prefix.filePath("bin/fxlens"); }

    [[nodiscard]] QByteArray completionsOf(const QString& line) const
    {
        const QString script = "source \"$0\"; COMP_WORDS=(\"$@\"); COMP_CWORD=$(($# - 1));"
                               "_fxlens \"$1\" \"${@: -1}\" \"${@: -2:1}\"; echo -n \"${COMPREPLY[*]}\"";
        return runProgram(
                   "bash",
                   QStringList{"-c", script, m_prefix.filePath("share/bash-completion/completions/fxlens"), program()} +
                       line.split(' '))
            .out;
    }

private slots:
    void initTestCase()
    {
        const Outcome installed =
            runProgram(FXLENS_CMAKE, {"--install", FXLENS_BUILD_DIR, "--prefix", m_prefix.path()});
        QVERIFY2(installed.status == 0, installed.err);
    }

    void checksAndExportsItsOwnSample()
    {
        const QString sample = m_prefix.filePath("share/fxlens/samples/host-sync.txt");
        QCOMPARE(runProgram(program(), {"check", sample, "--fail-on", "warning"}).status, 1);
        QCOMPARE(runProgram(program(), {"export", sample, "-o", m_prefix.filePath("out.svg")}).status, 0);
        QVERIFY(contentsOf(m_prefix.filePath("out.svg")).contains(">quantile<"));
    }

    void needsNeitherCudaNorTheCheckout()
    {
        const QByteArray libraries = runProgram("ldd", {program()}).out;
        QVERIFY(libraries.contains("libQt6Widgets"));
        for (const QByteArray& absent : {QByteArray("libcud"), QByteArray("not found"), sourcePath("").toUtf8()})
            QVERIFY2(!libraries.contains(absent), libraries);
    }

    void manPageHasEveryCommandAndFlag()
    {
        const QString page = QString(runProgram("gzip", {"-dc", m_prefix.filePath("share/man/man1/fxlens.1.gz")}).out)
                                 .remove("\\&")
                                 .remove('\\');
        const QList<QByteArray> commands = completionsOf("").split(' ');
        QVERIFY(commands.contains("info") && commands.contains("layout"));
        for (const QByteArray& command : commands) {
            QVERIFY2(page.contains("fB" + command + "fR"), command);
            for (const auto& flag : QRegularExpression("--[a-z-]+").globalMatch(run({command, "--help"}).out))
                QVERIFY2(page.contains(flag.captured()), qPrintable(flag.captured()));
        }
        QVERIFY(!page.contains('@'));
    }

    void bashCompletes_data()
    {
        QTest::addColumn<QString>("line");
        QTest::addColumn<QByteArray>("expected");
        QTest::newRow("a command") << "ex" << QByteArray("export");
        QTest::newRow("a flag of that command") << "check --fail" << QByteArray("--fail-on");
        QTest::newRow("no flag of another") << "info --fail" << QByteArray("");
        QTest::newRow("a flag with a short form") << "convert --out" << QByteArray("--output");
        QTest::newRow("a flag of the window") << "model.txt --scr" << QByteArray("--screenshot");
        QTest::newRow("a choice") << "export --theme " << QByteArray("light dark");
        QTest::newRow("files are left to the shell") << "export mod" << QByteArray("");
    }

    void bashCompletes()
    {
        QFETCH(QString, line);
        QFETCH(QByteArray, expected);
        QCOMPARE(completionsOf(line), expected);
    }

    void desktopKnowsTheProgramAndItsFiles()
    {
        const QByteArray desktop = contentsOf(m_prefix.filePath("share/applications/fxlens.desktop"));
        QVERIFY(desktop.contains("\nIcon=fxlens\n"));
        QVERIFY(QFile::exists(m_prefix.filePath("share/icons/hicolor/scalable/apps/fxlens.svg")));
        qputenv("XDG_DATA_HOME", m_prefix.filePath("share").toUtf8());
        const QMimeDatabase types;
        for (const char* name : {"a.fxlens", "a.fxlens.json", "a.pt2", "a.onnx"})
            QVERIFY2(desktop.contains(types.mimeTypeForFile(name, QMimeDatabase::MatchExtension).name().toUtf8() + ';'),
                     name);
    }
};

QTEST_GUILESS_MAIN(TestInstall)
#include "TestInstall.moc"
