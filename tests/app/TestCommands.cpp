#include <QTest>

#include "tests/app/RunProgram.h"
#include "tests/support/Models.h"
#include "tests/support/Support.h"

#include <QDir>
#include <QImage>
#include <QJsonArray>
#include <QJsonObject>
#include <QTemporaryDir>
#include <QXmlStreamReader>

using namespace fxlens::test;

/// What scripts rely on: flags, exit statuses, JSON fields and output files.
class TestCommands : public QObject
{
    Q_OBJECT

    const QString m_detour = fixturePath("graphs/detour.txt");
    const QByteArray m_layers = QByteArray::fromStdString(layeredModel(12));
    const QByteArray m_hostile = contentsOf(fixturePath("graphs/hostile.json"));
    QTemporaryDir m_folder;

    static QStringList namesIn(const QJsonValue& boxes)
    {
        QStringList names;
        for (const QJsonValue box : boxes.toArray())
            names << box["name"].toString();
        return names;
    }

private slots:
    void helpAndVersion()
    {
        QVERIFY(run({"--help"}).out.contains("cycles"));
        QVERIFY(run({"export", "--help"}).out.contains("--depth"));
        QVERIFY(run({"--version"}).out.startsWith("fxlens 0."));
    }

    void info()
    {
        const Outcome outcome = run({"info", "--json", m_detour, "-"}, "digraph G { a -> b; a -> b }");
        QCOMPARE(outcome.json()["engine"], "cpu");
        QCOMPARE(outcome.graph(0)["format"], "fx-python");
        QCOMPARE(outcome.graph(0)["node_count"], 10);
        QCOMPARE(outcome.graph(1)["name"], "G");
        QCOMPARE(outcome.graph(1)["edge_count"], 1);
        QCOMPARE(run({"info", "--json", "--graph", "1", m_detour, "-"}, "digraph G {}").graph()["name"], "G");
    }

    void samplesAreWrittenBesideWhatTheUserHas()
    {
        const QDir folder(m_folder.filePath("new/samples"));
        QCOMPARE(run({"samples", folder.path()}).status, 0);
        for (const QString name : {"host-sync.txt", "hang/dumps/rank_2", "fit/model.json.gz"})
            QCOMPARE(contentsOf(folder.filePath(name)), contentsOf(sourcePath("resources/samples/" + name)));
        QVERIFY(!run({"samples", folder.path()}).out.contains("Kept"));

        QVERIFY(QFile::resize(folder.filePath("fit/model.py"), 3));
        QVERIFY(QFile::remove(folder.filePath("host-sync.txt")));
        QVERIFY(run({"samples", folder.path()}).out.contains("fit/model.py, which differs"));
        QCOMPARE(contentsOf(folder.filePath("fit/model.py")).size(), 3);
        QVERIFY(folder.exists("host-sync.txt"));

        const Outcome refused = run({"samples", folder.filePath("host-sync.txt")});
        QCOMPARE(refused.status, 2);
        QVERIFY2(refused.err.contains("cannot make the folder"), refused.err);
    }

    void dumpsOfAHungJob()
    {
        const QString job = fixturePath("hangs/skipped");
        const auto hang = run({"cycles", job, "--json"}).json()["hang"].toObject();
        QCOMPARE(hang["verdict"], "missing");
        QCOMPARE(textOf(hang["ranks"]), "[2]");
        QCOMPARE(run({"check", job}).status, 1);
        QVERIFY(run({"layout", job, "--json"}).out.contains("\"ranks 1, 3\""));
        QVERIFY(run({"memory", job}).err.contains("fxlens cycles"));
    }

