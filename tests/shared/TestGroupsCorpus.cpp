#include "tests/core/groups/TreeChecks.h"
#include "tests/support/Support.h"

#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QTest>

using namespace fxlens;
using namespace fxlens::test;

/// Checks the groups that are found in real PyTorch output.
class TestGroupsCorpus : public QObject
{
    Q_OBJECT

    static Document openCorpus(const QString& name) { return open(sharedPath("corpus/" + name)); }

private slots:
    void initTestCase()
    {
        if (!QDir(sharedPath("corpus")).exists())
            QSKIP("the corpus is not there");
    }

    void keepsItsInvariants_data()
    {
        QTest::addColumn<QString>("file");
        for (const QString folder : {"fx-readable", "fx-graph", "dot", "large"}) {
            for (const QString& name : QDir(sharedPath("corpus/" + folder)).entryList(QDir::Files)) {
                if (!name.endsWith(".json") && !name.contains(".pt2"))
                    QTest::newRow(qPrintable(folder + '/' + name)) << folder + '/' + name;
            }
        }
    }

    void keepsItsInvariants()
    {
        QFETCH(QString, file);
        for (const Graph& graph : openCorpus(file).graphs)
            QCOMPARE(brokenInvariant(graph, findGroups(graph)), "");
    }

    void findsBoxes_data()
    {
        QTest::addColumn<QString>("file");
        QTest::addColumn<QString>("group");
        QTest::addColumn<QString>("boxes"); // Some that follow one another.
        const auto row = [](const char* file, const char* group, const char* boxes) {
            QTest::addRow("%s %s", file, group) << file << group << boxes;
        };
        const char* layer = "input_layernorm, self_attn, add_7, post_attention_layernorm, mlp, add_9";
        row("large/llama-126.readable.txt.gz", "lm.model", "rotary_emb, layers.0–125 ×126, norm");
        row("large/llama-32.readable.txt.gz", "layers.0", layer);
        row("large/llama-32.dot.gz", "layers.0", layer);
        row("large/llama-80.dot.gz", "lm.model", "layers.0–79 ×80, norm");
        // This graph has no gradient for the second half of its last layer, which therefore differs.
        row("large/llama-126-joint.readable.txt.gz", "forward", "block 0–124 ×125, block 125");
        row("large/llama-126-joint.readable.txt.gz", "backward", "block 0–124 ×125");
        row("large/llama-126-joint.dot.gz", "backward", "block 0–124 ×125");
        row("large/resnet-152.dot.gz", "", "3, 4–5 ×2, 6, 7–13 ×7, 14, 15–49 ×35, 50, 51–52 ×2");
        row("large/resnet-152-modules.dot.gz", "", "3, 4–5 ×2, 6, 7–13 ×7, 14, 15–49 ×35, 50, 51–52 ×2");
        row("large/resnet-50-joint.dot.gz", "forward", "block 7, block 8–12 ×5, block 13, block 14–15 ×2");
        row("large/moe-4x16.dot.gz", "", "input, 0–3 ×4, output");
        row("large/moe-4x16.dot.gz", "0.1", "zeros_like, experts.0–15 block ×16");
        row("fx-readable/gpt2.dynamo.txt", "model", "h.0–1 ×2");
        row("fx-readable/bert.export.dynamic.txt", "encoder", "layer.0–1 ×2");
        row("fx-readable/llama.aot.joint.txt", "backward", "block 0–1 ×2");
        row("fx-readable/resnet.dynamo.torch2.1.txt", "", "max_pool2d, layers.0, layers.1, adaptive_avg_pool2d");
        row("dot/resnet.symbolic.fx-drawer.dot", "", "max_pool2d, layers.0, layers.1, adaptive_avg_pool2d");
    }

    void findsBoxes()
    {
        QFETCH(QString, file);
        QFETCH(QString, group);
        QFETCH(QString, boxes);
        const Document document = openCorpus(file);
        const Graph& graph = document.graphs[document.mainGraph()];
        const QStringList found = boxesIn(graph, findGroups(graph), group.toStdString());
        QVERIFY2(found.join(", ").contains(boxes) && found.size() <= 30, qPrintable(found.join(", ")));
    }

    void agreesWithTheTrueModules_data()
    {
        QTest::addColumn<QString>("model");
        QTest::addColumn<int>("mostFurtherOut");
        QTest::newRow("llama") << "llama" << 2;
        QTest::newRow("moe") << "moe" << 0;
        QTest::newRow("resnet") << "resnet.core-aten" << 4;
    }

    /// A node may be put in a module around its true one, and never in another.
    void agreesWithTheTrueModules()
    {
        QFETCH(QString, model);
        QFETCH(int, mostFurtherOut);
        const Document document = openCorpus("fx-readable/" + model + ".ep.txt");
        const Graph& graph = document.graphs.front();
        const GroupTree tree = findGroups(graph);
        const auto truth = QJsonDocument::fromJson(contentsOf(sharedPath("corpus/pt2/" + model + ".pt2.truth.json")));

        int known = 0;
        int exact = 0;
        for (const QJsonValue entry : truth["graphs"][0]["nodes"].toArray()) {
            const NodeId node = graph.find(entry["name"].toString().toStdString());
            const QJsonArray modules = entry["modules"].toArray();
            if (!node.valid() || modules.isEmpty())
                continue;
            const QString found = qt(tree.modulePath(node));
            const QString expected = modules.last().toString();
            QVERIFY2(found.isEmpty() || (expected + '.').startsWith(found + '.'),
                     qPrintable(found + " for " + expected));
            ++known;
            exact += found == expected;
        }
        QVERIFY(known > 20);
        QVERIFY2(known - exact <= mostFurtherOut, qPrintable(QString("%1 of %2").arg(exact).arg(known)));
    }
};

QTEST_GUILESS_MAIN(TestGroupsCorpus)
#include "TestGroupsCorpus.moc"
