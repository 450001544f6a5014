#include "core/graph/Nested.h"
#include "tests/support/RunLens.h"
#include "tests/support/Support.h"

#include <QTest>
#include <nlohmann/json.hpp>

using namespace fxlens;
using namespace fxlens::test;

namespace {

std::string nestedText()
{
    return contentsOf(fixturePath("nested.txt")).toStdString();
}

Json fieldsOf(std::string_view lens, const std::string& text)
{
    const LensRun<LensResult> run(lens, text);
    Json object;
    run.result().writeJson(run.graph, object);
    return object;
}

/// A graph that gives `x` to one nested graph, by `call`.
std::string calling(const QString& call, const QString& parameters = "a")
{
    return QString("class M(torch.nn.Module):\n"
                   "    def forward(self, x):\n"
                   "        body = self.body\n"
                   "        r = %1\n"
                   "        return r\n"
                   "    class body(torch.nn.Module):\n"
                   "        def forward(self, %2):\n"
                   "            neg = torch.neg(a)\n"
                   "            return ((neg,), (a,))\n")
        .arg(call, parameters)
        .toStdString();
}

} // namespace

class TestInline : public QObject
{
    Q_OBJECT

private slots:
    void operandsTakeThePlaceOfPlaceholders_data()
    {
        QTest::addColumn<QString>("call");
        QTest::addColumn<QString>("parameters");
        QTest::addColumn<bool>("inlined");
        const QString op = "torch.ops.higher_order.";
        QTest::newRow("no_grad") << op + "wrap_with_set_grad_enabled(False, body, x)"
                                 << "a" << true;
        QTest::newRow("autocast") << op + "wrap_with_autocast('cpu', torch.bfloat16, True, None, body, x)"
                                  << "a" << true;
        QTest::newRow("a literal") << op + "wrap(body, 3, x)"
                                   << "n, a" << true;
        QTest::newRow("a tuple") << op + "hints_wrapper(body, (x,), {}, hints = {})"
                                 << "a" << true;
        QTest::newRow("a context") << op + "autograd_function_apply(body, body, x)"
                                   << "ctx, a" << true;
        QTest::newRow("a module") << "self.body(x)"
                                  << "a" << true;
        QTest::newRow("too few operands") << op + "wrap(body, x)"
                                          << "n, a" << false;
        QTest::newRow("a loop") << op + "while_loop(body, body, (x,), ())"
                                << "a" << false;
    }

    void operandsTakeThePlaceOfPlaceholders()
    {
        QFETCH(QString, call);
        QFETCH(QString, parameters);
        const Document document = inlineGraphs(openText(calling(call, parameters), "test"));
        const Graph& graph = document.graphs[0];
        QTEST(document.graphs[1].info.isInlined, "inlined");
        QTEST(graph.find("r/neg").valid(), "inlined");
        if (document.graphs[1].info.isInlined)
            QCOMPARE(namesOf(graph, graph.inputs(graph.find("r/neg"))), QStringList{"x"});
    }

    void everyNodeKnowsItsOrigin()
    {
        const Document document = inlineGraphs(openText(nestedText(), "test"));
        const Graph& graph = document.graphs[0];
        std::size_t own = 0;
        for (const NodeId node : graph.nodes()) {
            const Origin origin = originOf(graph, node);
            const Graph& written = document.asWritten().graphs[origin.offset];
            QVERIFY(graph.name(node).ends_with(written.name(origin.node)));
            QCOMPARE(graph.line(node), written.line(origin.node));
            QCOMPARE(origin.mayNotRun, graph.name(node).starts_with("cond/"));
            own += isOwn(graph, node);
        }
        QCOMPARE(own, document.asWritten().graphs[0].nodeCount());
        QVERIFY(graph.find("first/cos").valid() && graph.find("second/cos").valid());
    }

    void aGraphThatIsCutOffStaysACall()
    {
        const std::string text = nestedText();
        const std::string cut = text.substr(0, text.rfind("return"));
        QVERIFY(!inlineGraphs(openText(cut, "test")).graphs[0].find("cond/true_graph_0/wide").valid());
        QVERIFY(fieldsOf("memory", cut)["complete"] == false);
    }

