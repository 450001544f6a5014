#include <QTest>

#include "core/base/Error.h"
#include "core/lenses/fusion/Outlook.h"
#include "core/lenses/fusion/Suggestions.h"
#include "core/lenses/fusion/Switches.h"
#include "tests/support/Models.h"
#include "tests/support/RunLens.h"
#include "tests/support/Support.h"
#include "tests/support/Trials.h"

#include <numeric>

using namespace fxlens;
using namespace fxlens::test;

namespace {

using FusionRun = LensRun<FusionResult>;

/// `te fuse_on_cpu=true`: a preset or `-`, then switches.
Settings settingsOf(const QString& words)
{
    Settings settings;
    for (const QString& word : words.split(' ')) {
        const std::string name = word.section('=', 0, 0).toStdString();
        const std::string value = word.section('=', 1).toStdString();
        if (name == "torch")
            settings.target.torch = value;
        else if (name == "against")
            settings.fusion.comparedPreset = value;
        else if (name != "-")
            settings.fusion = value.empty() ? fusion::withPreset(settings.fusion, name)
                                            : fusion::withSwitch(settings.fusion, name, value);
    }
    return settings;
}

/// Printed FX over `x` and `y` from statements that semicolons separate. A name that starts with `_` has no type.
std::string fx(const QString& statements, const QString& type = "f32[8, 8]cuda:0")
{
    QString text = QString("def forward(self, x: \"%1\", y: \"%1\"):\n").arg(type);
    for (QString statement : statements.split("; ")) {
        if (const auto equals = statement.indexOf(" = "); equals > 0 && !statement.startsWith('_'))
            statement.insert(equals, ": \"" + type + '"');
        text += "    " + statement + '\n';
    }
    return text.toStdString();
}

QString groupsOf(const Graph& graph, const FusionResult& result)
{
    QStringList groups;
    for (const fusion::Kernel& kernel : result.plan.value().kernels) {
        if (kernel.isFused)
            groups << namesOf(graph, kernel.nodes).join(' ');
    }
    groups.sort();
    return groups.join(" | ");
}

QString codesOf(const Report& report)
{
    QStringList codes;
    for (const Finding& finding : report.findings)
        codes << qt(finding.code);
    return codes.join(' ');
}

/// TorchScript IR with lists, tuples, chunks, writes in place, repeated and idle calls, and operators that never fuse.
std::string randomScript(std::mt19937& random)
{
    const QStringList forms{"$ : T = aten::relu(@)",
                            "$ : T = aten::tanh(@)",
                            "$ : T = aten::mul(@, @)",
                            "$ : T = aten::mul(@, @)",
                            "$ : T = aten::mul(@, %one)",
                            "$ : T = aten::mm(@, @)",
                            "$ : T = aten::silu(@)",
                            "$ : T = aten::unsqueeze(@, %one)",
                            "$ : T = aten::mul_(@, @)",
                            "$l : Tensor[] = prim::ListConstruct(@, @)\n  $ : T = aten::cat($l, %one)",
                            "$l : Tensor[] = aten::chunk(@, %two, %one)\n  $ : T, $b : T = prim::ListUnpack($l)",
                            "$l : (T, T) = prim::TupleConstruct(@, @)\n  $ : T, $b : T = prim::TupleUnpack($l)"};
    QString text =
        "graph(%v : T):\n  %one : int = prim::Constant[value=1]()\n  %two : int = prim::Constant[value=2]()\n";
    QStringList values{"%v"};
    const auto below = [&](qsizetype limit) { return static_cast<qsizetype>(random() % static_cast<unsigned>(limit)); };
    for (qsizetype count = 2 + below(40); count > 0; --count) {
        QString form = forms[below(forms.size())];
        for (qsizetype at = form.indexOf('@'); at >= 0; at = form.indexOf('@'))
            form.replace(at, 1, values[values.size() - 1 - below(std::min<qsizetype>(values.size(), 6))]);
        values << "%v" + QString::number(count);
        text += "  " + form.replace('$', values.back()) + '\n';
        if (form.contains("Unpack"))
            values << values.back() + 'b';
    }
    text += "  return (" + values.mid(std::max<qsizetype>(0, values.size() - 4)).join(", ") + ")\n";
    return text.replace(" T)", " Float(8, 8, device=cpu))")
        .replace(" T ", " Float(8, 8, device=cpu) ")
        .replace(" T,", " Float(8, 8, device=cpu),")
        .toStdString();
}

/// Whether the graph has no cycle once each outline is one node, and no node is in two.
bool foldsWithoutCycle(const Graph& graph, const std::vector<Outline>& outlines)
{
    std::vector<std::size_t> box(graph.nodeCount());
    std::iota(box.begin(), box.end(), 0);
    for (std::size_t index = 0; index < outlines.size(); ++index) {
        for (const NodeId node : outlines[index].nodes) {
            if (std::exchange(box[node.index], graph.nodeCount() + index) != node.index)
                return false;
        }
    }
    std::vector<std::pair<std::size_t, std::size_t>> edges;
    for (const NodeId node : graph.nodes()) {
        for (const auto row : {graph.inputs(node), graph.dependencies(node)}) {
            for (const NodeId needed : row)
                edges.emplace_back(box[needed.index], box[node.index]);
        }
    }
    std::erase_if(edges, [](const auto& edge) { return edge.first == edge.second; });
    for (std::size_t dropped = 1; dropped > 0;) {
        std::vector<bool> waits(graph.nodeCount() + outlines.size(), false);
        for (const auto& edge : edges)
            waits[edge.second] = true;
        dropped = std::erase_if(edges, [&](const auto& edge) { return !waits[edge.first]; });
    }
    return edges.empty();
}

const std::string CyclicGraph = graphFile(R"({"name": "x", "op": "placeholder"},
    {"name": "b", "op": "call_function", "target": "torch.tanh", "inputs": ["a"]},
    {"name": "a", "op": "call_function", "target": "torch.relu", "inputs": ["x"]},
    {"name": "c", "op": "call_function", "target": "torch.mul", "inputs": ["b", "d"]},
    {"name": "d", "op": "call_function", "target": "torch.relu", "inputs": ["c"]})");

} // namespace

