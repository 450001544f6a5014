#include <QRegularExpression>
#include <QTest>

#include "core/base/Text.h"
#include "core/io/Open.h"
#include "core/torch/dtensor/LocalShard.h"
#include "tests/core/torch/dtensor/LastCall.h"
#include "tests/support/Support.h"

#include <numeric>
#include <random>

using namespace fxlens;
using namespace fxlens::dtensor;
using namespace fxlens::test;

namespace {

/// Placements between semicolons.
Placements placed(std::string_view text)
{
    Placements placements;
    for (const std::string_view part : split(text, ';'))
        placements.push_back(parsePlacement(part).value());
    return placements;
}

/// Propagates one line of FX code. Its inputs are named `a`, `b` and so on, and each is given as `8,16:S(0);R`, with
/// `i` or `b` in front for integers or booleans, or as `=4` for a symbolic size with that value.
Outcome run(const Mesh& mesh, const QString& code, const QStringList& inputs, std::string_view equation = {})
{
    QString header = "def forward(self";
    for (int i = 0; i < inputs.size(); ++i)
        header += QString(", %1").arg(QChar('a' + i));
    const Document document = openText((header + "):\n    y = " + code + "\n    return (y,)\n").toStdString(), "call");
    const Graph& graph = document.graphs[0];

    std::vector<Shape> shapes(inputs.size());
    std::vector<Placements> placements(inputs.size());
    std::vector<Operand> operands(graph.nodeCount());
    for (int i = 0; i < inputs.size(); ++i) {
        const std::string input = inputs[i].toStdString();
        std::string_view text = input;
        if (consume(text, "=")) {
            operands[i] = {.isScalar = true, .integer = toInteger(text)};
            continue;
        }
        const std::string_view dtype = consume(text, "i") ? "int64" : consume(text, "b") ? "bool" : "float32";
        for (const std::string_view size : split(text.substr(0, text.find(':')), ',')) {
            if (!size.empty())
                shapes[i].push_back(toInteger(size).value());
        }
        if (!text.ends_with('?'))
            placements[i] = placed(afterLast(text, ':'));
        operands[i] = {shapes[i], dtype, placements[i]};
    }

    Propagator propagator(graph, mesh);
    if (!equation.empty())
        propagator.addRule("mine.op", equation);
    return propagator.propagate(graph.find("y"), [&](NodeId node, std::uint32_t) { return operands[node.index]; });
}

/// What `torch.chunk` gives one of `parts` ranks.
Shape chunkOf(const Shape& indices, std::int64_t parts, std::int64_t part)
{
    const std::int64_t size = std::ssize(indices);
    const std::int64_t length = (size + parts - 1) / parts;
    return {indices.begin() + std::min(size, part * length), indices.begin() + std::min(size, (part + 1) * length)};
}

/// Each of the calls in `calls.txt`, with its inputs and its outcome.
std::vector<QStringList> fixtureCalls()
{
    std::vector<QStringList> calls;
    for (const QString& line : QString(contentsOf(fixturePath("dtensor/calls.txt"))).split('\n')) {
        if (!line.isEmpty() && !line.startsWith('#'))
            calls.push_back(line.split("  ", Qt::SkipEmptyParts));
    }
    return calls;
}

} // namespace

class TestDtensor : public QObject
{
    Q_OBJECT

private slots:
    void parsesPlacements()
    {
        QCOMPARE(qt(textOf(placed("R; S1;Shard(dim=-1); P;Partial(max);_S(0,2);Replicate()"))),
                 "R S(1) S(-1) P(sum) P(max) _S(0, 2) R");
        for (const char* text :
             {"", "S", "S()", "S(x)", "S(0", "R(1)", "P(mean)", "_S(0)", "_S(0, 0)", "S(4294967296)"})
            QVERIFY2(!parsePlacement(text), text);
        QCOMPARE(qt(textOf(normalized(placed("S(-1);_S(-3, 2)"), 3).value())), "S(2) _S(0, 2)");
        QVERIFY(!normalized(placed("S(2)"), 2));
        QVERIFY(!normalized(placed("S(-3)"), 2));
    }

    void outlinesPrintedPlacements()
    {
        const auto texts = splitPlacements(", _S(0, s0)MaskP(sum, torch.Size([8, 4]), 0)S(1)[1]S(1)[0]RP");
        QCOMPARE(qt(join(texts, ";")), "_S(0, s0);MaskP(sum, torch.Size([8, 4]), 0);S(1)[1];S(1)[0];R;P(sum)");
        Placements outlines;
        for (const std::string& text : texts)
            outlines.push_back(outlineOfPlacement(text).value());
        QCOMPARE(qt(textOf(outlines)), "_S(0, 1) P(sum) S(1) S(1) R P(sum)");
        QCOMPARE(qt(join(splitPlacements("S(0)[0]S(0)[1]"), ";")), "S(0);S(0)");
        QVERIFY(!outlineOfPlacement("?"));
    }

