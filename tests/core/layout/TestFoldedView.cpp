#include "core/io/Open.h"
#include "core/layout/view/BoxText.h"
#include "core/layout/view/Layout.h"
#include "core/run/Inline.h"
#include "tests/support/Models.h"
#include "tests/support/Support.h"

#include <QTest>
#include <array>

using namespace fxlens;
using namespace fxlens::test;
using Kind = FoldedView::Box::Kind;

class TestFoldedView : public QObject
{
    Q_OBJECT

    static std::shared_ptr<const GraphModel> modelOf(const std::string& text)
    {
        return std::make_shared<const GraphModel>(std::make_shared<const Document>(openText(text, "test")), 0, true);
    }

    /// The names of the nodes and folded groups, sorted.
    static QString boxesOf(const std::shared_ptr<const GraphModel>& model, const ViewState& view)
    {
        QStringList names;
        for (const FoldedView::Box& box : fold(*model, view, {}, {}).boxes) {
            if (box.kind != Kind::Frame)
                names << qt(model->nameOf(box.entry));
        }
        names.sort();
        return names.join(' ');
    }

    static void checkLayout(const Layout& layout)
    {
        const GraphModel& model = *layout.model;
        const FoldedView& view = layout.view;
        std::set<std::pair<BoxId, BoxId>> drawn;
        for (const FoldedView::Link& link : view.links)
            drawn.emplace(link.from, link.to);
        for (const FoldedView::LongLink& stubbed : view.longLinks) {
            QVERIFY(drawn.contains({stubbed.link.from, stubbed.outStub}) &&
                    drawn.contains({stubbed.inStub, stubbed.link.to}));
            drawn.emplace(stubbed.link.from, stubbed.link.to);
        }
        for (const NodeId node : model.graph.nodes()) {
            const BoxId box = view.boxOfNode[node];
            QVERIFY(box.valid() && view.boxes[box].kind != Kind::Frame && model.holds(view.boxes[box].entry, node));
            QCOMPARE(layout.boxAt(layout.drawing.boxes[box].centre()).index, box.index);
            for (const auto needed : {model.graph.inputs(node), model.graph.dependencies(node)}) {
                for (const NodeId other : needed)
                    QVERIFY(view.boxOfNode[other] == box || drawn.contains({view.boxOfNode[other], box}));
            }
        }
    }

    static std::string json(QString singleQuoted) { return singleQuoted.replace("'", "\"").toStdString(); }

    /// What AOTAutograd makes of eight residual layers: the forward graph's nodes, and the backward's with the inputs
    /// that it is given.
    static std::array<QString, 3> trainingNodes(bool namesParameters)
    {
        const auto node = [](const QString& name, const QString& target, const QStringList& inputs, int width = 8) {
            return QString("{'name': '%1', %2, 'inputs': [%3], 'outputs': [{'dtype': 'float32', 'shape': [%4, 8]}]},")
                .arg(name, target.startsWith('\'') ? target : "'target': 'torch.ops.aten." + target + ".default'",
                     inputs.isEmpty() ? "" : '\'' + inputs.join("', '") + '\'')
                .arg(width);
        };
        const QString input = "'op': 'placeholder'";
        QString forward = node("sum0", input, {}, 2);
        QString saved;
        QString backward;
        for (int layer = 0; layer < 8; ++layer) {
            const auto at = [&](const char* name, int offset = 0) { return name + QString::number(layer + offset); };
            const QString path = namesParameters ? at(", 'parameter': 'model.layers.") + ".fc.weight'" : "";
            forward += node(at("primals_"), input + path, {}) + node(at("t"), "t", {at("primals_")}) +
                       node(at("mm"), "mm", {at("sum"), at("t")}, 2) + node(at("relu"), "relu", {at("mm")}, 2) +
                       node(at("sum", 1), "add", {at("sum"), at("relu")}, 2);
            saved += node(at("t"), input, {}) + node(at("relu"), input, {}, 2);
            const QString from = layer == 7 ? "tangents_1" : at("dx", 1);
            backward.prepend(node(at("dy"), "threshold_backward", {from, at("relu")}, 2) +
                             node(at("dw"), "mm", {at("dy"), at("relu")}) +
                             node(at("dh"), "mm", {at("dy"), at("t")}, 2) + node(at("dx"), "add", {from, at("dh")}, 2));
        }
        return {forward, saved, node("tangents_1", input, {}, 2) + backward};
    }

    static QString returning(const QString& more = {})
    {
        return "{'name': 'output', 'op': 'output', 'inputs': [" + more +
               "'dw0', 'dw1', 'dw2', 'dw3', 'dw4', 'dw5', 'dw6', 'dw7', 'dx0']}";
    }

    /// The title and result of each folded box.
    static QStringList foldedBoxesOf(const std::shared_ptr<const GraphModel>& model)
    {
        const FoldedView view = fold(*model, {initialOpenGroups(*model)}, {}, {});
        QStringList rows;
        for (const BoxId box : view.boxes.ids()) {
            if (const BoxText text = boxText(*model, view, box); view.boxes[box].kind == Kind::Folded)
                rows << qt(text.title + ": " + text.result);
        }
        return rows;
    }

private slots:
    void backwardBlocksAreNamedAfterTheForwardModules()
    {
        const auto [forward, saved, backward] = trainingNodes(true);
        const QString file =
            "{'format': 'fxlens-graph', 'version': 1, 'graphs': [{'name': 'f', 'stage': 'forward', 'nodes': [" +
            forward.chopped(1) + "]}, {'name': 'b', 'stage': 'backward', 'nodes': [" + saved + backward + returning() +
            "]}]}";
        const auto document = std::make_shared<const Document>(openText(json(file), "test"));
        auto tree = findGroups(document->graphs[1]);
        const GraphModel model(document, 1, std::move(tree));
        const Entry stack = model.entriesOf(GroupTree::Root).at(1);
        QCOMPARE(qt(model.nameOf(stack)), "layers.7–0 backward");
        QVERIFY(model.holds(Entry::of(model.tree.find("layers.5 backward")), model.graph.find("dh5")));
        QVERIFY(model.tree.find("block 2") == model.tree.find("layers.5 backward")); // as workspaces have it
    }

