#include "core/io/kineto/KinetoReader.h"
#include "core/lenses/profile/ProfileText.h"
#include "tests/support/RunLens.h"
#include "tests/support/Support.h"

#include <QPointF>
#include <QRegularExpression>
#include <QTest>
#include <random>

using namespace fxlens;
using namespace fxlens::test;

/// tests/fixtures/profile/make.py has the figures.
class TestProfile : public QObject
{
    Q_OBJECT

    static QByteArray fixture(const char* name) { return contentsOf(fixturePath("profile/") + name); }

    /// The lens on the first graph of some texts.
    struct Profiled {
        explicit Profiled(const QList<QByteArray>& texts, void (*edit)(Document&) = nullptr)
        {
            for (const QByteArray& text : texts) {
                Document opened = openText(text.toStdString(), "test");
                if (!document.graphs.empty())
                    opened.graphs.clear();
                document.append(std::move(opened));
            }
            if (edit)
                edit(document);
            GraphCache cache(document.graphs[0]);
            report =
                profile::runProfileLens({document, 0, {}, *compute::makeEngine(compute::EngineChoice::Cpu), cache});
        }

        [[nodiscard]] const profile::ProfileResult& result() const
        {
            return dynamic_cast<const profile::ProfileResult&>(*report.result);
        }
        [[nodiscard]] std::uint32_t siteOf(const char* node) const
        {
            return result().siteOf.at(document.graphs[0].find(node).index).value();
        }
        /// Forward and backward, in microseconds.
        [[nodiscard]] QPointF timeOf(const char* node) const
        {
            const profiler::Site& site = result().times->sites[siteOf(node)];
            return {site.forward / 1000, site.backward / 1000};
        }

        Document document;
        Report report;
    };

    static QByteArray hostOperator(const QByteArray& name, int start, int length)
    {
        return "{\"ph\":\"X\",\"cat\":\"cpu_op\",\"pid\":1,\"tid\":1,\"name\":\"" + name +
               "\",\"ts\":" + QByteArray::number(start) + ",\"dur\":" + QByteArray::number(length) + "}";
    }

    static QByteArray traceOf(const QList<QByteArray>& events)
    {
        return "{\"traceEvents\":[" + events.join(",\n") + "]}";
    }

    const QByteArray m_graph = fixture("mlp.json");
    const QByteArray m_trace = fixture("mlp-trace.json");

private slots:
    void breaksATraceDown_data()
    {
        QTest::addColumn<QByteArray>("text");
        const auto with = [&](const char* before, const char* after) {
            return QByteArray(m_trace).replace(before, after);
        };
        QTest::newRow("as written") << m_trace;
        QTest::newRow("CRLF and BOM") << "\xEF\xBB\xBF" + with("\n", "\r\n");
        QTest::newRow("control characters") << with("clamp", "cl\x01\x1B\t\namp");
        QTest::newRow("a stray quote and backslash") << with("plus", "pl\"u\\s");
        QTest::newRow("numbers with a point")
            << QString(m_trace).replace(QRegularExpression("(\"correlation\": \\d+)"), "\\1.0").toUtf8();
        QTest::newRow("categories of 2021")
            << with("\"kernel\"", "\"Kernel\"").replace("cuda_runtime", "Runtime").replace("cpu_op", "Operator");
    }