class TestFusionLens : public QObject
{
    Q_OBJECT

    /// A trace of `x.sin().cos(), y.exp()`, whose code makes these calls, each of the nodes that are listed.
    static std::string traceOf(const QStringList& calls, const QString& config = {})
    {
        QString text;
        const auto add = [&](const QString& record, const QString& payload) {
            text += "V0101 00:00:00.000000 1 torch/_inductor/graph.py:1] {" + record +
                    R"(, "frame_id": 0, "frame_compile_id": 0, "attempt": 0, "has_payload": "0"})" + '\n';
            for (const QString& line : payload.split('\n'))
                text += '\t' + line + '\n';
        };
        add(R"("artifact": {"name": "fx_graph_runnable"})", "torch._inductor.config." + config);
        add(R"("inductor_post_grad_graph": {})",
            qt(fx("sin = torch.ops.aten.sin.default(x); cos = torch.ops.aten.cos.default(sin); exp = "
                  "torch.ops.aten.exp.default(y); return (cos, exp)")));
        QString code;
        for (qsizetype at = 0; at < calls.size(); ++at) {
            for (const QString& node : calls[at].split(' ', Qt::SkipEmptyParts))
                code += "#   %" + node + " : [num_users=1] = call_function[target=f]()\n";
            code += QString("triton_%1 = async_compile.triton('triton_%1', '')\ntriton_%1.run(x)\n").arg(at);
        }
        add(R"("inductor_output_code": {})", code + "return (buf0, buf1)");
        return text.toStdString();
    }

private slots:
    void groups_data()
    {
        QTest::addColumn<QString>("statements");
        QTest::addColumn<QString>("te");
        QTest::addColumn<QString>("old");
        QTest::newRow("one operator") << "a = torch.relu(x); return a"
                                      << ""
                                      << "";
        QTest::newRow("any spelling")
            << "a = x + y; b = a.relu(); c = torch.ops.aten.mul.Tensor(b, 2); d = 2 * c; return d"
            << "a b c d"
            << "a b c d";
        QTest::newRow("tables differ")
            << "a = x + y; b = torch.nn.functional.gelu(a); c = b * y; d = c.tanh(); return d"
            << "a b c d"
            << "c d";
        QTest::newRow("overloads differ") << "a = x + y; b = torch.div(a, y, rounding_mode = 'floor'); return b"
                                          << ""
                                          << "";
        QTest::newRow("a detour") << "a = x + y; b = a.relu(); s = b.cumsum(1); c = b * s; d = c.tanh(); return d"
                                  << "a b | c d"
                                  << "a b | c d";
        QTest::newRow("siblings") << "a = x + y; b = a.relu(); c = x * y; d = c.tanh(); return (b, d)"
                                  << "a b c d"
                                  << "a b | c d";
        QTest::newRow("cat") << "a = x.relu(); c = torch.cat([a, y], dim = 1); d = c.tanh(); e = d * c; return e"
                             << "a c d e"
                             << "a c | d e";
        QTest::newRow("chunk") << "a = x + y; _c = a.chunk(2, 1); p = _c[0]; q = _c[1]; m = p * q; return m"
                               << "a _c m"
                               << "a _c m";
        QTest::newRow("a write to an input") << "a = x.relu(); w = y.mul_(2); b = a * w; return b"
                                             << ""
                                             << "";
        QTest::newRow("inplace=True") << "a = x + y; b = torch.nn.functional.relu(a, inplace = True); return b"
                                      << ""
                                      << "";
        QTest::newRow("inplace=False") << "a = x + y; b = torch.nn.functional.relu(a, inplace = False); return b"
                                       << "a b"
                                       << "a b";
        QTest::newRow("unused") << "a = x + y; b = a.relu(); return a"
                                << ""
                                << "";
        QTest::newRow("a size as a number") << "_n = x.size(0); a = x * _n; b = a.relu(); return b"
                                            << "a b"
                                            << "";
    }