    void blocksOfAJointGraphShowTheirWorkAndWhatTheyHandOn_data()
    {
        QTest::addColumn<bool>("namesParameters");
        QTest::addColumn<QString>("last");
        QTest::newRow("modules") << true << "layers.7–0 backward: f32[2, 8] +8";
        QTest::newRow("no names") << false << "matmul 7–0: f32[2, 8] +8";
    }

    void blocksOfAJointGraphShowTheirWorkAndWhatTheyHandOn()
    {
        QFETCH(bool, namesParameters);
        const auto [forward, saved, backward] = trainingNodes(namesParameters);
        const auto model = modelOf(graphFile(json(forward + backward + returning("'sum8', "))));
        QTEST(foldedBoxesOf(model).last(), "last");
    }

    void branchesOfACondAreLabelled()
    {
        const auto document =
            std::make_shared<const Document>(inlineGraphs(open(fixturePath("io/branches.program.txt"))));
        const GraphModel model(document, 0, true);
        int inBranches = 0;
        for (const NodeId node : model.graph.nodes()) {
            const Group& group = model.tree.groups[model.tree.groupOf[node]];
            const QString name = qt(model.graph.name(node));
            const QString graph = name.section('/', -2, -2);
            const QString expected = name.contains('/') ? graph.section('_', 0, 0) + " branch" : "";
            QCOMPARE(qt(group.name), expected);
            inBranches += expected.isEmpty() ? 0 : 1;
        }
        QVERIFY(inBranches >= 6);
    }

    void equalLayersOpenAsOneStack()
    {
        const auto model = modelOf(layeredModel(40));
        QCOMPARE(boxesOf(model, {initialOpenGroups(*model)}), "layers.0–39 mask output x");
    }

    void openingALayerSplitsTheStack()
    {
        const auto model = modelOf(layeredModel(40));
        ViewState view;
        openPathTo(*model, model->tree.find("layers.17"), view.open);
        QCOMPARE(boxesOf(model, view), "attn layers.0–16 layers.18–39 mask mlp output x");
    }

    void smallGraphOpensThroughoutWithChips()
    {
        const auto model = modelOf(layeredModel(1));
        QCOMPARE(boxesOf(model, {initialOpenGroups(*model)}),
                 "l0_attn_act l0_attn_add l0_attn_mm l0_mlp_act l0_mlp_add l0_mlp_mm mask output x");
    }

    void focus_data()
    {
        QTest::addColumn<int>("kind");
        QTest::addColumn<QString>("boxes");
        QTest::newRow("inputs") << int(Focus::Kind::Inputs) << "a b";
        QTest::newRow("users") << int(Focus::Kind::Users) << "b c d e f";
        QTest::newRow("through") << int(Focus::Kind::Through) << "a b c d e f";
        QTest::newRow("between") << int(Focus::Kind::Between) << "b c d e";
    }

    void focus()
    {
        QFETCH(int, kind);
        const auto model = modelOf("digraph { a->b->c->e->f; b->d->e; side->d }");
        const Focus focus{Focus::Kind(kind), Entry::of(model->graph.find("b")), Entry::of(model->graph.find("e"))};
        QTEST(boxesOf(model, {{}, focus}), "boxes");
    }

    void onlyLongLinksBecomeStubs()
    {
        const auto model = modelOf(layeredModel(40));
        const Layout layout(model, {.view = {openToDepth(*model, SIZE_MAX)}});
        QVERIFY(layout.view.longLinks.size() > 30 && layout.view.longLinks.size() < 40);
        for (const FoldedView::LongLink& stubbed : layout.view.longLinks)
            QCOMPARE(qt(model->nameOf(layout.view.boxes[stubbed.link.from].entry)), "mask");
        checkLayout(layout);
    }

    void everyNodeAndEdgeIsDrawnOrFolded()
    {
        for (unsigned seed = 0; seed < 200 && !QTest::currentTestFailed(); ++seed) {
            std::mt19937 random(seed);
            const auto model = modelOf(randomModel(random, 150));
            ViewState view;
            for (const GroupId group : model->tree.groups.ids()) {
                if (random() % 4 != 0)
                    view.open.insert(group);
            }
            checkLayout(Layout(model, {view}));
        }
    }

    void spatialIndexFindsWhatASearchFinds()
    {
        std::mt19937 random(1);
        const auto randomRect = [&] {
            const Point corner{double(random() % 5000), double(random() % 5000)};
            const double reach = random() % 10 == 0 ? 3000 : 80;
            return Rect{corner.x + 0.25, corner.y + 0.25, corner.x + 0.5 + double(random() % 80),
                        corner.y + 0.5 + reach};
        };
        std::vector<SpatialIndex::Item> items;
        for (std::uint32_t id = 0; id < 2000; ++id)
            items.push_back({randomRect(), id});
        const SpatialIndex index(items);
        for (int round = 0; round < 200; ++round) {
            const Rect area = randomRect();
            std::set<std::uint32_t> found;
            index.query(area, 0, [&](const SpatialIndex::Item& item) { found.insert(item.id); });
            for (const SpatialIndex::Item& item : items)
                QCOMPARE(found.contains(item.id), item.bounds.intersects(area));
        }
    }
};

QTEST_APPLESS_MAIN(TestFoldedView)
#include "TestFoldedView.moc"
