#include "core/io/Open.h"
#include "core/layout/view/Layout.h"
#include "tests/support/Models.h"
#include "tests/support/Support.h"

#include <QTest>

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

private slots:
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
