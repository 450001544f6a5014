#include "core/base/Error.h"
#include "core/groups/ParameterPath.h"
#include "tests/core/groups/Program.h"
#include "tests/core/groups/TreeChecks.h"
#include "tests/support/Support.h"

#include <QTest>

#include <random>

using namespace fxlens;
using namespace fxlens::test;

namespace {

/// A graph with its groups.
struct Grouped {
    Graph graph;
    GroupTree tree = findGroups(graph);

    /// The boxes in a group, or what is wrong with the tree.
    [[nodiscard]] QString boxes(std::string_view path = {}) const
    {
        const QString fault = brokenInvariant(graph, tree);
        return fault.isEmpty() ? boxesIn(graph, tree, path).join(", ") : fault;
    }
    [[nodiscard]] QString moduleOf(std::string_view node) const { return qt(tree.modulePath(graph.find(node))); }
};

NodeId handWrittenNorm(Program& program, const std::string& path, NodeId x)
{
    const NodeId scale = program.call("rsqrt", {program.call("mean", {program.call("pow", {x})})});
    return program.layer("mul", path, program.call("mul", {x, scale}));
}

/// Layers of a norm, an MLP and a residual connection. Layer `wider` has other shapes.
Graph exportedLayers(int count, int wider = -1)
{
    Program program;
    NodeId x = program.layer("embedding", "model_embed_tokens", program.input("ids"));
    for (int index = 0; index < count; ++index) {
        const std::string layer = "model_layers_" + std::to_string(index);
        NodeId y = handWrittenNorm(program, layer + "_input_layernorm", x);
        program.width = index == wider ? 64 : 32;
        y = program.call("silu", {program.layer("linear", layer + "_mlp_up_proj", y)});
        program.width = 8;
        x = program.call("add", {x, program.layer("linear", layer + "_mlp_down_proj", y)});
    }
    return program.finish({program.layer("linear", "lm_head", handWrittenNorm(program, "model_norm", x))});
}

/// A residual block as AOTAutograd writes it.
NodeId namelessBlock(Program& program, NodeId x, bool hasShortcut = false)
{
    const auto convolve = [&](NodeId y) {
        const NodeId z = program.call("convolution", {y, program.input("primals")});
        return program.call("batch_norm", {z, program.input("primals")});
    };
    const NodeId y = convolve(program.call("relu", {convolve(x)}));
    return program.call("relu", {program.call("add", {y, hasShortcut ? convolve(x) : x})});
}

/// Any wiring, with random module paths, names, source lines and repetition.
Graph randomGraph(unsigned seed)
{
    std::mt19937 random(seed);
    const auto below = [&](std::size_t limit) { return random() % limit; };
    const auto randomPath = [&](const char* separator) {
        std::string path = "m";
        for (std::size_t depth = below(4); depth > 0; --depth)
            path.append(separator).append(std::array{"0", "1", "2", "a", "layers", "a@2"}[below(6)]);
        return path;
    };

    Program program;
    const std::size_t period = 2 + below(30);
    const std::size_t count = below(seed % 8 == 0 ? 500 : 120);
    const bool hasPaths = seed % 3 == 0;
    const bool hasNames = seed % 3 == 1;
    std::vector<NodeId> nodes{program.input("x")};
    for (std::size_t index = 0; index < count; ++index) {
        const std::size_t step = below(40) == 0 ? below(period) : index % period;
        std::vector<NodeId> inputs{nodes[nodes.size() - 1 - (below(20) == 0 ? below(nodes.size()) : 0)]};
        if (step % 3 == 1)
            inputs.push_back(nodes[nodes.size() - 1 - std::min(step, nodes.size() - 1)]);
        if (step % 4 == 0)
            inputs.push_back(program.input(hasNames ? "p_" + randomPath("_") + "_weight" : "primals"));
        if (below(100) == 0)
            inputs.push_back(program.input("tangents"));
        if (below(10) == 0)
            inputs.emplace_back(below(program.builder.graph().nodeCount()));
        if (hasPaths && below(4) == 0)
            program.module = below(5) == 0 ? "" : randomPath(".");
        if (seed % 5 < 2)
            program.frame = {"m.py", static_cast<std::int64_t>(step / 2), step % 8 < 4 ? "forward" : "f",
                             "self.weight"};
        nodes.push_back(program.call(std::array{"mul", "add", "relu", "getitem", "view"}[step * step % 7 % 5], inputs));
    }
    for (std::size_t extra = seed % 2 * below(6); extra > 0; --extra) {
        const NodeId user = nodes[below(nodes.size())];
        const NodeId producer = nodes[below(nodes.size())];
        if (extra % 2 == 0)
            program.builder.addDependency(user, producer);
        else
            program.builder.addInput(user, producer);
    }
    return program.finish({nodes[below(nodes.size())], nodes.back()});
}

} // namespace