    void limitsMeshes()
    {
        QVERIFY((Mesh{{2, 1, 8192}}.isValid()));
        for (const Shape& sizes : {Shape(), Shape{0}, Shape{-2, -2}, Shape(7, 2), Shape{INT64_MAX, 4}})
            QVERIFY(!Mesh{sizes}.isValid());
    }

    void shardsMatchCuttingByHand()
    {
        std::mt19937 random(1);
        const auto below = [&](int limit) { return static_cast<std::int64_t>(random() % limit); };
        for (int round = 0; round < 500; ++round) {
            const Shape shape{below(40)};
            const Mesh mesh{{1 + below(4), 1 + below(3), 1 + below(3)}};
            Placements placements;
            for (int meshDim = 0; meshDim < 3; ++meshDim)
                placements.push_back(below(2) ? Placement::shard(0) : Placement::strided(0, 1 + below(5)));
            const std::int64_t rank = below(static_cast<int>(mesh.rankCount()));

            Shape held(shape[0]);
            std::iota(held.begin(), held.end(), 0);
            for (int meshDim = 0; meshDim < 3; ++meshDim) {
                Shape kept;
                for (std::int64_t block = 0, blocks = placements[meshDim].splitFactor; block < blocks; ++block) {
                    std::ranges::copy(
                        chunkOf(chunkOf(held, blocks, block), mesh.sizes[meshDim], mesh.coordinate(rank)[meshDim]),
                        std::back_inserter(kept));
                }
                held = kept;
            }

            Shape found;
            for (const IndexRange range : localRanges(shape, mesh, placements, rank, 0)) {
                QVERIFY(found.empty() || found.back() + 1 < range.begin);
                for (std::int64_t index = range.begin; index < range.end; ++index)
                    found.push_back(index);
            }
            QCOMPARE(found, held);
            const LocalShard shard = localShard(shape, mesh, placements, rank);
            QCOMPARE(shard.shape[0], std::ssize(held));
            QCOMPARE(shard.offset[0], held.empty() ? shape[0] : held[0]);
        }
    }

    void needsNoTimeForEachRank()
    {
        const Mesh mesh{{1 << 15, 1 << 15}};
        const Shape shape{std::int64_t{1} << 40};
        const Placements placements = placed("_S(0, 32768);S(0)");
        QCOMPARE(localShard(shape, mesh, placements, mesh.rankCount() - 1).offset[0], shape[0] - 1024);
        QCOMPARE(localRanges(shape, mesh, placed("_S(0, 1000000);R"), 0, 0, 10).size(), 10U);
        QCOMPARE(qt(textOf(redistribute(shape, 2, mesh, placements, placed("R;S(0)")).collectives)),
                 "all_gather@0:2048");
    }

    void redistributes()
    {
        const auto move = [](const Shape& shape, std::string_view from, std::string_view to) {
            const Redistribution plan = redistribute(shape, 4, {{2, 4}}, placed(from), placed(to));
            return qt(plan.status == Status::Known ? textOf(plan.collectives) : plan.reason);
        };
        QCOMPARE(move({16, 8}, "S(0);S(0)", "R;R"), "all_gather@1:64 all_gather@0:256");
        QCOMPARE(move({16, 8}, "R;S(0)", "S(0);S(0)"), "all_gather@1:128");
        QCOMPARE(move({16, 8}, "R;S(0)", "R;S(-1)"), "all_to_all@1:128");
        QCOMPARE(move({5}, "R;P", "R;S(0)"), "reduce_scatter@1:32");
        QCOMPARE(move({16, 8}, "R;R", "S(0);S(1)"), "");
        QCOMPARE(move({16}, "R;R", "R;P"), "redistribute cannot turn R into P(sum)");
        QCOMPARE(move({16}, "R;S(1)", "R;R"), "a placement shards a dimension that the tensor lacks");
        QCOMPARE(move({INT64_MAX, 2}, "P;R", "R;R"), "a tensor is too large");
    }

    void propagates_data()
    {
        QTest::addColumn<QStringList>("call");
        for (const QStringList& call : fixtureCalls())
            QTest::newRow(qPrintable(call.mid(0, call.size() - 1).join(' '))) << call;
    }