    void regionsWithinRegionsGrowOnlySoFar()
    {
        std::string text;
        for (int depth = 0; depth < 40; ++depth) { // 2⁴⁰ nodes, if all were inlined
            const std::string indent(4 * static_cast<std::size_t>(depth), ' ');
            for (const char* line : {"class g(torch.nn.Module):", "    def forward(self, x):"})
                text += indent + line + "\n";
            text += indent + (depth < 39 ? "        a = self.g(x); b = self.g(a)\n" : "        b = x.neg()\n");
            text += indent + "        return b\n";
        }
        const Document document = inlineGraphs(openText(text, "test"));
        QCOMPARE(document.graphs.size(), 40U);
        std::size_t nodes = 0;
        for (const Graph& graph : document.graphs)
            nodes += graph.nodeCount();
        QVERIFY(document.graphs[39].info.isInlined && nodes < 200'000);
    }

    void memoryTakesTheLargerBranch()
    {
        const Json memory = fieldsOf("memory", nestedText());
        QVERIFY(memory["complete"] == true);
        QCOMPARE(qt(memory["peak_node"].get<std::string>()), "cond/true_graph_0/copy");
        QCOMPARE(memory["peak_bytes"].get<int>(), 128 + 256 + 1 + 128 + 1280 + 128); // x, w, go, v, wide, copy
        QCOMPARE(memory["flops"].get<int>(), 2 * 4 * 8 * 8);
    }

    void autocastLeavesThePeakALowerBound()
    {
        for (const QString dtype : {"f32", "bf16"}) {
            QString text = qt(nestedText()).replace("tag_activation_checkpoint(", "wrap_with_autocast('cuda', ");
            text.replace("mm: \"f32", "mm: \"" + dtype);
            QVERIFY(fieldsOf("memory", text.toStdString())["complete"] == (dtype == "f32"));
        }
    }

    void aShortenedShapeIsUnknown()
    {
        const Json memory = fieldsOf("memory", qt(nestedText()).replace("[40, 8]", "[40, ...]").toStdString());
        QVERIFY(memory["complete"] == false && memory["symbols"].empty());
    }

    void nothingFusesIntoARepeatedRegionOrABranch()
    {
        const Json groups = fieldsOf("fusion", nestedText())["groups"];
        for (const Json& group : {Json{"first/sin", "first/cos"}, Json{"second/sin", "second/cos"}})
            QVERIFY2(std::find(groups.begin(), groups.end(), group) != groups.end(), groups.dump().c_str());
    }

    void aSyncIsListedOnce()
    {
        const LensRun<LensResult> run("devices", nestedText());
        const auto sync = std::ranges::find(run.report.findings, "host-sync", &Finding::code);
        QVERIFY(sync != run.report.findings.end() && sync->isToldInside);
        QCOMPARE(qt(run.graph.name(sync->nodes.front())), "saved/host");
        QVERIFY(fieldsOf("devices", nestedText())["syncs"].empty());
    }

    void devicesAreFollowedWhereNoneIsPrinted()
    {
        QString text = qt(calling("torch.ops.higher_order.wrap(body, x.cuda())"));
        text.replace("r = torch.ops.higher_order.wrap(body, x.cuda())", "y = x.cuda(); r = self.body(y)");
        text.replace("torch.neg(a)", "a.item()");
        QCOMPARE(qt(fieldsOf("devices", text.toStdString())["syncs"].dump()), "[\"r/neg\"]");
    }

    void theAllowlistJudgesTheGraphAsWritten()
    {
        const Json regions = fieldsOf("allowlist", nestedText())["regions"];
        QCOMPARE(qt(regions.dump()), "[[\"saved\",\"y\",\"first\",\"z\",\"second\",\"v\",\"cond\",\"out\"]]");
    }
};

QTEST_APPLESS_MAIN(TestInline)
#include "TestInline.moc"