class TestGroups : public QObject
{
    Q_OBJECT

private slots:
    void recoversParameterPaths_data()
    {
        QTest::addColumn<QString>("names"); // The first is asked for, and the others are its neighbours.
        QTest::addColumn<QString>("path");
        QTest::newRow("export") << "p_layer_self_attn_q_proj_weight"
                                << "layer.self_attn.q_proj.weight";
        QTest::newRow("norm beside attention")
            << "p_layers_0_encoder_attn_layer_norm_weight p_layers_0_encoder_attn_q_proj_weight"
            << "layers.0.encoder_attn_layer_norm.weight";
        QTest::newRow("names part ways") << "p_net_left_arm_bias p_net_right_bias"
                                         << "net.left_arm.bias";
        QTest::newRow("buffer") << "b_blocks_0_bn1_running_mean"
                                << "blocks.0.bn1.running_mean";
        QTest::newRow("numbered names") << "p_h_0_ln_1_weight p_h_0_ln_2_weight"
                                        << "h.0.ln_1.weight";
        QTest::newRow("sequential") << "p_net_1_weight p_net_0_weight"
                                    << "net.1.weight";
        QTest::newRow("recurrent") << "p_lstm_weight_ih_l0"
                                   << "lstm.weight_ih_l0";
        QTest::newRow("packed projection") << "p_attn_in_proj_bias"
                                           << "attn.in_proj_bias";
        QTest::newRow("dynamo") << "l_self_modules_up_a_modules_0_parameters_weight_"
                                << "up_a.0.weight";
        QTest::newRow("dynamo, an argument") << "l_net_modules_bn_buffers_running_var_"
                                             << "net.bn.running_var";
        QTest::newRow("old dynamo") << "L__self___blocks_0_up_weight"
                                    << "blocks.0.up.weight";
        QTest::newRow("old dynamo, indexed") << "getattr_L__self___layers___0___conv1_bias"
                                             << "layers.0.conv1.bias";
        QTest::newRow("nameless") << "primals_17"
                                  << "";
        QTest::newRow("an input") << "l_x_"
                                  << "";
        QTest::newRow("an input called b") << "b_1"
                                           << "";
    }

    void recoversParameterPaths()
    {
        QFETCH(QString, names);
        QFETCH(QString, path);
        Program program;
        for (const QString& name : names.split(' '))
            program.input(name.toStdString());
        const Graph graph = program.finish({});
        QCOMPARE(qt(ParameterPaths(graph)[NodeId(0)]), path);
    }

    void prefersTheSignatureAndTheSource()
    {
        Program program;
        const NodeId given = program.input("p_a_b_weight");
        program.builder.setParameter(given, "A.b.weight");
        const NodeId left = program.input("p_left_arm_weight");
        program.frame = {"m.py", 1, "forward", "return self.left_arm(x) + self.left_leg(x)"};
        const Graph graph = program.finish({program.call("add", {given, left, program.input("p_left_leg_weight")})});
        QCOMPARE(qt(ParameterPaths(graph)[given]), "A.b.weight");
        QCOMPARE(qt(ParameterPaths(graph)[left]), "left_arm.weight");
    }

    void usesModulePaths()
    {
        Program program;
        NodeId x = program.input("x");
        for (const char* path : {"a.b.layers.0", "a.b.layers.1", "a.b.layers.2", "a.b.head"}) {
            program.module = path;
            x = program.call("relu", {program.call("sin", {x})});
        }
        program.module = "single";
        const Grouped grouped{program.finish({program.call("cos", {x})})};
        QCOMPARE(grouped.boxes(), "x, a.b, cos, output");
        QCOMPARE(grouped.boxes("a.b"), "layers.0–2 ×3, head");
        QCOMPARE(qt(grouped.tree.groups[grouped.tree.find("layers.1")].path), "a.b.layers.1");
        QVERIFY(!grouped.tree.find("ayers.1").valid());
        QCOMPARE(grouped.moduleOf("cos"), "single");
    }

    void keepsCallsApartOnlyWhereNeeded()
    {
        for (const bool isChained : {false, true}) {
            Program program;
            const NodeId x = program.input("x");
            NodeId y = x;
            for (const char* path : {"twice", "other", "twice"}) {
                program.module = path;
                y = program.call("relu", {program.call("sin", {isChained ? y : x})});
            }
            const Grouped grouped{program.finish({y})};
            QCOMPARE(grouped.boxes(), isChained ? "x, twice, other, twice, output" : "x, twice, other, output");
            QCOMPARE(grouped.tree.find("twice@2").valid(), isChained);
        }
    }

