#include "core/graph/Catalogue.h"
#include "core/graph/ShapeExpression.h"
#include "core/groups/GroupTree.h"
#include "core/io/Open.h"
#include "core/lenses/memory/MemoryTable.h"
#include "core/lenses/memory/Sweep.h"
#include "tests/support/Support.h"

#include <QTest>
#include <nlohmann/json.hpp>

using namespace fxlens;
using fxlens::test::qt;

namespace {

/// The lens on one graph.
struct Lensed {
    Document document;
    const Graph& graph = document.graphs[0];
    GraphCache cache{graph};
    std::unique_ptr<compute::Engine> engine = compute::makeEngine(compute::EngineChoice::Cpu);
    Report report;

    explicit Lensed(const QString& text)
        : document(openText(text.toStdString(), "text"))
    {
    }

    /// The result lasts until the next run.
    const MemoryResult& run(MemorySettings settings = {})
    {
        report = runMemoryLens({document, 0, {.memory = std::move(settings)}, *engine, cache});
        return dynamic_cast<const MemoryResult&>(*report.result);
    }

    Json json(MemorySettings settings = {})
    {
        Json object;
        run(std::move(settings)).writeJson(graph, object);
        return object;
    }
};

/// Printed FX from a signature and statements with `|` between them, in which `'` stands for `"`.
QString printedMemory(const QString& inputs, const QString& body)
{
    return QString("def forward(self, " + inputs + "):\n    " + QString(body).replace(" | ", "\n    ") + "\n")
        .replace('\'', '"')
        .replace("aten.", "torch.ops.aten.");
}

QString memoryFile(const QString& nodes, const QString& more = {})
{
    return QString("{'format': 'fxlens-graph', 'version': 1, 'graphs': [{" + more + "'nodes': [" + nodes + "]}]}")
        .replace('\'', '"');
}

/// 256 bytes of weights, and 32 for each row of `x`, `y` and `z`.
QString batched(const QString& device = "cuda:0")
{
    return printedMemory("p_fc_weight: 'f32[8, 8][8, 1]@', x: 'f32[s0, 8][8, 1]@'",
                         "y: 'f32[s0, 8][8, 1]@' = aten.mm.default(x, p_fc_weight) | z: 'f32[s0, 8][8, 1]@' = "
                         "aten.relu.default(y) | "
                         "return (z,)")
        .replace("@", device);
}

} // namespace