    void propagates()
    {
        QFETCH(QStringList, call);
        const QString expected = call.takeLast();
        const QString code = call.takeFirst();
        const Mesh mesh{call[0].contains(';') ? Shape{2, 4} : Shape{4}};
        QCOMPARE(qt("=> " + textOf(run(mesh, code, call))).trimmed(), expected);
    }

    void namesTheInputThatMoves()
    {
        const Outcome outcome = run({{4}}, "torch.where(c, other = a, input = b)", {"8,8:P", "8,8:R", "b8,8:R"});
        QCOMPARE(outcome.moves.size(), 1U);
        QCOMPARE(outcome.moves[0].operand, 1U);
        QVERIFY(outcome.moves[0].direct);

        const Outcome linear = run({{4}}, "torch._C._nn.linear(a, b)", {"4096,8:S(0)", "8,8:S(0)"});
        QCOMPARE(linear.moves.size(), 1U);
        QCOMPARE(linear.moves[0].operand, 1U);
        QVERIFY(!linear.moves[0].direct);
        QVERIFY(!linear.tie);
        QVERIFY(run({{4}}, "a + b", {"8,8:S(0)", "8,8:S(1)"}).tie);
    }

    void followsTheUsersEquation()
    {
        const auto apply = [](std::string_view equation, const QStringList& inputs) {
            const QString code = QString("torch.ops.mine.op.default(a, 0.5%1)").arg(inputs.size() > 1 ? ", w = b" : "");
            return qt(textOf(run({{4}}, code, inputs, equation)));
        };
        QCOMPARE(apply("", {"8,8:S(0)"}), "no rule");
        QCOMPARE(apply("mk,kn->mn", {"8,8:S(1)", "8,8:S(0)"}), "P(sum)");
        QCOMPARE(apply("...d!, d! -> ...d", {"8,8,8:S(1)", "8:S(0)"}), "S(1) | all_gather@0:8");
        QCOMPARE(apply("...!d->...d", {"1024,2:S(0)"}), "R | all_gather@0:2048");
        QCOMPARE(apply("bsd->sbd,b", {"8,8,8:S(1)"}), "S(0), P(sum)");
        QCOMPARE(apply("...d,...d->...d", {"8,8,8:S(1)", "1,8:R"}), "S(1)");
        QCOMPARE(apply("ij->ij", {"8,8:P"}), "R | all_reduce@0:256");
        QCOMPARE(apply("ij->ij", {"8:S(0)"}), "unknown");
        QCOMPARE(apply("i,i->i", {"8:S(0)"}), "unknown");

        QCOMPARE(qt(equationError("i,i->")), "");
        for (const char* equation : {"", "ij", "i->j->k", "i2->i", "!i->i", "......->...", "i->...i", "..i->i"})
            QVERIFY2(!equationError(equation).empty(), equation);
    }

    /// Whatever the arguments are, there is an outcome, and it is one that a caller can use.
    void survivesDamagedCalls()
    {
        const QStringList words{
            "a",    "b",  "0",      "-1",     "1",        "2",    "7",  "-9223372036854775807", "9223372036854775807",
            "None", "[]", "[0, 0]", "[a, b]", "[-1, -1]", "True", "'x'"};
        const QStringList inputs{
            ":R",         ":P",        "0:S(0)",       "1:S(0)", "8:S(0)", "0,8:S(1)", "8,8:_S(0, 2)",
            "8,1,8:S(1)", "i8,8:S(1)", "8,8,8,8:S(3)", "8:S(3)", "8:?",    "=3",       "4000000000,40000000:S(0)"};
        const QRegularExpression word("(?<=[ (\\[])([a-g]|-?\\d+|None)(?=[,)\\]])");
        std::mt19937 random(2);
        for (const QStringList& call : fixtureCalls()) {
            for (int round = 0; round < 20 && !call[1].contains(';'); ++round) {
                QString code = call[0];
                QStringList given = call.mid(1, call.size() - 2) << "8:R";
                for (QString& input : given)
                    input = random() % 2 ? input : inputs[random() % inputs.size()];
                const auto match = word.match(code, random() % code.size());
                if (match.hasMatch())
                    code.replace(match.capturedStart(), match.capturedLength(), words[random() % words.size()]);

                const Outcome outcome = run({{4}}, code, given);
                QVERIFY2((outcome.status == Status::Known) == outcome.reason.empty(), qPrintable(code));
                for (const Placements& output : outcome.outputs)
                    QVERIFY2(output.empty() || (output.size() == 1 && output[0].dim >= 0), qPrintable(code));
                for (const Collective& collective : outcome.collectives())
                    QVERIFY2(collective.bytes >= 0, qPrintable(code));
            }
        }
    }
};

QTEST_GUILESS_MAIN(TestDtensor)
#include "TestDtensor.moc"