    void groups()
    {
        QFETCH(QString, statements);
        for (const char* preset : {"te", "old"}) {
            const FusionRun run("fusion", fx(statements), settingsOf(preset));
            QTEST(groupsOf(run.graph, run.result()), preset);
        }
    }

    void reasons_data()
    {
        QTest::addColumn<QString>("settings");
        QTest::addColumn<QString>("type");
        QTest::addColumn<QString>("statements");
        QTest::addColumn<QString>("reason");
        const char* gpu = "f32[8, 8]cuda:0";
        const char* cpu = "f32[8, 8]cpu";
        const char* chain = "a = x.erf(); b = a * y; return b";
        const char* forced = "te fuse_on_cpu=true";
        QTest::newRow("alone") << "te" << gpu << "a = x.relu(); return a"
                               << "needs two operators";
        QTest::newRow("CPU") << "old" << cpu << chain << "fuse_on_cpu is off";
        QTest::newRow("GPU") << "te fuse_on_gpu=false" << gpu << chain << "fuse_on_gpu is off";
        QTest::newRow("erf") << forced << cpu << chain << "only on a GPU";
        QTest::newRow("bytes") << "te"
                               << "u8[8]cuda:0" << chain << "uint8";
        QTest::newRow("halves") << forced << "f16[8]cpu"
                                << "a = x + y; b = a * y; return b"
                                << "16-bit";
        QTest::newRow("batched") << forced << "f32[2, 8, 8]cpu"
                                 << "a = x @ y; b = a * y; return b"
                                 << "two contiguous";
        QTest::newRow("reduction") << "te" << gpu << "a = x.sum(1); b = a * y; return b"
                                   << "reduction";
        QTest::newRow("cycle") << "te" << gpu << "a = x + y; s = a.cumsum(1); b = a * s; return b"
                               << "make a cycle";
        QTest::newRow("write") << "te" << gpu << "a = x.relu(); w = y.mul_(2); b = a * w; return b"
                               << "write in place";
        QTest::newRow("repeat") << forced << cpu << "b = x.relu(); a = x.relu(); c = a * b; return c"
                                << "repeats";
        QTest::newRow("idle") << forced << cpu << "b = x.relu(); a = b * 1; c = a * y; return c"
                              << "changes nothing";
        QTest::newRow("module") << "te" << gpu << "a = self.fc(x); b = a * y; return b"
                                << "calls a module";
        QTest::newRow("nvFuser") << "nvf" << cpu << chain << "only CUDA";
    }

