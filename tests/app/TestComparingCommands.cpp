#include <QTest>

#include "tests/app/RunProgram.h"
#include "tests/support/Support.h"

#include <QFile>
#include <QJsonArray>
#include <QTemporaryDir>

using namespace fxlens::test;

/// What `diff` and `fusion --all-presets` set side by side.
class TestComparingCommands : public QObject
{
    Q_OBJECT

    QTemporaryDir m_folder;

    QString write(const QString& name, const QByteArray& contents)
    {
        QFile file(m_folder.filePath(name));
        return file.open(QIODevice::WriteOnly) && file.write(contents) >= 0 ? file.fileName() : QString();
    }

    /// From `ID STAGE OPERATOR…` for each graph.
    QString capture(const QString& name, const QStringList& graphs)
    {
        QStringList objects;
        for (const QString& graph : graphs) {
            const QStringList words = graph.split(' ');
            QStringList nodes;
            for (const QString& target : words.mid(2))
                nodes << QString(R"({"name": "%1", "target": "%1"})").arg(target);
            objects << QString(R"({"name": "%2", "compile_id": "%1", "stage": "%2", "nodes": [%3]})")
                           .arg(words[0], words[1], nodes.join(','));
        }
        return write(name,
                     R"({"format": "fxlens-graph", "version": 1, "graphs": [)" + objects.join(',').toUtf8() + "]}");
    }

private slots:
    /// The program has a `cond` in a `cond`, an unused result, and operators with several results.
    void aProgramEqualsItsPrintedText()
    {
        const QString program = fixturePath("io/branches.program.json");
        const QString text = fixturePath("io/branches.program.txt");
        const QString converted = m_folder.filePath("converted.json");
        run({"convert", program, "-o", converted});
        for (const QStringList& files : {QStringList{program, text}, {text, program}, {converted, text}}) {
            const Outcome outcome = run(QStringList{"diff"} + files);
            QVERIFY2(outcome.status == 0, outcome.out + outcome.err);
        }
        const QString other = write(
            "other.txt", contentsOf(text).replace("= max_1[0]", "= max_1[9]").replace("= max_1[1]", "= max_1[0]"));
        const QString drawn = m_folder.filePath("drawn.dot");
        const Outcome outcome = run({"diff", other, program, "-o", drawn});
        QVERIFY2(outcome.status == 1 && outcome.out.contains("input (") && !outcome.out.contains("removed"),
                 outcome.out);
    }

    void capturesAreComparedByWhatRuns()
    {
        const QStringList first{"0/0 dynamo linear", "0/0 joint mm sin cos mul", "0/0 forward mm sin"};
        const QString plain = capture("plain.json", first + QStringList{"0/0 backward mul"});
        QCOMPARE(run({"diff", plain, plain}).status, 0);

        const QString recomputes = capture("recomputes.json", first + QStringList{"0/0 backward mm mul"});
        const Outcome outcome = run({"diff", plain, recomputes, "--json"});
        QCOMPARE(outcome.status, 1);
        QCOMPARE(outcome.graph(1)["name"], "backward");
        QCOMPARE(textOf(outcome.graph(1)["added"]), R"(["mm"])");
        QCOMPARE(run({"diff", plain, recomputes, "--graph", "joint"}).status, 0);

        const QString breaks = capture("breaks.json", first + QStringList{"0/0 backward mul", "1/0 dynamo neg"});
        QVERIFY(run({"diff", plain, breaks}).out.contains("dynamo · 1/0, only in B: 1 added"));
        QCOMPARE(run({"diff", breaks, plain, "--json"}).status, 1);
        QCOMPARE(run({"diff", plain, capture("eager.json", {"0/0 dynamo linear"})}).status, 0);
    }

