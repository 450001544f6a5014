#include <QTest>

#include "tests/app/RunProgram.h"

#include <QFile>
#include <QJsonArray>
#include <QTemporaryDir>

using namespace fxlens::test;

namespace {

/// A printed graph that makes one call, with `margin` before each line.
QString graphText(const QString& call, const QString& margin)
{
    return margin + "class GraphModule(torch.nn.Module):\n" + margin + "    def forward(self, x: \"f32[4]\"):\n" +
           margin + "        y = torch.ops." + call + "\n" + margin + "        return (y,)\n";
}

const char* const Reduce = "_c10d_functional.all_reduce.default(x, 'sum', '0')";
const char* const Gather = "_c10d_functional.all_gather_into_tensor.default(x, 2, '0')";

/// A negative rank is none.
QString record(const QString& time, int rank, const QString& call, int attempt = 0)
{
    return QString(R"(V%1.000000 77 torch/x.py:1] {"dynamo_output_graph": {}, %2"frame_id": 0, "frame_compile_id": 0, )"
                   R"("attempt": %3, "has_payload": "0"})")
               .arg(time, rank < 0 ? "" : QString("\"rank\": %1, ").arg(rank), QString::number(attempt)) +
           "\n" + graphText(call, "\t");
}

struct Folder {
    void write(const QString& name, const QString& text) const
    {
        QFile file(dir.filePath(name));
        QVERIFY(file.open(QIODevice::WriteOnly) && file.write(text.toUtf8()) > 0);
    }
    /// Later files have names that sort earlier.
    void trace(const QString& time, int rank, const QString& call = Reduce)
    {
        write(QString("dedicated_log_torch_trace_%1.log").arg(--serial), record(time, rank, call));
    }
    [[nodiscard]] Outcome command(const QString& name, const QStringList& flags = {}) const
    {
        return run(QStringList{name, dir.path()} + flags);
    }
    [[nodiscard]] QString ranks(int runsAgo) const
    {
        QString ranks;
        const QJsonValue info = command("info", {"--json", "--runs-ago", QString::number(runsAgo)}).json();
        for (const QJsonValue graph : info["graphs"].toArray())
            ranks += graph["rank"].isNull() ? "-" : QString::number(graph["rank"].toInt());
        return ranks;
    }

    QTemporaryDir dir;
    int serial = 99;
};

} // namespace

class TestRuns : public QObject
{
    Q_OBJECT

private slots:
    void checksTheLatest()
    {
        Folder folder;
        folder.trace("1231 23:58:00", 0);
        folder.trace("1231 23:58:01", 1, Gather);
        QCOMPARE(folder.command("check").status, 1);
        QCOMPARE(folder.command("convert", {"-o", folder.dir.filePath("all.json")}).status, 0);
        QCOMPARE(folder.command("check").status, 1);

        folder.trace("0101 00:03:00", 1);
        folder.trace("0101 00:03:01", 0);
        const Outcome fixed = folder.command("check", {"--fail-on", "warning"});
        QCOMPARE(fixed.status, 0);
        QVERIFY(fixed.err.contains("3 runs of the job. This is the latest, with 2 ranks"));
        QCOMPARE(folder.command("check", {"--runs-ago", "1"}).status, 1);
        QCOMPARE(folder.command("check", {"--runs-ago", "3"}).status, 2);
    }

