#include <QTest>

#include "tests/app/RunProgram.h"
#include "tests/support/Support.h"

#include <QJsonArray>
#include <QTemporaryDir>

using namespace fxlens::test;

namespace {

const QByteArray Annotated =
    R"x({"format": "fxlens-graph", "version": 1, "graphs": [{"mesh": {"dims": [{"size": 3}]}, "nodes": [
    {"name": "x", "op": "placeholder", "outputs": [{"dtype": "float32", "shape": [4, 2], "placements": ["S(-2)"]}]},
    {"name": "y", "target": "torch.ops.aten.sum.default", "args": [{"node": "x"}]}]}]})x";

} // namespace

class TestShardingCommands : public QObject
{
    Q_OBJECT

    const QString m_block = fixturePath("graphs/llama-block.txt");

private slots:
    void listsRanks()
    {
        const QJsonValue graph = run({"sharding", "-", "--json", "--ranks", "x"}, Annotated).graph();
        QCOMPARE(textOf(graph["placements"]).replace('"', ""), "{x:[S(0)],y:[P(sum)]}");
        QCOMPARE(
            textOf(graph["ranks"]).replace('"', ""),
            "[{offset:[0,0],rank:0,shape:[2,2]},{offset:[2,0],rank:1,shape:[2,2]},{offset:[4,0],rank:2,shape:[0,2]}]");
        QCOMPARE(graph["shardable"], true);
        QCOMPARE(run({"sharding", "-", "--json", "--ranks", "x", "--mesh", "tp=5"}, Annotated).graph()["shardable"],
                 false);
        QCOMPARE(run({"check", "-", "--fail-on", "warning"}, Annotated).status, 0);
        QCOMPARE(run({"check", "-", "--mesh", "tp=5"}, Annotated).status, 1);
    }

    void thePlanDecidesWhatFits()
    {
        const QStringList plan{m_block, "--mesh", "tp=4", "--preset", "tp"};
        const double whole = run({"memory", m_block, "--json"}).graph()["peak_bytes"].toDouble();
        const QJsonValue perRank = run(QStringList{"sharding", "--json"} + plan).graph()["per_rank"];
        const double peak = perRank["peak_bytes"].toDouble();
        QVERIFY(perRank["fits"].isNull() && peak < whole);
        for (const auto& [bytes, fits] : {std::pair{(peak + whole) / 2, true}, {peak / 2, false}}) {
            const QStringList flags = plan + QStringList{"--capacity", QString::number(bytes / 0x1p30, 'g', 12)};
            QCOMPARE(run(QStringList{"sharding", "--json"} + flags).graph()["per_rank"]["fits"], fits);
            QCOMPARE(run(QStringList{"check", "--fail-on", "warning"} + flags).status, fits ? 0 : 1);
        }
    }

    void plansSurviveFilesAndWorkspaces()
    {
        const QTemporaryDir folder;
        const QString plan = folder.filePath("plan.json");
        const QString workspace = folder.filePath("both.fxlens");
        const QJsonValue first =
            run({"sharding", m_block, "--json", "--mesh", "tp=4", "--preset", "tp", "--save-plan", plan}).graph();
        QCOMPARE(textOf(first["collectives"][0]).replace('"', ""),
                 "{bytes:2048,kind:all_reduce,mesh_dim:0,node:linear_3}");
        QCOMPARE(run({"sharding", m_block, "--json", "--plan", plan}).graph(), first);

        const Outcome both = run({"sharding", m_block, "--json", "--mesh", "dp=2,tp=2", "--preset", "fsdp,sp",
                                  "--compare", plan, "--save", workspace});
        QCOMPARE(both.graph()["pinned_per_rank"], first["per_rank"]);
        QVERIFY(both.graph()["per_rank"] != first["per_rank"]);
        QCOMPARE(run({"sharding", workspace, "--json"}).out, both.out);
        QVERIFY(run({"script", workspace}).out.contains("init_device_mesh(device_type, (2, 2)"));
        QVERIFY(run({"script", "--plan", plan}).out.contains("[Shard(1)]"));
    }

    void refuses_data()
    {
        QTest::addColumn<QStringList>("flags");
        QTest::addColumn<QString>("cause");
        QTest::newRow("mesh") << QStringList{"--mesh", "tp=four"} << "--mesh tp=four: it must be like";
        QTest::newRow("no mesh") << QStringList{"--preset", "tp"} << "it needs a mesh";
        QTest::newRow("preset") << QStringList{"--mesh", "tp=2", "--preset", "pp"} << "must be dp, fsdp, tp or sp";
        QTest::newRow("dimension") << QStringList{"--mesh", "a=2,b=2", "--preset", "tp"} << "as in tp:NAME";
        QTest::newRow("node") << QStringList{"--ranks", "nothing"} << "no node or parameter";
        QTest::newRow("ranks") << QStringList{"--ranks", "x", "--mesh", "dp=100000000"} << "at most 1,048,576";
        QTest::newRow("not a plan") << QStringList{"--plan", m_block}
                                    << "llama-block.txt:1: the plan is not valid JSON";
    }

    void refuses()
    {
        QFETCH(QStringList, flags);
        QFETCH(QString, cause);
        const Outcome outcome = run(QStringList{"sharding", m_block} + flags);
        QCOMPARE(outcome.status, 2);
        QVERIFY2(outcome.err.contains(cause.toUtf8()), outcome.err);
    }
};

QTEST_GUILESS_MAIN(TestShardingCommands)
#include "TestShardingCommands.moc"