    void otherSavedValuesChangeTheOutput()
    {
        const QByteArray body =
            "def forward(self, x):\n  a = x.sin()\n  b = a.cos()\n  c = b.neg()\n  d = c.exp()\n  e = d.abs()\n";
        const Outcome outcome = run({"diff", write("many.txt", body + "  return (e, a, b, c, d)\n"),
                                     write("few.txt", body + "  return (e, x)\n"), "--json"});
        QCOMPARE(textOf(outcome.graph()["removed"]), "[]");
        QCOMPARE(outcome.graph()["changed"][0]["b"], "output");
    }

    void ranksMayHaveGroupsOfTheirOwn_data()
    {
        QTest::addColumn<QStringList>("groups"); // two of rank 0, and two of rank 2
        QTest::addColumn<int>("status");
        QTest::newRow("each its own") << QStringList{"1", "0", "2", "0"} << 0;
        QTest::newRow("one for two") << QStringList{"1", "3", "2", "2"} << 1;
        QTest::newRow("one goes to the world") << QStringList{"1", "0", "0", "0"} << 1;
    }

    void ranksMayHaveGroupsOfTheirOwn()
    {
        QFETCH(QStringList, groups);
        QFETCH(int, status);
        const QString graph = R"({"rank": %1, "nodes": [{"name": "x", "op": "placeholder"},
            {"name": "a", "target": "torch.ops._c10d_functional.all_reduce.default", "args": [{"node": "x"}, "sum", "%2"]},
            {"name": "b", "target": "torch.ops._c10d_functional.all_reduce.default", "args": [{"node": "a"}, "sum", "%3"]}]})";
        const QString file = R"({"format": "fxlens-graph", "version": 1, "graphs": [)" +
                             graph.arg("0", groups[0], groups[1]) + "," + graph.arg("2", groups[2], groups[3]) + "]}";
        QCOMPARE(run({"diff", "-", "--rank", "0", "--rank-b", "2"}, file.toUtf8()).status, status);
    }

    void allPresetsShareOneDevice()
    {
        const QByteArray text = "def forward(self, x: \"f32[8, 8]\", w: \"f32[8, 8]\"):\n"
                                "    y: \"f32[8, 8]\" = torch.ops.aten.add.Tensor(x, w)\n"
                                "    z: \"f32[8, 8]\" = torch.ops.aten.sin.default(w)\n"
                                "    c: \"f32[16, 8]\" = torch.ops.aten.cat.default([y, z])\n"
                                "    r: \"f32[16, 8]\" = torch.ops.aten.relu.default(c)\n"
                                "    return r\n";
        const auto table = [&](const QStringList& flags) {
            return textOf(
                run(QStringList{"fusion", "-", "--all-presets", "--json"} + flags, text).graph()["comparison"]);
        };
        const auto unassumed = [](QByteArray rows) {
            return rows.replace(R"("cuda")", "null").replace(R"("cpu")", "null");
        };
        const QByteArray onGpu = table({"--set", "device=cuda"});
        const QByteArray onCpu = table({"--set", "device=cpu", "--set", "fuse_on_cpu=true"});
        QVERIFY(onGpu.mid(onGpu.lastIndexOf('{')) != onCpu.mid(onCpu.lastIndexOf('{'))); // Inductor's row
        QCOMPARE(unassumed(table({})), onGpu);
        QCOMPARE(unassumed(table({"--set", "fuse_on_cpu=true"})), onCpu);
        QVERIFY(run({"fusion", "-", "--all-presets"}, text).out.contains("all rows are for a GPU"));
    }

    void aGpuPredictionSaysWhenTheExecutorWouldDropCalls()
    {
        const QByteArray text = "def forward(self, x):\n  a = x.sin()\n  b = x.OP()\n  c = a + b\n  return c\n";
        const auto saysSo = [&](const char* op) {
            return run({"fusion", "-", "--fuser", "te"}, QByteArray(text).replace("OP", op))
                .out.contains("drops 1 call");
        };
        QVERIFY(saysSo("sin") && !saysSo("cos"));
    }
};

QTEST_GUILESS_MAIN(TestComparingCommands)
#include "TestComparingCommands.moc"
