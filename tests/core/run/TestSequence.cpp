#include "core/run/Sequence.h"

#include <QTest>

using namespace fxlens;

namespace {

using Indices = std::vector<std::size_t>;
using Stretches = std::vector<Sequence::Stretch>;

/// Empty graphs, each written as its stage, its compile id and perhaps its rank.
Document documentOf(const QString& graphs)
{
    Document document;
    for (const QString& graph : graphs.split(", ")) {
        const QStringList words = graph.split(' ');
        GraphInfo& info = document.graphs.emplace_back().info;
        info.name = info.stage = words[0].toStdString();
        info.compileId = words.value(1).toStdString();
        info.rank = words.size() > 2 ? std::optional<std::int64_t>(words[2].toInt()) : std::nullopt;
    }
    return document;
}

} // namespace

class TestSequence : public QObject
{
    Q_OBJECT

private slots:
    void stringsOneProcessTogether_data()
    {
        QTest::addColumn<QString>("graphs");
        QTest::addColumn<Indices>("runs");
        QTest::newRow("a lone graph") << "export" << Indices{0};
        QTest::newRow("the last stage") << "dynamo 0/0, joint 0/0, forward 0/0, post-grad 0/0" << Indices{3};
        QTest::newRow("backward in reverse")
            << "forward 0/0, backward 0/0, forward 1/0, backward 1/0" << Indices{0, 2, 3, 1};
        QTest::newRow("a recompilation is a step")
            << "forward 0/0, backward 0/0, forward 0/1, backward 0/1" << Indices{0, 1, 2, 3};
        QTest::newRow("a restart") << "dynamo 0/0, forward 0/0, dynamo 0/0" << Indices{2};
        QTest::newRow("a copy") << "dynamo 0/0, export" << Indices{0};
    }

    void stringsOneProcessTogether()
    {
        QFETCH(QString, graphs);
        QFETCH(Indices, runs);
        const auto sequences = findSequences(documentOf(graphs));
        QCOMPARE(sequences.size(), 1U);
        QCOMPARE(sequences[0].graphs, runs);
        QVERIFY(!sequences[0].end);
    }

    void leavesOutWhatIsNotRunOnItsOwn()
    {
        Document document = documentOf("dynamo 0/0, dynamo 0/0, dynamo 1/0, dynamo 2/0");
        document.graphs[1].info.parent = 0;
        document.graphs[2].info.abandoned = true;
        document.graphs[3].info.runsAgo = 1;
        QCOMPARE(findSequences(document).at(0).graphs, Indices{0});
        QCOMPARE(findSequences(document, 1).at(0).graphs, Indices{3});
        QVERIFY(findSequences(document, 2).empty());
    }

    void takesTheLastStageThatAllRanksHave()
    {
        const auto sequences = findSequences(documentOf("dynamo 0/0 3, forward 0/0 3, dynamo 0/0 1, forward 0/0"));
        QCOMPARE(sequences.size(), 2U);
        QCOMPARE(sequences[0].rank, 1);
        QCOMPARE(sequences[0].graphs, Indices{2});
        QCOMPARE(sequences[1].graphs, Indices{0});
    }

    void followsRecordedRuns()
    {
        Document document = documentOf("forward 0/0, backward 0/0, forward 1/0, forward 2/0");
        document.graphs[0].info.runs = RecordedRuns{{1, 3, 5}};
        document.graphs[1].info.runs = RecordedRuns{{2, 4, 6}, RecordedRuns::End::Cut};
        document.graphs[2].info.runs = RecordedRuns{{0}};
        document.graphs[3].info.runs = RecordedRuns();
        const Sequence sequence = findSequences(document).at(0);
        QVERIFY(sequence.stretches() == (Stretches{{{2}, 1}, {{0, 1}, 3}}));
        QVERIFY(sequence.end == RecordedRuns::End::Cut);
    }

    void countsLoseNoRun()
    {
        for (std::size_t code = 0; code < 6561; ++code) { // every order of eight runs of three graphs
            Sequence sequence;
            for (std::size_t rest = code; sequence.graphs.size() < 8; rest /= 3)
                sequence.graphs.push_back(rest % 3);
            Indices runs;
            for (const auto& [graphs, count] : sequence.stretches()) {
                for (std::size_t run = 0; run < count; ++run)
                    runs.insert(runs.end(), graphs.begin(), graphs.end());
            }
            QCOMPARE(runs, sequence.graphs);
        }
    }
};

QTEST_APPLESS_MAIN(TestSequence)
#include "TestSequence.moc"