    void reasons()
    {
        QFETCH(QString, settings);
        QFETCH(QString, type);
        QFETCH(QString, statements);
        QFETCH(QString, reason);
        const FusionRun run("fusion", fx(statements, type), settingsOf(settings));
        const QString given = qt(run.result().plan.value().reasons[run.graph.find("a")]);
        QVERIFY2(given.contains(reason), qPrintable(given));
    }

    void switchesSelectTheFuser_data()
    {
        QTest::addColumn<QString>("settings");
        QTest::addColumn<QString>("groups");
        QTest::addColumn<QString>("codes");
        const char* te = "add silu mul tanh";
        QTest::newRow("te on the CPU") << "te"
                                       << ""
                                       << "fuses-nothing";
        QTest::newRow("forced") << "te fuse_on_cpu=true" << te << "";
        QTest::newRow("a switch implies te") << "- fuse_on_cpu=true" << te << "";
        QTest::newRow("as on a GPU") << "te device=cuda" << te << "";
        QTest::newRow("legacy executor") << "te device=cuda profiling_executor=false"
                                         << "mul tanh"
                                         << "";
        QTest::newRow("set_jit_legacy") << "set_jit_legacy device=cuda"
                                        << "mul tanh"
                                        << "";
        QTest::newRow("old loses the device") << "legacy"
                                              << "mul tanh"
                                              << "fuses-little";
        QTest::newRow("no profiles") << "te device=cuda profiling_mode=false"
                                     << ""
                                     << "fuses-nothing";
        QTest::newRow("no fuser") << "te device=cuda texpr_fuser=false"
                                  << ""
                                  << "fuses-nothing";
        QTest::newRow("nvFuser") << "nvfuser device=cuda torch=2.1.2"
                                 << "add silu mul tanh sum_1"
                                 << "table-only";
        QTest::newRow("nvFuser is gone") << "nvfuser device=cuda torch=2.2"
                                         << ""
                                         << "no-such-fuser fuses-nothing";
        QTest::newRow("no Inductor yet") << "inductor torch=1.13.1"
                                         << ""
                                         << "no-such-fuser";
    }

    void switchesSelectTheFuser()
    {
        QFETCH(QString, settings);
        const FusionRun run("fusion", contentsOf(fixturePath("graphs/gated.txt")).toStdString(), settingsOf(settings));
        QTEST(groupsOf(run.graph, run.result()), "groups");
        QTEST(codesOf(run.report), "codes");
    }

