#include <QTest>

#include "core/io/Open.h"
#include "core/workspace/OutputFile.h"
#include "core/workspace/Workspace.h"
#include "tests/app/RunProgram.h"
#include "tests/support/Support.h"

#include <QDir>
#include <QProcess>
#include <QTemporaryDir>
#include <csignal>
#include <filesystem>
#include <set>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace fxlens;
using namespace fxlens::test;
namespace fs = std::filesystem;

/// No write loses anything. Each test runs in a folder of its own, with `g.txt` in it.
class TestOutputs : public QObject
{
    Q_OBJECT

    using Status = struct stat;
    using Snapshot = QMap<QString, QByteArray>;

    std::optional<QTemporaryDir> m_folder;

    static void write(const QString& name, const QByteArray& contents)
    {
        QFile file(name);
        QVERIFY(file.open(QIODevice::WriteOnly) && file.write(contents) == contents.size());
    }

    /// Every file of the folder, hidden ones too.
    static Snapshot snapshot()
    {
        Snapshot files;
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator("."))
            files[qt(entry.path().string())] = entry.is_regular_file() ? contentsOf(qt(entry.path().string())) : "";
        return files;
    }

    /// Runs a line of shell, in which `fxlens` is the program.
    static Outcome shell(const QString& line)
    {
        return runProgram("sh", {"-c", "fxlens() { \"$0\" \"$@\"; }; set -e; " + line, programPath()});
    }

    /// Runs a command whose files cannot grow past `room` bytes, as on a disk that fills up.
    static Outcome runWithRoom(const QString& command, qsizetype room)
    {
        QProcess process;
        process.setChildProcessModifier([room] {
            const rlimit limit{static_cast<rlim_t>(room), static_cast<rlim_t>(room)};
            setrlimit(RLIMIT_FSIZE, &limit);
        });
        process.start(programPath(), command.split(' '));
        const bool exited = process.waitForFinished(120000) && process.exitStatus() == QProcess::NormalExit;
        return {exited ? process.exitCode() : -1, process.readAllStandardOutput(), process.readAllStandardError()};
    }