    void breaksATraceDown()
    {
        QFETCH(QByteArray, text);
        for (const std::size_t pieceBytes : {1, 61, 100'000}) {
            InputFile file = InputFile::ofText({text.data(), static_cast<std::size_t>(text.size())}, pieceBytes);
            const Document document = kineto::readTrace(file, {});
            const kineto::Trace& trace = *document.attached<kineto::Trace>().at(0);
            const kineto::Breakdown& figures = trace.breakdown;
            QVERIFY(document.notices.empty());
            QCOMPARE(figures.kernelCount, 18U);
            QCOMPARE(QList({figures.span, figures.busy, figures.compute, figures.communication,
                            figures.exposedCommunication}),
                     QList({5400e3, 4270e3, 3730e3, 1000e3, 540e3}));
            QCOMPARE(qt(figures.kernels[0].name), "grad_Mm");
            QCOMPARE(qt(figures.operators[1].name), "aten::linear");
            QCOMPARE(figures.operators[1].time, 1600e3);
            QCOMPARE(figures.gaps.size(), 3U);
            QCOMPARE(qt(trace.name(figures.gaps[1].host)), "load_batch");
        }
    }

    void givesWhatACutTraceHolds()
    {
        const qsizetype first = m_trace.indexOf("}},\n") + 2;
        for (qsizetype size = first; size < m_trace.size() - 2; size += 53) {
            const Document document = openText(m_trace.first(size).toStdString(), "test");
            const kineto::Trace& trace = *document.attached<kineto::Trace>().at(0);
            QCOMPARE(std::ssize(trace.events), m_trace.first(size).count("}}"));
            QCOMPARE(qt(document.notices.at(0).code), "cut-off");
            QVERIFY(qt(profile::sentencesOf(trace).back()).contains("cut off"));
        }
    }

    void namesTheLineOfDamage()
    {
        QCOMPARE(readError(QByteArray(m_trace).replace("\"ts\": 5,", "\"ts\": \"soon\",")),
                 "4: the trace is damaged: expected a time in microseconds as the event's ts and dur");
        QVERIFY(readError("{\"traceEvents\": []}").contains("no operator or kernel"));
    }

    void survivesChangedBytes()
    {
        std::mt19937 random(20);
        int opened = 0;
        for (int round = 0; round < 300; ++round) {
            QByteArray bytes = round % 2 == 0 ? m_trace : fixture("leak.pickle");
            for (int change = 0; change < 2; ++change)
                bytes[static_cast<qsizetype>(random() % static_cast<std::size_t>(bytes.size()))] =
                    "9-\"}[K\xFF"[random() % 7];
            if (readError(bytes).isEmpty())
                opened += Profiled({m_graph, bytes}).report.result != nullptr;
        }
        QVERIFY(opened > 50);
    }

    void placesTimeOnNodesAndModules()
    {
        const Profiled run({m_graph, m_trace});
        QCOMPARE(run.timeOf("linear"), QPointF(600, 800));
        QCOMPARE(run.timeOf("relu"), QPointF(40, 60));
        QCOMPARE(run.timeOf("linear_1"), QPointF(1000, 1200));
        QCOMPARE(run.timeOf("add"), QPointF(20, 0));
        QCOMPARE(run.result().modules.at("enc").time(), 1500e3);
        QCOMPARE(run.result().modules.at("").time(), 3720e3);
        QCOMPARE(run.result().measured->placed, 3720.0 / 4730); // the loss and the all-reduce are not in the graph
        QCOMPARE(qt(run.report.marks.tallies[0].text(1500e3)), "1.5 ms measured");
    }

    void predictsForTheGpuOfTheTrace()
    {
        const Profiled run({m_graph, m_trace});
        const double flops = 2 * 2.0 * 1024 * 1024 * 4096;
        QCOMPARE(run.result().predictions[run.siteOf("linear")].limit.value(),
                 flops / findGpu("h100")->peakFlopsFor("bfloat16").value() * 1e9);
        const auto tables = profile::tablesOf(run.result(), run.document.graphs[0]);
        QCOMPARE(qt(tables.back().title), "Furthest below the limit");
        QCOMPARE(qt(tables.back().rows[0].cells[0]), "linear_1");

        const Profiled unknown({m_graph, QByteArray(m_trace).replace("80GB HBM3", "NVL")});
        QVERIFY(!unknown.result().predictions[unknown.siteOf("linear")].limit);
        const Profiled otherBatch({m_graph, QByteArray(m_trace).replace("[[1024, 1024], [4096", "[[8, 1024], [4096")});
        QCOMPARE(otherBatch.timeOf("linear"), QPointF(600, 800));
        QVERIFY(!otherBatch.result().predictions[otherBatch.siteOf("linear")].limit);
    }

    void placesInductorsKernelsByProvenance()
    {
        const QByteArray trace = QByteArray(m_trace)
                                     .replace("aten::linear", "aten::mm")
                                     .replace("aten::relu", "triton_poi_fused_relu_0")
                                     .replace("aten::add", "triton_poi_fused_add_1");
        QVERIFY(!Profiled({m_graph, trace}).result().times);
        const Profiled run({m_graph, trace}, [](Document& document) {
            document.graphs[0].info.compileId = "0/0";
            document.graphs[0].info.stage = "post-grad";
            const auto log = std::make_shared<compiles::CompileLog>();
            log->file = "test";
            log->frames.emplace_back().id = "0/0";
            log->frames[0].outputs.emplace_back().calls = {{"extern_kernels.mm", true, "", {"linear"}},
                                                           {"triton_poi_fused_relu_0", false, "", {"relu"}},
                                                           {"extern_kernels.mm", true, "", {"linear_1"}},
                                                           {"triton_poi_fused_add_1", false, "", {"relu", "add"}}};
            document.attachments.push_back(log);
        });
        QVERIFY(run.result().times);
        QCOMPARE(run.timeOf("linear_1"), QPointF(1000, 0));
        QCOMPARE(run.timeOf("relu"), QPointF(40, 0));
        // The last kernel has nodes of both modules, and so counts for neither.
        const profile::ModuleTimes& modules = run.result().modules;
        QCOMPARE(QList({modules.at("enc").forward, modules.at("dec").forward, modules.at("").forward}),
                 QList({640e3, 1000e3, 1660e3}));
        const double bytes = 2 * 2 * 2.0 * 1024 * 4096; // read and written, in two steps
        QCOMPARE(run.result().predictions[run.siteOf("relu")].limit.value(),
                 bytes / findGpu("h100")->bandwidth.value() * 1e9);
    }

    void refusesAnotherModel_data()
    {
        QTest::addColumn<QByteArray>("trace");
        QTest::newRow("other weights") << QByteArray(m_trace).replace("4096", "2048");
        QTest::newRow("other operators") << QByteArray(m_trace).replace("aten::linear", "aten::conv2d");
        QTest::newRow("no operators") << QByteArray(m_trace).replace("cpu_op", "other");
    }

    void refusesAnotherModel()
    {
        QFETCH(QByteArray, trace);
        const Profiled run({m_graph, trace});
        QVERIFY(!run.result().times);
        QCOMPARE(qt(run.report.findings.at(0).code), "profile-mismatch");
    }

    void findsEachRunAmongOtherOperators()
    {
        std::mt19937 random(7);
        QList<QByteArray> events;
        const auto add = [&](const char* name, int length) {
            events << hostOperator(name, static_cast<int>(events.size()) * 100, length);
        };
        for (int step = 0; step < 40; ++step) {
            for (auto noise = random() % 9; noise > 0; --noise)
                add(random() % 2 == 0 ? "aten::relu" : "aten::copy_", 50);
            add("aten::linear", 1);
            add("aten::relu_", 2);
            if (random() % 2 == 0)
                add("aten::contiguous", 50);
            add("aten::linear", 3);
            add("aten::add", 4);
        }
        std::ranges::shuffle(events, random);
        const Profiled run({m_graph, traceOf(events)});
        QCOMPARE(QList({run.timeOf("linear").x(), run.timeOf("relu").x(), run.timeOf("linear_1").x(),
                        run.timeOf("add").x()}),
                 QList({40.0, 80.0, 120.0, 160.0}));
    }

    void placesAFastPathOnItsModule_data()
    {
        QTest::addColumn<QByteArray>("name");
        QTest::addColumn<QByteArray>("weight");
        QTest::newRow("attention") << QByteArray("aten::_native_multi_head_attention")
                                   << QByteArray("enc.in_proj_weight");
        QTest::newRow("layer") << QByteArray("aten::_transformer_encoder_layer_fwd")
                               << QByteArray("enc.self_attn.in_proj_weight");
    }

    void placesAFastPathOnItsModule()
    {
        QFETCH(QByteArray, name);
        QFETCH(QByteArray, weight);
        const QByteArray graph = QByteArray(m_graph).replace("enc.fc.weight", weight);
        const auto traceWith = [&](const char* shape) {
            return traceOf({hostOperator(name, 0, 70).chopped(1) + ",\"args\":{\"Input Dims\":" + shape + "}}",
                            hostOperator("aten::linear", 100, 20), hostOperator("aten::add", 200, 10)});
        };
        const Profiled run({graph, traceWith("[[4096, 1024]]")});
        QVERIFY(run.result().times);
        QCOMPARE(QList({run.result().modules.at("enc").forward, run.result().modules.at("dec").forward}),
                 QList({70e3, 30e3}));
        QCOMPARE(run.siteOf("linear"), run.siteOf("relu"));
        QVERIFY(!Profiled({graph, traceWith("[[2048, 1024]]")}).result().times);
    }

    void drawsOneRoundOfAnUnmarkedLoop()
    {
        QList<QByteArray> events{hostOperator("aten::zeros", 0, 1)};
        QList<QByteArray> layers;
        for (int start = 100; start <= 300; start += 100) {
            layers << hostOperator("aten::mm", start, 5) << hostOperator("aten::relu", start + 10, 2);
            events << layers.sliced(layers.size() - 2)
                   << hostOperator("autograd::engine::evaluate_function: torch::autograd::AccumulateGrad", start + 20,
                                   1);
        }
        const Profiled run({traceOf(events)});
        QCOMPARE(run.document.graphs[0].nodeCount(), 3U);
        QCOMPARE(run.timeOf("mm"), QPointF(15, 0));
        QCOMPARE(run.result().times->runs, 3U);
        events.removeAt(2);
        events.removeFirst(); // the first round is now the shorter
        QCOMPARE(Profiled({traceOf(events)}).timeOf("mm"), QPointF(15, 0));
        QCOMPARE(Profiled({traceOf(layers)}).document.graphs[0].nodeCount(), 6U); // it may be one run of three layers
    }

    void saysHowBusyTheGpuWasAfterCompiling()
    {
        const auto kernel = [](int start) {
            return hostOperator("gemm", start, 40).replace("cpu_op", "kernel").replace("\"tid\":1", "\"tid\":7");
        };
        const Profiled run({traceOf(
            {kernel(0), hostOperator("entire_frame_compile (dynamo_timed)", 50, 9800), kernel(9900), kernel(9960)})});
        const Lines lines = profile::sentencesOf(*run.result().trace);
        QCOMPARE(qt(lines.at(0)), "After compiling, the GPU was busy for 80% of 100 µs.");
        QCOMPARE(qt(lines.at(1)), "With compiling, it was busy for 1.2% of 10 ms.");
    }

    void namesTheDeviceThatFailedFirst()
    {
        const Profiled run({fixture("leak.pickle")});
        snapshot::Snapshot two = *run.result().snapshot;
        two.devices.push_back(two.devices[0]);
        two.devices[0].failures.clear();
        two.devices[1].index = 3;
        QVERIFY(qt(profile::sentencesOf(two).at(0)).startsWith("cuda:3 ran out of memory. It peaked at 32 MiB"));
    }

    void leavesCompilingOut()
    {
        const Profiled run({traceOf({hostOperator("entire_frame_compile (dynamo_timed)", 0, 900),
                                     hostOperator("aten::mm", 5, 50), hostOperator("aten::mm", 1000, 7)})});
        QCOMPARE(run.result().trace->totalCost, 7e3);
        QCOMPARE(run.document.graphs[0].nodeCount(), 1U);
    }

    void drawsAProfileThatHasNoGraph()
    {
        const Profiled run({m_trace});
        const Graph& graph = run.document.graphs[0];
        QCOMPARE(graph.nodeCount(), 6U);
        QCOMPARE(qt(graph.module(graph.find("relu"))), "Encoder_0");
        QCOMPARE(run.timeOf("linear_1"), QPointF(1000, 1200));
        QCOMPARE(run.result().measured->placed, 1.0);
    }

    void findsTheStraggler()
    {
        const auto rank = [&](const char* number) {
            return QByteArray(m_trace).replace("\"rank\": 0", QByteArray("\"rank\": ") + number);
        };
        const QByteArray late = rank("2").replace("\"ts\": 2000, \"dur\": 500", "\"ts\": 2400, \"dur\": 100");
        QCOMPARE(profile::stragglerOf(Profiled({m_trace, rank("1"), late}).document).rank.value_or(-1), 2);
        QVERIFY(!profile::stragglerOf(Profiled({m_trace, rank("1"), rank("2")}).document).rank);
        QVERIFY(
            qt(profile::stragglerOf(Profiled({m_trace, late.chopped(900)}).document).sentence).contains("not known"));
    }

    void replaysASnapshot()
    {
        constexpr std::int64_t Mib = 1 << 20;
        const Profiled run({m_graph, fixture("leak.pickle")});
        const snapshot::Snapshot& read = *run.result().snapshot;
        const snapshot::Device& device = read.devices.at(0);
        QCOMPARE(QList({device.levels.front().allocated, device.peak.allocated, device.levels.back().allocated,
                        device.strandedBytes}),
                 QList({8 * Mib, 32 * Mib, 12 * Mib, 20 * Mib}));
        QCOMPARE(profile::linesAtPeak(read).at(0).first->line, 10);
        QCOMPARE(qt(run.result().bytesByModule.at(0).first), "enc.fc");
        QCOMPARE(device.growth.size(), 1U);
        QCOMPARE(read.frames[device.growth[0].site.value()].line, 20);
        QCOMPARE(device.growth[0].bytesPerStep, 1.0 * Mib);
        const QString failure = qt(run.report.findings.at(0).message);
        QVERIFY2(failure.contains("model.py:30 in forward asked for 30 MiB") && failure.contains("not in one piece"),
                 qPrintable(failure));
        QVERIFY(qt(profile::sentencesOf(run.result()).at(0)).startsWith("The predicted training step"));
    }
};

QTEST_GUILESS_MAIN(TestProfile)
#include "TestProfile.moc"