    void countsLaunchesAndTraffic()
    {
        constexpr std::int64_t MiB = 1 << 20;
        const FusionRun run("fusion", contentsOf(fixturePath("graphs/gated.txt")).toStdString(),
                            settingsOf("te device=cuda against=old"));
        QCOMPARE(run.result().totals.launches, 2U);
        QCOMPARE(run.result().totals.exactBytes().value_or(0), 3 * MiB + MiB + 1024);
        QCOMPARE(run.result().unfused.value().launches, 5U);
        QCOMPARE(run.result().unfused.value().exactBytes().value_or(0), 10 * MiB + MiB + 1024);
        QCOMPARE(namesOf(run.graph, run.result().differing).join(' '), "add silu mul tanh");
        QVERIFY(run.report.marks.outlines.at(0).dashed);

        Settings settings = settingsOf("te");
        const std::string symbolic = fx("a = x + y; b = a.relu(); return b", "f32[s0]cuda:0");
        QVERIFY(!FusionRun("fusion", symbolic, settings).result().totals.exactBytes());
        settings.memory.symbols["s0"] = 10;
        QCOMPARE(FusionRun("fusion", symbolic, settings).result().totals.exactBytes().value_or(0), 120);
    }

    void defaultSuitsTheGraphAndFindsNothing()
    {
        std::mt19937 random(1);
        for (const auto& [text, preset] :
             {std::pair{fx("a = x + y; return a"), "inductor"}, {randomScript(random), "te"}}) {
            const FusionRun run("fusion", text);
            QCOMPARE(qt(run.result().preset), preset);
            QVERIFY(run.result().isDefault && run.report.findings.empty());
        }
        QVERIFY(!FusionRun("fusion", "digraph { a -> b }").result().plan);
    }

    void showsRealGroups()
    {
        const Document document = open(fixturePath("graphs/fused.ir"));
        const auto engine = compute::makeEngine(compute::EngineChoice::Cpu);
        for (const auto& [name, groups] :
             {std::pair{"graph", "guarded"}, {"prim::TensorExprGroup_0", "product squashed"}}) {
            const std::size_t index = document.findGraph(name);
            GraphCache cache(document.graphs[index]);
            const Report report = runFusionLens({document, index, settingsOf("old"), *engine, cache});
            const auto& result = dynamic_cast<const FusionResult&>(*report.result);
            QCOMPARE(groupsOf(document.graphs[index], result), groups);
            QCOMPARE(result.totals.launches, index == 0 ? 2U : 1U);
            QVERIFY(result.plan.value().isReal && !report.marks.outlines.at(0).dashed);
        }
    }

    void respectsDependenciesAndCycles()
    {
        Settings settings = settingsOf("te");
        settings.dependencies = {{"s", "a"}, {"b", "s"}};
        const FusionRun ordered("fusion", fx("a = x + y; s = y.cumsum(1); b = a.relu(); return (b, s)"), settings);
        QCOMPARE(groupsOf(ordered.graph, ordered.result()), "");

        const FusionRun cyclic("fusion", CyclicGraph, settingsOf("te"));
        QCOMPARE(groupsOf(cyclic.graph, cyclic.result()), "b a");
        QVERIFY(contains(cyclic.result().plan.value().reasons[cyclic.graph.find("c")], "on a cycle"));
    }

    void realKernelsStandAndEditsChangeThem()
    {
        const std::string trace = traceOf({"sin", "cos", "exp"});
        const FusionRun read("fusion", trace);
        QVERIFY(read.result().plan.value().isReal);
        QCOMPARE(groupsOf(read.graph, read.result()), "");
        QCOMPARE(read.result().totals.launches, 3U);
        QVERIFY(contains(fusion::outlookOf(read.result()).at(1), "The model disagrees: it gives 2"));

        const FusionRun idle("fusion", trace, settingsOf("max_fusion_size=32"));
        QVERIFY(idle.result().plan.value().isReal);
        const FusionRun edited("fusion", trace, settingsOf("combo_kernels=true"));
        QVERIFY(!edited.result().plan.value().isReal);
        QCOMPARE(edited.result().totals.launches, 2U);
        QCOMPARE(qt(edited.result().effect.value().text()), "−5 µs, −1 launch, the same traffic");

        const FusionRun unnamed("fusion", traceOf({"", "", ""}));
        QCOMPARE(groupsOf(unnamed.graph, unnamed.result()), "sin cos");
        QCOMPARE(unnamed.result().totals.launches, 3U);
        QCOMPARE(qt(unnamed.result().plan.value().remarks.back().code), "no-provenance");
    }