    void acrossRanks()
    {
        const QString job = sourcePath("resources/samples/deadlock.json");
        const Outcome cycles = run({"cycles", job, "--json"});
        QCOMPARE(cycles.status, 0);
        const QJsonValue finding = cycles.json()["findings"][0];
        QCOMPARE(finding["code"], "deadlock");
        QCOMPARE(textOf(finding["ranks"]), "[4,7]");
        QCOMPARE(finding["collectives"][1]["source"]["file"], "model.py");
        QCOMPARE(textOf(cycles.json()["rank_classes"][1]["ranks"]), "[7]");
        const Outcome check = run({"check", job, "--json"});
        QCOMPARE(check.status, 1);
        QCOMPARE(check.json()["findings"], cycles.json()["findings"]);
        QVERIFY(run({"check", job}).out.contains("Across ranks: ranks 0–6 agree; rank 7 differs at all_reduce"));

        // Twins share their reports, which must be those that each gets alone.
        const QByteArray twin = contentsOf(job).replace("\"6\"", "\"66\"").replace("\"rank\":", "\"rank\":1");
        const Outcome together = run({"check", job, "-", "--json"}, twin);
        QCOMPARE(together.graph(13)["index"], 13);
        QCOMPARE(together.graph(13), run({"check", job, "-", "--json", "--graph", "13"}, twin).graph());
        const QByteArray alone = run({"check", job, "-", "--graph", "13"}, twin).out;
        QVERIFY(run({"check", job, "-"}, twin).out.contains(alone.left(alone.indexOf("Across ranks"))));
    }

    void lensesExitWithZero()
    {
        const Outcome cycles = run({"cycles", "--dep", "down:up", m_detour, "--json"});
        QCOMPARE(cycles.status, 0);
        QCOMPARE(textOf(cycles.graph()["components"][0]["cycle"]), R"(["down","sin","up"])");
        QCOMPARE(cycles.graph()["findings"][0]["code"], "cycle");
        const Outcome devices = run({"devices", m_detour, "--json"});
        QCOMPARE(devices.graph()["uses_non_cpu"], true);
        QCOMPARE(devices.graph()["devices"]["sin"], "cpu");
        QCOMPARE(textOf(devices.graph()["transfers"][0]), R"({"bytes":128,"from":"cuda:0","node":"down","to":"cpu"})");
        QCOMPARE(textOf(devices.graph()["syncs"]), R"(["down","up","item"])");
        QVERIFY(run({"devices", m_detour}).out.contains("model.py:8: z = y.cpu().sin().cuda()"));
    }

    void mergeIsTriedAndSaved()
    {
        const QTemporaryDir folder;
        const QString saved = folder.filePath("merge.fxlens");
        const Outcome refused = run({"cycles", m_detour, "--merge", "add,mm", "--json", "--save", saved});
        QCOMPARE(refused.status, 0);
        QCOMPARE(textOf(refused.graph()["components"]),
                 R"([{"cut":null,"cycle":["mm","down","sin","up","add"],"nodes":["mm","down","sin","up","add"]}])");
        QCOMPARE(refused.graph()["merge"]["possible"], false);
        QCOMPARE(run({"cycles", saved, "--json"}).graph()["merge"], refused.graph()["merge"]);
        QCOMPARE(run({"check", saved}).status, 1);

        const Outcome allowed = run({"cycles", saved, "--merge", "up,add", "--json"});
        QCOMPARE(textOf(allowed.graph()["merge"]), R"({"between":[],"nodes":["up","add"],"path":[],"possible":true})");
        QCOMPARE(textOf(allowed.graph()["components"]), "[]");
        QVERIFY(run({"cycles", m_detour, "--json"}).graph()["merge"].isNull());
        const Outcome stale = run({"cycles", "-", "--workspace", saved, "--json"}, "digraph { mm -> relu }");
        QCOMPARE(stale.json()["findings"][0]["code"], "stale-edit");
    }

    void memoryTakesSymbolsAndAGpu()
    {
        const QString path = fixturePath("graphs/batch.txt");
        QCOMPARE(run({"memory", path, "--json"}).graph()["complete"], false);
        const QJsonValue graph = run({"memory", path, "--json", "--symbol", "s0=8", "--gpu", "h100"}).graph();
        QCOMPARE(graph["peak_bytes"], 4 * 1024 * (1024 + 3 * 8));
        QCOMPARE(graph["flops"], 2 * 8 * 1024 * 1024);
        QCOMPARE(graph["fits"], true);
        const QByteArray text = run({"memory", path, "--symbol", "s0=8", "--capacity", "1"}).out;
        QVERIFY2(text.contains("This graph alone fits in 1 GiB") &&
                     text.contains("s0 is 8; this graph alone fits up to 87,040"),
                 text);
        QCOMPARE(run({"check", path, "--symbol", "s0=8", "--capacity", "0.001", "--fail-on", "warning"}).status, 1);
    }