    void capsTheDepthOfPaths()
    {
        Program program;
        NodeId x = program.input("x");
        for (int depth = 0; depth < 3000; ++depth) {
            program.module += depth == 0 ? "m" : ".m";
            x = program.call("relu", {x});
        }
        const Grouped grouped{program.finish({x})};
        QCOMPARE(grouped.boxes(), "x, m, output");
        QVERIFY(grouped.tree.groups.back().depth < 32);
    }

    void recoversLayersFromParameters()
    {
        const Grouped grouped{exportedLayers(3)};
        QCOMPARE(grouped.boxes(), "ids, model, linear_6, output");
        QCOMPARE(grouped.boxes("model"), "embedding, layers.0–2 ×3, norm");
        QCOMPARE(grouped.boxes("layers.2"), "input_layernorm, mlp, add_2");
        QCOMPARE(grouped.boxes("layers.0.mlp"), "linear, silu, linear_1");
        QCOMPARE(grouped.moduleOf("linear"), "model.layers.0.mlp.up_proj");
        QCOMPARE(namesOf(grouped.graph, grouped.tree.chips[grouped.graph.find("linear_6")]), {"p_lm_head_weight"});
    }

    void showsALayerThatDiffers()
    {
        QCOMPARE(Grouped{exportedLayers(6, 2)}.boxes("model"),
                 "embedding, layers.0–1 ×2, layers.2, layers.3–5 ×3, norm");
    }

    void tellsWiringApart()
    {
        Program program;
        NodeId x = program.input("x");
        for (int index = 0; index < 3; ++index) {
            program.module = "layers." + std::to_string(index);
            const NodeId y = program.call("sin", {x});
            x = program.call("add", {program.call("cos", {y}), index == 2 ? y : x});
        }
        QCOMPARE(Grouped{program.finish({x})}.boxes(), "x, layers.0–1 ×2, layers.2, output");
    }

    void endsResidualBlocksAfterTheirActivation()
    {
        Program program;
        NodeId x = program.input("x");
        for (const std::string block : {"layer1.0", "layer1.1"}) {
            const NodeId y = program.add("conv", Op::CallModule, block + ".conv", {x});
            x = program.call("relu", {program.call("add", {program.add("bn", Op::CallModule, block + ".bn", {y}), x})});
        }
        const Grouped grouped{
            program.finish({program.add("fc", Op::CallModule, "fc", {program.call("flatten", {x})})})};
        QCOMPARE(grouped.boxes(), "x, layer1.0–1 ×2, flatten, fc, output");
        QCOMPARE(grouped.boxes("layer1.1"), "conv_1, bn_1, add_1, relu_1");
    }

    void keepsUnusedNodesAtTheEndOfALayer()
    {
        Program program;
        NodeId x = program.input("x");
        for (const std::string layer : {"layers_0", "layers_1"}) {
            x = program.call("relu", {program.layer("linear", layer + "_fc", x)});
            program.call("check", {x});
        }
        QCOMPARE(Grouped{program.finish({x})}.boxes(), "x, layers.0–1 ×2, output");
    }

    void stacksExpertsWithTheirRouting()
    {
        Program program;
        const NodeId x = program.input("x");
        const NodeId choice = program.layer("linear", "router", x);
        NodeId sum = program.call("zeros_like", {x});
        for (int index = 0; index < 8; ++index) {
            const std::string expert = "experts_" + std::to_string(index);
            const NodeId tokens = program.call("nonzero", {program.call("eq", {choice})});
            const NodeId y = program.layer("linear", expert + "_up", program.call("index", {x, tokens}));
            sum = program.call("index_add", {sum, tokens, program.layer("linear", expert + "_down", y)});
        }
        const Grouped grouped{program.finish({sum})};
        QCOMPARE(grouped.boxes(), "x, linear, zeros_like, experts.0–7 block ×8, output");
        QCOMPARE(grouped.boxes("experts.0 block"), "eq, nonzero, index, experts.0, index_add");
    }