    void startsFromTheFilesOwnSwitches()
    {
        const std::string trace = traceOf({"sin cos exp"}, "combo_kernels = True");
        const FusionRun read("fusion", trace);
        QCOMPARE(groupsOf(read.graph, read.result()), "sin cos exp");
        QCOMPARE(read.result().modelLaunches, std::optional<std::size_t>(1));
        const FusionRun undone("fusion", trace, settingsOf("combo_kernels=false"));
        QCOMPARE(qt(undone.result().effect.value().regroupingLines(1).at(0)), "Splits 1 kernel into 2: sin, cos, exp");

        const FusionRun moved("fusion", trace, settingsOf("device=cuda against=inductor"));
        QCOMPARE(groupsOf(moved.graph, moved.result()), "sin cos exp");
        QVERIFY(moved.result().differing.empty());
        const FusionRun withoutCode("fusion", trace.substr(0, trace.rfind("V0101")));
        QCOMPARE(withoutCode.result().totals.launches, 1U);
        QVERIFY(contains(fusion::outlookOf(withoutCode.result()).at(0), "own combo_kernels=true"));
    }

    void suggestionsCountEachRun()
    {
        const std::string small = fx("a = x.sin(); b = y.cos(); return (a, b)");
        const std::string large = fx("a = x.sin(); return a", "f32[32768, 32768]cuda:0");
        Document document = openText(small + '\n' + large, "test");
        const std::vector<std::size_t> both{0, 1};
        const auto advise = [&](std::size_t smallRuns, std::size_t largeRuns) {
            document.graphs.at(0).info.runs = RecordedRuns{std::vector<std::int64_t>(smallRuns)};
            document.graphs.at(1).info.runs = RecordedRuns{std::vector<std::int64_t>(largeRuns)};
            return fusion::suggestSettings(document, both, {});
        };
        QVERIFY(advise(1, 1).suggestions.empty());
        QVERIFY(advise(0, 1).suggestions.empty());
        QVERIFY(contains(advise(1, 0).verdict, "one run of one graph"));
        QVERIFY(contains(advise(0, 0).verdict, "one run each of 2 graphs"));
        const fusion::Advice advice = advise(100, 1);
        QVERIFY(contains(advice.verdict, "101 runs of 2 graphs"));
        QCOMPARE(advice.suggestions.at(0).effect.launches, -100);
        QVERIFY(contains(advice.suggestions.at(0).effect.regroupingLines(1).at(0), "run 100 times: a, b"));
    }

    void theDefaultWinsATie()
    {
        const Document document = openText(fx("a = x.sin(); b = x.cos(); return (a, b)"), "test");
        QStringList titles;
        for (const auto& each :
             fusion::suggestSettings(document, std::vector<std::size_t>{0}, settingsOf("max_fusion_size=1"))
                 .suggestions)
            titles << qt(each.title());
        QCOMPARE(titles.filter("max_fusion_size"), QStringList{"max_fusion_size=64"});
    }

    void fewerKernelsThatIdleTheGpuAreNotSuggested()
    {
        const std::string text = "def forward(self, x: \"f32[8192, 8192]cuda:0\"):\n"
                                 "    s: \"f32[]cuda:0\" = torch.ops.aten.sum.default(x)\n    return s\n";
        const FusionRun whole("fusion", text, settingsOf("split_reductions=false"));
        QCOMPARE(whole.result().effect.value().launches, -1);
        QVERIFY(whole.result().effect.value().seconds > whole.result().start.seconds);
        const auto titles = [&](const char* settings) {
            QStringList found;
            for (const auto& each :
                 fusion::suggestSettings(whole.document, std::vector<std::size_t>{0}, settingsOf(settings)).suggestions)
                found << qt(each.title());
            return found;
        };
        QCOMPARE(titles("-"), QStringList{"triton.cooperative_reductions=true"});
        QVERIFY(titles("split_reductions=false").contains("split_reductions=true"));
    }