    void checkFailsAtTheChosenSeverity()
    {
        QCOMPARE(run({"check", m_detour}).status, 0);
        QCOMPARE(run({"check", m_detour, "--fail-on", "warning"}).status, 1);
        QCOMPARE(run({"check", m_detour, "--dep", "mm:add"}).status, 1);
    }

    void cutOffTextWarnsWithItsLine()
    {
        const QByteArray text = contentsOf(m_detour);
        const Outcome outcome = run({"info", "-", "--json"}, text.left(text.indexOf("down.sin")));
        QCOMPARE(outcome.status, 0);
        QVERIFY2(outcome.err.startsWith("fxlens: <stdin>:8: warning: "), outcome.err);
        QCOMPARE(outcome.json()["findings"][0]["severity"], "warning");
    }

    void failures_data()
    {
        QTest::addColumn<QStringList>("arguments");
        QTest::addColumn<QByteArray>("input");
        QTest::addColumn<QByteArray>("message");
        const auto row = [](const char* name, const QStringList& arguments, const QByteArray& input,
                            const QByteArray& message) { QTest::newRow(name) << arguments << input << message; };
        row("empty", {"info", "-"}, "", "<stdin>: it is empty");
        row("binary", {"info", "-"}, QByteArray("\x01\x00\x02", 3), "binary");
        row("missing", {"cycles", "nowhere.txt"}, "", "nowhere.txt: cannot read it: No such file");
        row("unsupported", {"check", "-"}, "words\n", "no graph was found");
        row("cut-off DOT", {"info", "-"}, "digraph {\na ->\n", "<stdin>:2: ");
        row("no file", {"info"}, "", "FILE is required");
        row("unknown flag", {"info", m_detour, "--nope"}, "", "--nope");
        row("unknown graph", {"info", m_detour, "--graph", "7"}, "", "no graph '7'");
        row("unknown node", {"cycles", m_detour, "--dep", "mm:zz"}, "", "no node is called 'zz'");
        row("unknown node to merge", {"cycles", m_detour, "--merge", "mm,zz"}, "", "no node is called 'zz'");
        row("unknown symbol", {"memory", m_detour, "--symbol", "s0=2"}, "", "no size uses 's0'");
        row("unknown GPU", {"memory", m_detour, "--gpu", "zz"}, "", "h100");
        row("unknown lens", {"export", m_detour, "-o", "x.svg", "--lens", "zz"}, "", "one of structure, cycles");
        row("unknown focus", {"layout", m_detour, "--focus", "zz"}, "", "no node or module called 'zz'");
        row("bad depth", {"layout", m_detour, "--depth", "-1"}, "", "--depth");
        row("unknown picture", {"export", m_detour, "-o", "x.gif"}, "", "must end in .svg");
        row("unwritable", {"convert", m_detour, "-o", "/nowhere/x.json"}, "", "/nowhere/x.json: cannot write it");
        row("no GPU", {"cycles", m_detour, "--engine", "cuda"}, "", "the CUDA engine cannot start: ");
        row("mistyped subcommand", {"chek", m_detour}, "", "chek: No such file or subcommand");
        row("no display", {m_detour}, "", "no display");
        row("screenshot of nothing", {"nowhere.txt", "--screenshot", m_folder.filePath("x.png")}, "", "No such file");
    }

    void failures()
    {
        QFETCH(QStringList, arguments);
        QFETCH(QByteArray, input);
        QFETCH(QByteArray, message);
        const Outcome outcome = run(arguments, input);
        QCOMPARE(outcome.status, 2);
        QVERIFY2(outcome.err.startsWith("fxlens: ") && outcome.err.contains(message), outcome.err);
        QCOMPARE(outcome.out, QByteArray());
    }

    void convertedFilesReadBack()
    {
        for (const char* name : {"graph.json", "graph.dot"}) {
            QCOMPARE(run({"convert", m_detour, "-o", m_folder.filePath(name)}).status, 0);
            QCOMPARE(run({"devices", m_folder.filePath(name), "--json"}).graph()["transfers"],
                     run({"devices", m_detour, "--json"}).graph()["transfers"]);
        }
    }