    void findsBlocksWithoutNames()
    {
        Program program;
        NodeId x = program.call("convolution", {program.input("primals_0"), program.input("primals")});
        for (int index = 0; index < 9; ++index)
            x = namelessBlock(program, x, index == 4);
        const Grouped grouped{program.finish({x})};
        QCOMPARE(grouped.boxes(), "primals_0, convolution, block 0–3 ×4, block 4, block 5–8 ×4, output");
        QCOMPARE(grouped.boxes("block 0"), "convolution_1, batch_norm, relu, convolution_2, batch_norm_1, add, relu_1");
        QCOMPARE(grouped.tree.groups[grouped.tree.find("block 0")].kind, GroupKind::Block);
    }

    void prefersBlocksToWholeStages()
    {
        Program program;
        NodeId x = program.input("x");
        for (int index = 0; index < 8; ++index)
            x = namelessBlock(program, x, index % 4 == 0);
        QCOMPARE(Grouped{program.finish({x})}.boxes(), "x, block 0, block 1–3 ×3, block 4, block 5–7 ×3, output");
    }

    void splitsAJointGraph()
    {
        Program program;
        NodeId x = program.input("x");
        NodeId gradient = program.input("tangents_1");
        std::vector<NodeId> weights;
        for (const char* path : {"a", "b"}) {
            program.module = path;
            weights.push_back(program.input(std::string("p_") + path + "_weight"));
            x = program.call("relu", {program.call("mm", {x, weights.back()})});
        }
        for (const char* path : {"b", "a"}) {
            program.module = path;
            gradient = program.call("mm", {program.call("mul", {gradient, x}), weights.back()});
            weights.pop_back();
        }
        const Grouped grouped{program.finish({x, gradient})};
        QCOMPARE(grouped.boxes(), "x, tangents_1, p_a_weight, forward, p_b_weight, backward, output");
        QCOMPARE(grouped.boxes("b"), "mm_1, relu_1");
        QCOMPARE(grouped.boxes("backward.b"), "mul, mm_2");
    }

    void namesGroupsAfterTheSource()
    {
        Program program;
        NodeId x = program.input("x");
        int count = 0;
        for (const Frame& frame : std::vector<Frame>{{"src/m.py", 10, "forward", "v = x.pow(2)"},
                                                     {"src/m.py", 11, "forward", "x = x * v"},
                                                     {"src/m.py", 30, "forward", "q = self.query(x).view(s)"},
                                                     {"src/m.py", 50, "rotate", ""},
                                                     {"src/m.py", 60, "halve", ""},
                                                     {"src/m.py", 51, "rotate", ""}}) {
            program.frame = frame;
            for (int index = 0; index < 3; ++index)
                x = program.call("op" + std::to_string(count++), {x});
        }
        QCOMPARE(Grouped{program.finish({x})}.boxes(), "x, m.py:10–11, query(), rotate(), output");
    }

    void foldsLeftOverInputs()
    {
        Program program;
        std::vector<NodeId> results{program.call("relu", {program.input("primals")})};
        for (int index = 0; index < 300; ++index) {
            results.push_back(program.input("primals"));
            program.input("unused");
        }
        QCOMPARE(Grouped{program.finish(results)}.boxes(), "relu, inputs, unused inputs, output");
    }

    void splitsAGraphWithoutStructure()
    {
        std::mt19937 random(1);
        Program program;
        NodeId x = program.input("x");
        for (int index = 0; index < 60'000; ++index)
            x = program.call("op" + std::to_string(random() % 50), {x});
        const Grouped grouped{program.finish({x})};
        QCOMPARE(brokenInvariant(grouped.graph, grouped.tree), "");
        QVERIFY(boxesIn(grouped.graph, grouped.tree).size() <= 30);
    }

    void keepsItsInvariants()
    {
        for (unsigned seed = 0; seed < 600; ++seed) {
            const Graph graph = randomGraph(seed);
            const QString fault = brokenInvariant(graph, findGroups(graph));
            QVERIFY2(fault.isEmpty(), qPrintable(QString("seed %1: %2").arg(seed).arg(fault)));
        }
    }

    void handlesAnEmptyGraph() { QCOMPARE(Grouped{GraphBuilder().finish()}.boxes(), ""); }

    void leavesAGraphFlatOnRequest()
    {
        const Graph graph = exportedLayers(2);
        const GroupTree tree = noGroups(graph);
        QCOMPARE(brokenInvariant(graph, tree), "");
        QCOMPARE(tree.members[GroupTree::Root].size(), graph.nodeCount());
    }

    void stops()
    {
        std::stop_source source;
        source.request_stop();
        QVERIFY_THROWS_EXCEPTION(Cancelled, (void)findGroups(exportedLayers(2), source.get_token()));
    }
};

QTEST_GUILESS_MAIN(TestGroups)
#include "TestGroups.moc"