    void cudaGraphs_data()
    {
        QTest::addColumn<QString>("statements");
        QTest::addColumn<QString>("settings");
        QTest::addColumn<QString>("expected");
        const QString item = "_n = x.item(); a = y * _n; return a";
        QTest::newRow("plain") << "a = x + y; b = a.add_(x); return b"
                               << "-"
                               << "one CUDA graph";
        QTest::newRow("item") << item << "-"
                              << "apart from 1 node. _n";
        QTest::newRow("before partitions") << item << "torch=2.8"
                                           << "because of 1 node. _n";
        QTest::newRow("data decide") << "_i = torch.nonzero(x); return _i"
                                     << "-"
                                     << "apart from 1 node. _i";
        QTest::newRow("copy") << "_h = x.cpu(); _a = _h + 1; return _a"
                              << "-"
                              << "apart from 2 nodes. _h _a";
        QTest::newRow("second GPU") << "_h = x.to('cuda:1'); return _h"
                                    << "-"
                                    << "because of 1 node. _h";
        QTest::newRow("argument") << "v = x.t(); a = v.add_(y); return a"
                                  << "-"
                                  << "because of 1 node. a";
        QTest::newRow("branch") << "a = x + y; _c = torch.ops.higher_order.cond(a, x, y, [x]); return _c"
                                << "-"
                                << "because of 1 node. _c";
        QTest::newRow("foreign") << "b = x + y; a = torch.ops.mine.f.default(b); return a"
                                 << "-"
                                 << "depends on 1 node. a";
        QTest::newRow("on the CPU") << "a = x + y; return a"
                                    << "device=cpu"
                                    << "cannot be a CUDA graph";
    }

    void cudaGraphs()
    {
        QFETCH(QString, statements);
        QFETCH(QString, settings);
        QFETCH(QString, expected);
        const FusionRun run("fusion", fx(statements), settingsOf(settings));
        QString text = qt(fusion::verdictOf(run.result().cudaGraph.value()));
        for (const inductor::Obstacle& obstacle : run.result().cudaGraph.value().obstacles)
            text += ' ' + qt(run.graph.name(obstacle.node));
        QVERIFY2(text.contains(expected), qPrintable(text));
    }

    void refusesUnknownNames()
    {
        for (const auto& [settings, valid] : {std::pair{"fast", "nvf"},
                                              {"te speed=1", "nvfuser_fallback"},
                                              {"te fuse_on_cpu=maybe", "true or false"},
                                              {"te device=tpu", "cuda"},
                                              {"inductor max_fusion_size=0", "at least 1"}}) {
            std::string message;
            try {
                static_cast<void>(settingsOf(settings));
            } catch (const Error& error) {
                message = error.what();
            }
            QVERIFY2(contains(message, valid), settings);
        }
    }

    void foldingLeavesRandomGraphsAcyclic()
    {
        std::mt19937 random(8);
        std::size_t outlines = 0;
        for (int round = 0; round < test::trials(300); ++round) {
            const std::string text = randomScript(random);
            for (const char* settings : {"te fuse_on_cpu=true", "te device=cuda", "old fuse_on_cpu=true",
                                         "old device=cuda", "nvfuser device=cuda", "inductor"}) {
                const FusionRun run("fusion", text, settingsOf(settings));
                QVERIFY2(foldsWithoutCycle(run.graph, run.report.marks.outlines), (settings + ('\n' + text)).c_str());
                outlines += run.report.marks.outlines.size();
            }
        }
        QVERIFY(outlines > test::trials(1000));
    }
};

QTEST_GUILESS_MAIN(TestFusionLens)
#include "TestFusionLens.moc"
