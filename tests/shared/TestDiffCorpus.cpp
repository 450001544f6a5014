#include <QTest>

#include "tests/core/diff/RandomEdits.h"
#include "tests/support/Support.h"

#include <QDir>
#include <QDirIterator>

using namespace fxlens;
using namespace fxlens::test;

/// Compares real PyTorch output with itself, with its other formats, and with randomly edited copies.
class TestDiffCorpus : public QObject
{
    Q_OBJECT

    static Graph mainGraphOf(const QString& name)
    {
        Document document = open(sharedPath("corpus/" + name));
        return std::move(document.graphs[document.mainGraph()]);
    }

private slots:
    void initTestCase()
    {
        if (!QDir(sharedPath("corpus")).exists())
            QSKIP("the corpus is not there");
    }

    void everyGraphEqualsItself()
    {
        int graphs = 0;
        for (QDirIterator truths(sharedPath("corpus"), {"*.truth.json"}, QDir::Files, QDirIterator::Subdirectories);
             truths.hasNext();) {
            const QString path = truths.next().chopped(QString(".truth.json").size());
            if (!QFile::exists(path))
                continue;
            for (const Graph& graph : open(path).graphs) {
                QVERIFY2(diffGraphs(graph, graph).empty(), qPrintable(path));
                ++graphs;
            }
        }
        QVERIFY(graphs > 300);
    }

    void formatsAgree_data()
    {
        QTest::addColumn<QString>("a");
        QTest::addColumn<QString>("b");
        for (const auto& [a, b] : {std::pair{"fx-readable/llama.ep.txt", "fx-graph/llama.export.txt"},
                                   {"fx-readable/gpt2.dynamo.txt", "fx-graph/gpt2.dynamo.txt"},
                                   {"fx-readable/mlp.ep.txt", "pt2/mlp.pt2"},
                                   {"fx-readable/mlp.export.txt", "fx-graph/mlp.export.tabular.txt"},
                                   {"fx-readable/mlp.export.txt", "dot/mlp.export.fx-drawer.dot"},
                                   {"fx-readable/resnet.symbolic.txt", "fx-graph/resnet.symbolic.tabular.txt"},
                                   {"large/llama-32.readable.txt.gz", "large/llama-32.dot.gz"}})
            QTest::newRow(b) << a << b;
    }

    void formatsAgree()
    {
        QFETCH(QString, a);
        QFETCH(QString, b);
        QCOMPARE(diffGraphs(mainGraphOf(a), mainGraphOf(b)).summary(), "no differences");
    }

    void findsRandomEdits_data()
    {
        QTest::addColumn<QString>("file");
        QTest::addColumn<unsigned>("trials");
        for (const char* file :
             {"fx-readable/llama.ep.txt", "fx-readable/llama.aot.joint.txt", "fx-readable/gpt2.dynamo.txt",
              "fx-readable/bert.export.dynamic.txt", "fx-readable/resnet.core-aten.ep.txt", "fx-readable/moe.ep.txt",
              "fx-readable/dtensor-fsdp-tp-2d.dynamo.txt", "pt2/llama.pt2", "onnx/resnet.legacy.onnx",
              "torchscript/resnet.trace.inlined.txt"})
            QTest::newRow(file) << file << 200U;
        QTest::newRow("126 layers") << "large/llama-126.readable.txt.gz" << 20U;
    }

    void findsRandomEdits()
    {
        QFETCH(QString, file);
        QFETCH(unsigned, trials);
        const Graph graph = mainGraphOf(file);
        for (const bool strips : {false, true}) {
            const unsigned exact = exactTrials(graph, {.strips = strips}, trials);
            // The documented 99.8% to 100%, in whole trials.
            QVERIFY2(trials - exact <= trials / 200, qPrintable(QString("%1 of %2").arg(exact).arg(trials)));
        }
    }
};

QTEST_APPLESS_MAIN(TestDiffCorpus)
#include "TestDiffCorpus.moc"