private slots:
    void initTestCase() { qputenv("QT_QPA_PLATFORM", "offscreen"); }

    void init()
    {
        QVERIFY(QDir::setCurrent(m_folder.emplace().path()));
        write("g.txt", contentsOf(fixturePath("graphs/detour.txt")));
    }

    void cleanup()
    {
        QDir::setCurrent(QDir::tempPath());
        fs::remove_all(m_folder->path().toStdString()); // QTemporaryDir cannot name every file
    }

    void fullDiskLeavesTheOldFile_data()
    {
        QTest::addColumn<QString>("command");
        QTest::newRow("workspace") << "info g.txt --save o.fxlens";
        QTest::newRow("plan") << "sharding g.txt --mesh tp=2 --save-plan o.json";
        QTest::newRow("graph file") << "convert g.txt -o o.json";
        QTest::newRow("converted DOT") << "convert g.txt -o o.dot";
        QTest::newRow("SVG") << "export g.txt -o o.svg";
        QTest::newRow("PNG") << "export g.txt --scale 0.5 -o o.png";
        QTest::newRow("PDF") << "export g.txt -o o.pdf";
        QTest::newRow("DOT") << "export g.txt -o o.dot";
        QTest::newRow("diff") << "diff g.txt g.txt -o o.svg";
        QTest::newRow("screenshot") << "g.txt --screenshot o.png";
    }

    void fullDiskLeavesTheOldFile()
    {
        QFETCH(QString, command);
        const QString name = command.section(' ', -1);
        QCOMPARE(run(command.split(' ')).status, 0);
        const qsizetype size = contentsOf(name).size();
        write(name, contentsOf(name) + "what only the old file has");
        const Snapshot before = snapshot();
        std::set<qsizetype> rooms{1, 4096, 16384, size - 1};
        for (int part = 0; part < 8; ++part)
            rooms.insert(size * part / 8);
        rooms.erase(rooms.lower_bound(size), rooms.end());
        for (const qsizetype room : rooms) {
            const Outcome outcome = runWithRoom(command, room);
            QVERIFY2(outcome.status == 2 && outcome.err.contains(name.toUtf8() + ": cannot write it") &&
                         !outcome.out.contains("Wrote"),
                     QByteArray::number(room) + " bytes: " + outcome.err);
            QVERIFY(snapshot() == before);
        }
        QCOMPARE(runWithRoom(command, size).status, 0);
        QCOMPARE(contentsOf(name).size(), size);
    }

    /// Also at the edges of the buffer, which the files above do not fill.
    void piecesFailAtEveryCount()
    {
        write("o.csv", "old");
        const std::string piece(1000, 'x');
        const auto produce = [&](const OutputFile::Sink& sink) {
            for (int count = 0; count < 200; ++count)
                sink(piece);
        };
        rlimit usual{};
        getrlimit(RLIMIT_FSIZE, &usual);
        std::signal(SIGXFSZ, SIG_IGN);
        int failures = 0;
        for (rlim_t room = 0; room < 200000; room += 500) {
            const rlimit limit{room, usual.rlim_max};
            setrlimit(RLIMIT_FSIZE, &limit);
            try {
                OutputFile({"o.csv", FileKind::Csv, {}}, produce).commit();
            } catch (const std::runtime_error&) {
                ++failures;
            }
            setrlimit(RLIMIT_FSIZE, &usual);
        }
        std::signal(SIGXFSZ, SIG_DFL);
        QCOMPARE(failures, 400);
        QCOMPARE(contentsOf("o.csv"), "old");
        OutputFile({"o.csv", FileKind::Csv, {}}, produce).commit();
        QCOMPARE(contentsOf("o.csv"), QByteArray(200000, 'x'));
    }

    void nothingChanges_data()
    {
        QTest::addColumn<QString>("setUp");
        QTest::addColumn<QString>("command");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* name, const QString& setUp, const QString& command, const QString& message) {
            QTest::newRow(name) << setUp << command << message;
        };
        const QString dot = "echo 'digraph { a -> b }' >g.dot; ";
        const QString plan = "fxlens sharding g.txt --mesh tp=2 --save-plan p.json --save w.fxlens";
        const QString input = "it is an input";
        row("export", dot, "export g.dot -o ./g.dot", input);
        row("link to the input", dot + "ln -s g.dot o.dot", "export g.dot -o o.dot", input);
        row("input is a link", dot + "ln -s g.dot i.dot", "convert i.dot -o g.dot", input);
        row("hard link", dot + "ln g.dot o.dot", "export g.dot -o o.dot", input);
        row("standard input", dot, "export - -o g.dot <g.dot", input);
        row("second of a diff", dot, "diff g.txt g.dot -o g.dot", input);
        row("file of a folder", dot + "mkdir -p run/0; mv g.dot run/0", "export run -o run/0/g.dot", input);
        row("linked from a folder", dot + "mkdir run; ln -s ../g.dot run", "export run -o g.dot", input);
        row("workspace's source", dot + "fxlens info g.dot --save w.fxlens", "export w.fxlens -o g.dot", input);
        row("source in a diff", dot + "fxlens info g.dot --save w.fxlens", "diff g.txt w.fxlens -o g.dot", input);
        row("workspace in a diff", plan, "diff g.txt w.fxlens --save w.fxlens", input);
        row("other workspace", plan + "; cp w.fxlens v.fxlens", "info v.fxlens --workspace w.fxlens --save v.fxlens",
            input);
        row("graph file", "fxlens convert g.txt -o g.json", "convert g.json --graph 0 -o g.json", input);
        row("screenshot", "", "g.txt --screenshot g.txt", input);
        row("plan", plan, "sharding g.txt --plan p.json --save p.json", input);
        row("pinned plan", plan, "sharding g.txt --mesh dp=2 --compare p.json --save-plan p.json", input);
        row("names", "echo torch.add >n.fxlens", "allowlist --names n.fxlens --save n.fxlens", input);
        row("own workspace", plan, "sharding w.fxlens --save-plan w.fxlens", input);

        row("forgotten name", "cp g.txt a.txt", "check --save a.txt g.txt", "is not a workspace");
        row("graph under a picture's name", "cp g.txt a.svg", "export g.txt -o a.svg", "is not an SVG");
        row("screenshot over notes", "echo notes >a.txt", "g.txt --screenshot a.txt", "is not a PNG");
        row("plan over a graph", "fxlens convert g.txt -o g.json", "sharding g.txt --mesh tp=2 --save-plan g.json",
            "is not a sharding plan");
        row("graph over a plan", plan, "convert g.txt -o p.json", "is not a graph file");
        row("graph over other JSON", "echo '{\"layers\": 2}' >c.json", "convert g.txt -o c.json",
            "is not a graph file");
        row("pipe", "mkfifo o.svg", "export g.txt -o o.svg", "pipe or a device");
        row("folder", "mkdir o.svg", "export g.txt -o o.svg", "is a folder");
        row("one name twice", "", "export g.txt -o o.svg --save ./o.svg", "two outputs");

        row("later failure", plan, "sharding w.fxlens --mesh tp=4 --ranks nothing --save w.fxlens", "no node");
        row("second output fails", plan, "export w.fxlens --title new --save w.fxlens -o no/o.svg", "cannot write it");
        row("full standard output", plan, "info w.fxlens --graph 0 --save w.fxlens >/dev/full", "standard output");
        row("closed standard output", "", "convert g.txt -o o.json >&-", "standard output");
        row("script to a full disk", "", "script --disallow torch.sin >/dev/full", "standard output");
        row("help to a full disk", "", "--help >/dev/full", "standard output");
    }

    void nothingChanges()
    {
        QFETCH(QString, setUp);
        QFETCH(QString, command);
        QFETCH(QString, message);
        QCOMPARE(shell(setUp).status, 0);
        const Snapshot before = snapshot();
        const Outcome outcome = shell("fxlens " + command);
        QVERIFY2(outcome.status == 2 && outcome.err.contains(message.toUtf8()), outcome.err);
        QVERIFY(snapshot() == before);
    }

    void ownKindIsReplaced()
    {
        const Outcome outcome = shell("mkdir run; cp g.txt run; touch empty; echo old >run/o.svg;"
                                      "for size in 2 4; do"
                                      "  fxlens export run -o run/o.svg --mesh tp=$size --save run/w.fxlens;"
                                      "  fxlens sharding run/w.fxlens --save-plan run/p.json --save empty; "
                                      "done;"
                                      "fxlens sharding g.txt --plan run/p.json --mesh tp=8 --save-plan run/p.json;"
                                      "fxlens info g.txt --workspace empty --save empty");
        QVERIFY2(outcome.status == 0, outcome.err);
        QVERIFY(contentsOf("run/o.svg").contains("<svg") && contentsOf("run/p.json").contains("\"size\": 8"));
        QCOMPARE(readWorkspace("empty").settings.sharding.plan.mesh.at(0).size, 4);
    }

    void modeAndOwnerStay()
    {
        write("o.csv", "old");
        const uid_t owner = geteuid() == 0 ? 1234 : geteuid();
        const gid_t group = geteuid() == 0 ? 5678 : getegid();
        QVERIFY(chown("o.csv", owner, group) == 0 && chmod("o.csv", 0640) == 0);
        writeFile({"o.csv", FileKind::Csv, {}}, "new");
        Status status{};
        QVERIFY(stat("o.csv", &status) == 0 && contentsOf("o.csv") == "new");
        QVERIFY((status.st_mode & 0777) == 0640 && status.st_uid == owner && status.st_gid == group);
    }

    void linkedWorkspaceFindsItsSources()
    {
        const Outcome outcome = shell("mkdir -p far/away; ln -s ../../w.fxlens far/away/w.fxlens;"
                                      "fxlens info g.txt --save far/away/w.fxlens;"
                                      "fxlens info far/away/w.fxlens --save far/away/w.fxlens; fxlens info w.fxlens");
        QVERIFY2(outcome.status == 0, outcome.err);
        QVERIFY(fs::is_symlink("far/away/w.fxlens") && contentsOf("w.fxlens").contains("\"path\": \"g.txt\""));
    }

    void namesNeedNotBeUtf8()
    {
        const Outcome outcome = shell("n=$(printf 'caf\\351'); mv g.txt $n.txt;"
                                      "fxlens export $n.txt -o $n.svg --save $n.fxlens;"
                                      "fxlens $n.fxlens --screenshot $n.png");
        QVERIFY2(outcome.status == 0, outcome.err);
        QVERIFY(fs::exists("caf\xE9.svg") && fs::exists("caf\xE9.png"));
    }

    void picturesKeepTheSourceToThemselves()
    {
        write("g.txt", contentsOf("g.txt").replace("model.py", "/home/ada/secret/model.py"));
        const QString graph = m_folder->filePath("g.txt");
        for (const char* name : {"o.svg", "o.dot", "o.pdf", "o.png"}) {
            QCOMPARE(run({"export", graph, "--no-findings", "-o", name}).status, 0);
            for (const QByteArray& secret : QByteArrayList{"x @ w", "model.py", m_folder->path().toUtf8()})
                QVERIFY2(!contentsOf(name).contains(secret), name + (' ' + secret));
        }
        QCOMPARE(shell("fxlens export g.txt --source -o o.svg --save w.fxlens; fxlens export w.fxlens -o o.svg").status,
                 0);
        QVERIFY(contentsOf("o.svg").contains("model.py:7  y = x @ w") && !contentsOf("o.svg").contains("secret"));
    }

    void comparisonIsTitledWithoutAbsolutePaths()
    {
        QCOMPARE(shell("mkdir a b; cp g.txt a; cp g.txt b; fxlens diff $PWD/a/g.txt $PWD/b/g.txt -o o.dot").status, 0);
        QVERIFY(contentsOf("o.dot").contains("Changes from a/g.txt to b/g.txt"));
    }

    /// At this scale the window's pixels take 8 GB.
    void screenshotSaysThatMemoryRanOut()
    {
        if (shell("ulimit -v 2000000; fxlens --version").status != 0)
            QSKIP("this build, as with a sanitizer, does not start under a limit on its address space");
        const Outcome outcome = shell("ulimit -v 2000000; export QT_SCALE_FACTOR=40; fxlens g.txt --screenshot o.png");
        QVERIFY2(outcome.status == 2 && outcome.err.contains("not enough memory"), outcome.err);
        QVERIFY(!QFile::exists("o.png"));
    }

    void pipedWorkspaceHasNoAbsolutePaths_data()
    {
        QTest::addColumn<QByteArray>("given");
        QTest::addColumn<QString>("kept");
        const auto row = [](const char* name, const QByteArray& given, const QString& kept) {
            QTest::newRow(name) << given << kept;
        };
        row("project", "/home/ada/work/llama/model.py", "./llama/model.py");
        row("home", "/home/ada/model.py", "model.py");
        row("package", "/home/ada/venv/site-packages/torch/nn/linear.py", "site-packages/torch/nn/linear.py");
        row("Windows", R"(C:\\Users\\ada\\llama\\model.py)", "./llama/model.py");
        row("relative", "a/b/c/model.py", "a/b/c/model.py");
    }

    void pipedWorkspaceHasNoAbsolutePaths()
    {
        QFETCH(QByteArray, given);
        QFETCH(QString, kept);
        QByteArray graph = R"({"format": "fxlens-graph", "version": 1,
            "notices": [{"code": "graph-break", "severity": "note", "message": "at PATH:3", "file": "/home/ada/log"}],
            "graphs": [{"nodes": [{"name": "/layer/Conv", "source": {"file": "PATH", "line": 3}}]}]})";
        QCOMPARE(run({"info", "-", "--save", "w.fxlens"}, graph.replace("PATH", given)).status, 0);
        QVERIFY2(!contentsOf("w.fxlens").contains("ada"), contentsOf("w.fxlens"));
        const Document document = openSources(readWorkspace("w.fxlens").sources);
        QCOMPARE(qt(document.graphs[0].name(NodeId(0))), "/layer/Conv");
        QCOMPARE(qt(document.graphs[0].source(NodeId(0))->file), kept);
    }

    void badEntriesDoNotRefuseAFolder()
    {
        QCOMPARE(shell("mkdir -p run/shut; cp g.txt run; cd run; ln -s loop loop; ln -s no gone; ln -s . up;"
                       "mkfifo pipe; chmod 0 shut; chmod a+rX .. . g.txt")
                     .status,
                 0);
        const bool isRoot = geteuid() == 0; // whom no folder is shut to
        QVERIFY(!isRoot || seteuid(65534) == 0);
        const Document document = [&] {
            const auto restore =
                qScopeGuard([&] { QVERIFY((!isRoot || seteuid(0) == 0) && chmod("run/shut", 0700) == 0); });
            return openFiles({"run"});
        }();
        QCOMPARE(document.graphs.size(), 1U);
        QCOMPARE(document.notices.size(), 1U);
        QCOMPARE(qt(document.notices[0].file + ": " + document.notices[0].message),
                 "run/shut: cannot read it: Permission denied");
    }

    void dotEndsWithTheProgram()
    {
        write("dot", "#!/bin/sh\necho $$ >pid.tmp; mv pid.tmp pid; exec sleep 60\n");
        QCOMPARE(chmod("dot", 0700), 0);
        QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
        environment.insert("PATH", m_folder->path() + ':' + environment.value("PATH"));
        QProcess program;
        program.setProcessEnvironment(environment);
        program.start(programPath(), {"layout", "g.txt", "--layout", "dot"});
        QTRY_VERIFY_WITH_TIMEOUT(QFile::exists("pid"), 60000);
        const auto runs = [status = "/proc/" + contentsOf("pid").trimmed() + "/stat"] {
            const QByteArray state = contentsOf(status).split(' ').value(2);
            return !state.isEmpty() && state != "Z";
        };
        QVERIFY(runs());
        program.kill();
        QVERIFY(program.waitForFinished());
        QTRY_VERIFY(!runs());
    }
};

QTEST_GUILESS_MAIN(TestOutputs)
#include "TestOutputs.moc"