    void infoAndConvertCoverEveryRun()
    {
        Folder folder;
        folder.trace("0301 10:00:00", 0);
        folder.trace("0301 10:00:01", 1, Gather);
        folder.trace("0301 11:00:00", 0);
        folder.trace("0301 11:00:01", 1);
        const auto runsIn = [](const QString& path) {
            QString runs;
            const QJsonValue info = run({"info", path, "--json"}).json();
            for (const QJsonValue graph : info["graphs"].toArray())
                runs += QString::number(graph["runs_ago"].toInt(-1));
            return runs;
        };
        QCOMPARE(runsIn(folder.dir.path()), "0101");

        const QTemporaryDir elsewhere;
        const QString converted = elsewhere.filePath("all.json");
        QCOMPARE(folder.command("convert", {"-o", converted}).status, 0);
        QCOMPARE(runsIn(converted), "0101");
        const Outcome latest = run({"check", converted, "--fail-on", "warning"});
        QCOMPARE(latest.status, 0);
        QCOMPARE(latest.err.count("2 runs of the job. This is the latest, with 2 ranks"), 1);
        QCOMPARE(run({"check", converted, "--runs-ago", "1"}).status, 1);

        QVERIFY(QFile::rename(converted, folder.dir.filePath("all.json")));
        QCOMPARE(runsIn(folder.dir.path()), "23012301");

        QCOMPARE(folder.command("convert", {"-o", converted, "--runs-ago", "1"}).status, 0);
        QCOMPARE(runsIn(converted), "00");
        QCOMPARE(run({"check", converted}).status, 1);
    }

    void aCopyIsNoLaterRun()
    {
        Folder folder;
        folder.trace("0301 10:00:00", 0);
        folder.trace("0301 10:00:20", 1, Gather);
        folder.trace("0301 10:00:20", 1, Gather);
        QCOMPARE(folder.ranks(0), "01");
        QCOMPARE(folder.command("check").status, 1);
    }

    void theJobChangesItsSize()
    {
        Folder folder;
        folder.trace("0301 09:00:00", -1);
        int second = 10;
        for (const auto& [minute, ranks] : {std::pair(10, "10"), {20, "3012"}, {30, "01"}}) {
            for (const char rank : std::string(ranks))
                folder.trace(QString("0301 10:%1:%2").arg(minute).arg(++second), rank - '0');
        }
        QCOMPARE((QStringList{folder.ranks(0), folder.ranks(1), folder.ranks(2), folder.ranks(3)}),
                 (QStringList{"01", "0123", "01", "-"}));
    }

    void aRunOfOneRankDoesNotPass()
    {
        Folder folder;
        folder.trace("0301 10:00:00", 0);
        folder.trace("0301 10:00:01", 1);
        folder.trace("0301 11:00:00", 0);
        const Outcome outcome = folder.command("check", {"--fail-on", "warning", "--json"});
        QCOMPARE(outcome.status, 1);
        QVERIFY(outcome.out.contains("ranks-unchecked"));
    }

    void theLastAttemptStands_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<int>("first"); // that stands
        const QString time = "0301 10:00:00";
        const QString start = "V0301 10:00:00.000000 77 torch/x.py:1] {\"dynamo_start\": {\"stack\": []}}\n";
        const auto logged = [](const QString& id) {
            return graphText(Reduce, "V0301 10:00:00.000000 77 torch/x.py:1] [" + id + "] [__graph_code] ");
        };
        QTest::newRow("trace") << start + record(time, -1, Reduce) + record(time, -1, Gather, 1) << 1;
        QTest::newRow("after a reset") << record(time, -1, Reduce) + start + record(time, -1, Gather, 1) << 0;
        QTest::newRow("log") << logged("0/0") + logged("0/0_1") + logged("0/0_2") << 2;
        QTest::newRow("another frame") << logged("0/0") + logged("1/0_1") << 0;
    }

    void theLastAttemptStands()
    {
        QFETCH(QString, text);
        const QTemporaryDir dir;
        const QString converted = dir.filePath("all.json");
        QCOMPARE(run({"convert", "-", "-o", converted}, text.toUtf8()).status, 0);
        QTEST(run({"cycles", "-", "--json"}, text.toUtf8()).graph()["index"].toInt(-1), "first");
        QTEST(run({"cycles", converted, "--json"}).graph()["index"].toInt(-1), "first");
        QCOMPARE(run({"info", "-", "--json"}, text.toUtf8()).graph()["index"].toInt(-1), 0);
    }
};

QTEST_GUILESS_MAIN(TestRuns)
#include "TestRuns.moc"
