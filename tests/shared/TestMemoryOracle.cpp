#include "core/lenses/memory/MemoryLens.h"
#include "tests/support/Support.h"

#include <QDir>
#include <QTest>
#include <nlohmann/json.hpp>
#include <numeric>

using namespace fxlens;
using namespace fxlens::test;

/// Compares the memory lens with graphs that real PyTorch ran node by node.
class TestMemoryOracle : public QObject
{
    Q_OBJECT

private slots:
    void initTestCase()
    {
        if (!QFile::exists(sharedPath("oracles/memory")))
            QSKIP("needs ../shared/oracles/memory");
    }

    void agrees_data()
    {
        QTest::addColumn<QString>("path");
        for (const QFileInfo& file : QDir(sharedPath("oracles/memory")).entryInfoList({"*.txt"}))
            QTest::newRow(qPrintable(file.baseName())) << file.filePath();
    }

    void agrees()
    {
        QFETCH(QString, path);
        const auto truth = nlohmann::json::parse(contentsOf(path.chopped(4) + ".truth.json").toStdString());
        const Document document = open(path);
        const Graph& graph = document.graphs[0];
        const auto engine = compute::makeEngine(compute::EngineChoice::Cpu);
        GraphCache cache(graph);
        const Report report = runMemoryLens({document, 0, {}, *engine, cache});
        const auto& result = dynamic_cast<const MemoryResult&>(*report.result);

        const auto timeline = result.timeline();
        QCOMPARE(timeline.size(), graph.nodeCount());
        const auto liveAt = [&](NodeId node) { return std::reduce(timeline[node].begin(), timeline[node].end()); };
        for (const NodeId node : graph.nodes()) {
            if (!isCall(graph.op(node)))
                continue;
            const std::string name(graph.name(node));
            const auto line = [&](std::string_view owner, std::int64_t live, double flops) {
                return qt(name) +
                       QString(": in %1, %2 bytes alive, %3 FLOPs").arg(qt(owner)).arg(live).arg(flops, 0, 'f', 0);
            };
            QCOMPARE(line(result.ownerOf(node).valid() ? graph.name(result.ownerOf(node)) : name, liveAt(node),
                          result.costs[node].flops.value_or(-1)),
                     line(truth.at("shares_storage").value(name, name), truth.at("live_bytes").at(name),
                          truth.at("node_flops").value(name, 0.0)));
        }
        QCOMPARE(liveAt(NodeId(0)), truth.at("input_bytes").get<std::int64_t>());
        QCOMPARE(liveAt(NodeId(graph.nodeCount() - 1)), truth.at("final_bytes").get<std::int64_t>());

        Json json;
        result.writeJson(graph, json);
        for (const char* field : {"peak_bytes", "peak_node", "flops"})
            QCOMPARE(qt(json[field].dump()), qt(truth.at(field).dump()));
        QVERIFY(result.complete);
    }
};

QTEST_GUILESS_MAIN(TestMemoryOracle)
#include "TestMemoryOracle.moc"