    void failedExportLeavesTheOldFile()
    {
        const QString path = m_folder.filePath("kept.png");
        QCOMPARE(run({"export", m_detour, "-o", path}).status, 0);
        const QByteArray before = contentsOf(path);
        QVERIFY(!QImage::fromData(before).isNull());
        const Outcome outcome = run({"export", m_detour, "-o", path, "--scale", "100"});
        QVERIFY2(outcome.status == 2 && outcome.err.contains("fits"), outcome.err);
        QCOMPARE(contentsOf(path), before);
    }

    void exportsHaveMarksAndLegend()
    {
        for (const QString suffix : {"svg", "pdf", "dot"}) {
            const QString path = m_folder.filePath("marks." + suffix);
            const Outcome outcome = run({"export", m_detour, "--lens", "devices", "-o", path});
            QVERIFY2(outcome.status == 0 && outcome.err.isEmpty(), outcome.err);
            const QByteArray text = suffix == "pdf"   ? runProgram("pdftotext", {path, "-"}).out
                                    : suffix == "dot" ? runProgram("dot", {"-Tsvg", path}).out
                                                      : contentsOf(path);
            for (const char* word : {"Transfer", "128 B", "sync", "f32[4, 8]"})
                QVERIFY2(text.contains(word), qPrintable(suffix + ": " + word));
        }
    }

    void hostileNamesStayText()
    {
        QVERIFY(!run({"cycles", "-"}, m_hostile).out.contains('\x1b'));
        for (const QString suffix : {"svg", "dot"}) {
            const QString path = m_folder.filePath("hostile." + suffix);
            QCOMPARE(run({"export", "-", "--lens", "cycles", "-o", path}, m_hostile).status, 0);
            QXmlStreamReader xml(suffix == "dot" ? runProgram("dot", {"-Tsvg", path}).out : contentsOf(path));
            QString text;
            while (!xml.atEnd())
                text += xml.readNext() == QXmlStreamReader::Characters ? xml.text().toString() : QString();
            QVERIFY2(!xml.hasError() && text.contains("<b>&\"\\N\\x1b[31m"),
                     qPrintable(suffix + xml.errorString() + text));
        }
    }

    void layoutFollowsDepthAndFocus()
    {
        const auto boxes = [this](const QStringList& flags) {
            return namesIn(run(QStringList{"layout", "-", "--json"} + flags, m_layers).graph()["nodes"]);
        };
        QCOMPARE(boxes({}), (QStringList{"x", "mask", "layers.0–11", "output"}));
        QVERIFY(boxes({"--depth", "1"}).contains("layers.3.mlp"));
        QCOMPARE(boxes({"--depth", "all"}).size(), 12 * 6 + 3);
        QCOMPARE(boxes({"--flat"}).size(), 12 * 8 + 3);
        QCOMPARE(boxes({"--focus", "layers.3.mlp"}), (QStringList{"l3_mlp_mm", "l3_mlp_act", "l3_mlp_add"}));
        QVERIFY(boxes({"--focus", "l3_mlp_act"}).contains("l3_mlp_act"));
    }

    void bothLayoutEnginesDrawEveryEdgeDownward()
    {
        for (const char* engine : {"layered", "dot"}) {
            const QJsonArray edges =
                run({"layout", m_detour, "--flat", "--json", "--layout", engine}).graph()["edges"].toArray();
            QCOMPARE(edges.size(), 10);
            for (const QJsonValue edge : edges)
                QVERIFY(edge["points"][0][1].toDouble() < edge["points"].toArray().last().toArray().at(1).toDouble());
        }
    }

    void screenshotNeedsNoDisplay()
    {
        const Outcome outcome = run({m_detour, "--lens", "devices", "--screenshot", m_folder.filePath("window.png")});
        QVERIFY2(outcome.status == 0 && outcome.err.isEmpty(), outcome.err);
        QCOMPARE(QImage(m_folder.filePath("window.png")).size(), QSize(1440, 900));
    }
};

QTEST_GUILESS_MAIN(TestCommands)
#include "TestCommands.moc"