class TestMemoryLens : public QObject
{
    Q_OBJECT

private slots:
    void evaluatesExpressions_data()
    {
        QTest::addColumn<QString>("text");
        QTest::addColumn<int>("value"); // with s0 = 10; -99 for none
        QTest::newRow("precedence") << "2*s0**2 - 3*(s0 - 1)" << 173;
        QTest::newRow("pooling") << "Max(1, (((s0 - 3)//2)) + 1)" << 4;
        QTest::newRow("floors downward") << "(-s0)//3 + PythonMod(-s0, 3)" << -2;
        QTest::newRow("three arguments") << "ModularIndexing(s0, 2, 3) + Min(7, s0, 5)" << 7;
        QTest::newRow("floats round as in Python") << "TruncToInt(0.7*ToFloat(s0))" << 7;
        QTest::newRow("rational") << "ceiling(s0/4)" << 3;
        QTest::newRow("fraction") << "s0/4" << -99;
        QTest::newRow("no value") << "s0*s1" << -99;
        QTest::newRow("by zero") << "s0//(s0 - 10)" << -99;
        QTest::newRow("overflow") << "s0**19" << -99;
        QTest::newRow("unknown function") << "Frob(s0)" << -99;
        QTest::newRow("wrong arity") << "Mod(s0)" << -99;
        QTest::newRow("cut off") << "(s0 + " << -99;
        QTest::newRow("deep") << QString(100'000, '(') + "s0" + QString(100'000, ')') << -99;
    }

    void evaluatesExpressions()
    {
        QFETCH(QString, text);
        SymbolTable symbols{{"s0", 0}};
        const std::optional<std::int64_t> values[] = {10};
        const auto expression = ShapeExpression::parse(text.toStdString(), symbols);
        QTEST(static_cast<int>(expression ? expression->evaluate(values).value_or(-99) : -99), "value");
    }

    void readsRanges()
    {
        QVERIFY(parseSymbolRange("VR[0, 12]").maximum == 12);
        QVERIFY(parseSymbolRange("VR[2, int_oo]").minimum == 2);
        QVERIFY(!parseSymbolRange("VR[2, int_oo]").maximum);
        QVERIFY(!parseSymbolRange("RangeConstraint(min_val=2, max_val=9223372036854775806)").maximum);
        QVERIFY(!parseSymbolRange("").minimum);
    }

    void sharesStorage_data()
    {
        QTest::addColumn<QString>("body");
        QTest::addColumn<QString>("owner"); // of y
        const QString transposed = "t: 'f32[6, 4]' = aten.t.default(x) | ";
        QTest::newRow("reshape") << "y: 'f32[24]' = aten.reshape.default(x, [24])"
                                 << "x";
        QTest::newRow("reshape of a transpose") << transposed + "y: 'f32[24]' = t.reshape(24)"
                                                << "y";
        QTest::newRow("split of a transposed dimension") << transposed + "y: 'f32[2, 3, 4]' = t.reshape(2, 3, 4)"
                                                         << "x";
        QTest::newRow("pointwise keeps the order")
            << transposed + "r: 'f32[6, 4]' = t.relu() | y: 'f32[6, 4]' = r.contiguous()"
            << "y";
        QTest::newRow("contiguous already") << "y: 'f32[4, 6]' = x.contiguous()"
                                            << "x";
        QTest::newRow("same dtype") << "y: 'f32[4, 6]' = x.float()"
                                    << "x";
        QTest::newRow("other dtype") << "y: 'f16[4, 6]' = x.to(torch.float16)"
                                     << "y";
        QTest::newRow("forced copy") << "y: 'f32[4, 6]' = aten.to.dtype(x, torch.float32, False, True)"
                                     << "y";
        QTest::newRow("idle dropout") << "y: 'f32[4, 6]' = aten.dropout.default(x, 0.5, False)"
                                      << "x";
        QTest::newRow("dropout") << "y: 'f32[4, 6]' = aten.dropout.default(x, 0.5, True)"
                                 << "y";
        QTest::newRow("inplace flag") << "y: 'f32[4, 6]' = torch.nn.functional.relu(x, inplace = True)"
                                      << "x";
        QTest::newRow("row") << "y: 'f32[6]' = x[0]"
                             << "x";
        QTest::newRow("tensor index") << "y: 'f32[2, 6]' = x[i]"
                                      << "y";
        QTest::newRow("item of a split") << "s = aten.split.Tensor(x, 2) | y: 'f32[2, 6]' = s[1]"
                                         << "x";
        QTest::newRow("item of a new tuple") << "s = aten.max.dim(x, 1) | y: 'i64[4]' = s[1]"
                                             << "s";
        QTest::newRow("another library's view") << "y: 'f32[24]' = torch.ops.mine.view.default(x)"
                                                << "y";
    }

    void sharesStorage()
    {
        QFETCH(QString, body);
        Lensed lens(printedMemory("x: 'f32[4, 6]', i: 'i64[2]'", body + " | return (y,)"));
        QTEST(qt(lens.graph.name(lens.run().ownerOf(lens.graph.find("y")))), "owner");
    }

    void countsFlops_data()
    {
        QTest::addColumn<QString>("inputs");
        QTest::addColumn<QString>("statement");
        QTest::addColumn<QString>("flops"); // as FlopCounterMode counts them
        const QString matrices = "a: 'f32[2, 3, 4]', b: 'f32[4, 5]'";
        QTest::newRow("matmul") << matrices << "y: 'f32[2, 3, 5]' = a @ b"
                                << "240";
        QTest::newRow("einsum") << matrices << "y: 'f32[2, 3, 5]' = torch.einsum('...j,jk->...k', a, b)"
                                << "240";
        QTest::newRow("transposed convolution") << "a: 'f32[1, 4, 5]', b: 'f32[4, 3, 2]'"
                                                << "y: 'f32[1, 3, 6]' = aten.conv_transpose1d.default(a, b)"
                                                << "240";
        QTest::newRow("attention") << "q: 'f32[1, 2, 3, 4]', k: 'f32[1, 2, 5, 4]'"
                                   << "y: 'f32[1, 2, 3, 4]' = aten.scaled_dot_product_attention.default(q, k, k)"
                                   << "480";
        QTest::newRow("pointwise") << matrices << "y: 'f32[4, 5]' = aten.exp.default(b)"
                                   << "0";
        QTest::newRow("custom operator") << matrices << "y: 'f32[4, 5]' = torch.ops.mine.mm.default(a, b)"
                                         << "null";
        QTest::newRow("scalar for a matrix") << "a: 'f32[]'"
                                             << "y: 'f32[]' = aten.mm.default(a, a)"
                                             << "null";
    }

    void countsFlops()
    {
        QFETCH(QString, inputs);
        QFETCH(QString, statement);
        QTEST(qt(Lensed(printedMemory(inputs, statement + " | return (y,)")).json()["flops"].dump()), "flops");
    }

    void countsResultsThatAreNotPrinted()
    {
        const auto peakOf = [](const QString& call) {
            return Lensed(printedMemory("x: 'f32[4, 6]'", "t = " + call + " | y: 'f32[4, 6]' = t[0] | return (y,)"))
                .run()
                .peakBytes;
        };
        QVERIFY(peakOf("aten.sort.default(x)") == 96 + 96 + 192);
        QVERIFY(peakOf("aten.native_layer_norm.default(x, [6], None, None, 1e-05)") == 96 + 96 + 16 + 16);
        QVERIFY(Lensed(printedMemory("x: 'f32[4, 6]'", "t = aten.max.dim(x, 1) | y: 'i64[4]' = t[1] | return y"))
                    .run()
                    .peakBytes == 96 + 16 + 32);
    }

    void splitsAJointGraphByKind()
    {
        Lensed lens(
            printedMemory("primals_1: 'f32[4]', tangents_1: 'f32[4]'",
                          "a: 'f32[4]' = aten.exp.default(primals_1) | b: 'f16[4]' = aten._to_copy.default(a) | "
                          "c: 'f32[4]' = aten.mul.Tensor(tangents_1, a) | return (b, c)"));
        const MemoryResult& result = lens.run();
        QCOMPARE(result.atPeak, (BytesByKind{0, 16, 8, 16, 32}));
        QCOMPARE(result.timeline().back(), (BytesByKind{0, 16, 8, 0, 32}));
        QCOMPARE(qt(lens.graph.name(result.aliveAt(result.peakNode).back().node)), "b");
    }

    void keepsDevicesApart()
    {
        Lensed lens(printedMemory("x: 'f32[s0][1]cpu', u: 'f32[2]'",
                                  "g: 'f32[s0][1]cuda:0' = x.cuda() | h: 'f32[s0][1]cuda:0' = g.exp() | "
                                  "k: 'f32[s0][1]cpu' = h.cpu() | return (k, u)"));
        MemorySettings settings{.symbols = {{"s0", 10}}, .capacity = 88};
        Json json = lens.json(settings);
        QCOMPARE(qt(json["by_device"].dump()), R"({"cpu":80,"unknown":8,"cuda:0":80})");
        QVERIFY(json["peak_bytes"] == 128 && json["fits"] == true);
        settings.capacity = 80; // it fits only if `u` is elsewhere
        const MemoryResult& result = lens.run(settings);
        QVERIFY(result.fit == Fit::Unknown);
        QCOMPARE(result.timeline(2)[lens.graph.find("k")], (BytesByKind{0, 0, 40, 0, 0}));
        const std::int64_t values[] = {20};
        const SweepPoint point = sweepSymbol(result, "s0", values, *lens.engine).at(0);
        QVERIFY(point.peakBytes == 248 && point.gpuBytes == 160 && point.fit == Fit::DoesNotFit);
    }

    void leavesTheUnknownUnknown()
    {
        Lensed bare(printedMemory("x", "y = torch.relu(x) | return y"));
        Json json = bare.json({.gpu = "h100"});
        for (const char* field : {"peak_bytes", "peak_node", "flops", "fits", "by_kind"})
            QVERIFY2(json[field].is_null(), field);
        QVERIFY(json["complete"] == false && json["unknown_sizes"] == 2 && bare.report.findings.empty());

        json = Lensed(batched()).json({.gpu = "h100"});
        QVERIFY(json["peak_bytes"] == 256 && json["complete"] == false && json["unknown_sizes"] == 3);
        QVERIFY(json["flops"].is_null() && json["fits"].is_null());

        const QString inputs = "x: 'f32[2]', other";
        QVERIFY(Lensed(printedMemory(inputs, "y: 'f32[2]' = x.exp() | return (y, other)")).run().complete);
        QVERIFY(!Lensed(printedMemory(inputs, "y: 'f32[2]' = x.add(other) | return y")).run().complete);
    }

    void survivesHostileGraphs()
    {
        Lensed huge(printedMemory(
            "x: 'f32[4611686018427387904, 8]', w: 'f32[1152921504606846976]', v: 'f32[1152921504606846976]'",
            "y: 'f32[-3]' = x.reshape(-1) | return (y,)"));
        QVERIFY(huge.run({.gpu = "h100"}).fit == Fit::DoesNotFit);
        QVERIFY(!huge.run().peakBytes);

        const QString rest = "'target': 'aten::view', 'outputs': [{'dtype': 'int8', 'shape': [3]}]}";
        Lensed ring(memoryFile("{'name': 'a', 'inputs': ['b'], " + rest + ", {'name': 'b', 'inputs': ['a'], " + rest));
        QVERIFY(ring.run().peakBytes == 3);
        QVERIFY(!ring.run().complete);
    }

    void countsTheLocalShard()
    {
        const QString node = "{'name': 'w', 'op': 'placeholder', 'outputs': [{'dtype': 'int8', 'shape': [10, 3], "
                             "'placements': ['R', 'S(0)']}]}";
        QVERIFY(Lensed(memoryFile(node, "'mesh': {'dims': [{'name': 'dp', 'size': 2}, {'name': 'tp', 'size': 4}]}, "))
                    .run()
                    .peakBytes == 9);
        QVERIFY(!Lensed(memoryFile(node)).run().peakBytes);
        QVERIFY(Lensed(printedMemory("w: 'DTensor(i8[8, 3], S(0))'", "y: 'i8[2, 3]' = w.to_local() | return y"))
                    .run()
                    .peakBytes == 6);
    }

    void sweepsAndSolves()
    {
        Lensed lens(batched());
        const std::int64_t values[] = {1, 7, 1000};
        const auto points = sweepSymbol(lens.run(), "s0", values, *lens.engine);
        QCOMPARE(points.size(), std::size(values));
        for (const SweepPoint& point : points) {
            QVERIFY(point.complete && point.peakBytes == 256 + 96 * point.value);
            QVERIFY(point.peakBytes == lens.run({.symbols = {{"s0", point.value}}}).peakBytes);
        }
        QVERIFY(sweepSymbol(lens.run(), "s1", values, *lens.engine).empty());

        for (const std::int64_t capacity : {352, 447, 448, 1'000'000'007}) {
            const auto fit = largestFit(lens.run({.capacity = capacity}), "s0", *lens.engine);
            QVERIFY(fit && fit->point.fit == Fit::Fits && !fit->endOfRange);
            QCOMPARE(fit->point.value, (capacity - 256) / 96);
        }
        QVERIFY(!largestFit(lens.run({.capacity = 351}), "s0", *lens.engine));

        Lensed bounded(batched());
        bounded.document.graphs[0].info.symbolRanges["s0"] = "VR[2, 64]";
        const auto fit = largestFit(bounded.run({.gpu = "l4"}), "s0", *bounded.engine);
        QVERIFY(fit && fit->endOfRange && fit->point.value == 64);
    }

    void judgesAgainstAGpu()
    {
        Lensed lens(batched("cpu"));
        MemorySettings settings{.symbols = {{"s0", 8}}, .capacity = 1024, .bandwidth = 256, .peakFlops = 128};
        const MemoryResult& result = lens.run(settings);
        const NodeId product = lens.graph.find("y");
        QVERIFY(result.costs[product].bytesMoved == 768 && result.costs[product].bound == Bound::Compute);
        QVERIFY(result.costs[lens.graph.find("z")].bound == Bound::Memory);
        QVERIFY(result.seconds == 8 + 2 && result.bound == Bound::Compute);
        QVERIFY(result.fit == Fit::Fits && lens.report.findings.empty());

        settings.capacity = 1023;
        settings.measure = Measure::Flops;
        lens.run(settings);
        QVERIFY(lens.report.findings.size() == 1 && lens.report.findings[0].severity == Severity::Warning);
        const Marks& marks = lens.report.marks;
        QCOMPARE(qt(marks.categoryOf(product)->label), "From 200 FLOPs");
        QVERIFY(!marks.categoryOf(lens.graph.find("z")));
        QCOMPARE(qt(lens.graph.name(marks.badges.at(0).node)), "z");
    }

    void citesEveryGpu()
    {
        QVERIFY(findGpu("h100") && findGpu("h100")->capacity == std::int64_t{81'079} << 20);
        for (const Gpu& gpu : knownGpus())
            QVERIFY(!gpu.sources.empty() && gpu.bandwidth > 0 &&
                    gpu.peakFlopsFor(gpu.id == "t4" ? "float16" : "bfloat16") > 0 && findGpu(gpu.id) == &gpu);
    }

    void writesRowsAsCsv()
    {
        Lensed lens(batched());
        const MemoryResult& result = lens.run({.symbols = {{"s0", 8}}});
        QCOMPARE(qt(csvText(rowsByOperator(lens.graph, result, lens.cache.operators()), "operator")),
                 "operator,nodes,allocated_bytes,bytes_at_peak,flops,bytes_moved,min_seconds,unknown_nodes\r\n"
                 "placeholder,2,512,512,0,0,,0\r\nmm,1,256,256,1024,768,,0\r\nrelu,1,256,256,0,512,,0\r\n");
        std::int64_t atPeak = 0;
        for (const MemoryRow& row : rowsByModule(lens.graph, result, lens.cache.groups()))
            atPeak += row.atPeak.value_or(0);
        QVERIFY(result.peakBytes == atPeak);

        const MemoryRow rows[] = {{"=1+1"}, {" @a"}, {"a;-b,\"c\""}};
        QCOMPARE(qt(csvText(rows, "module")).section("\r\n", 1),
                 "'=1+1,0,,,,,,0\r\n '@a,0,,,,,,0\r\n\"a;'-b,\"\"c\"\"\",0,,,,,,0\r\n");
    }
};

QTEST_APPLESS_MAIN(TestMemoryLens)
#include "TestMemoryLens.moc"
