#include <QTest>

#include "tests/app/RunProgram.h"
#include "tests/support/Support.h"
#include "tests/ui/WindowDriver.h"
#include "ui/session/Comparison.h"
#include "ui/session/NoteEdits.h"
#include "ui/window/WorkspaceActions.h"

using namespace fxlens;
using namespace fxlens::test;

namespace {

/// A chain that adds each amount in turn, with the names that FX gives.
QByteArray additions(const std::vector<int>& amounts, const QString& type = "f32[4]")
{
    QString text = QString("class GraphModule(torch.nn.Module):\n    def forward(self, x: \"%1\"):\n").arg(type);
    QString last = "x";
    for (std::size_t at = 0; at < amounts.size(); ++at) {
        const QString name = at == 0 ? "add" : QString("add_%1").arg(at);
        text +=
            QString("        %1: \"%2\" = torch.ops.aten.add.Tensor(%3, %4)\n").arg(name, type, last).arg(amounts[at]);
        last = name;
    }
    return (text + "        return " + last + "\n\n").toUtf8();
}

/// Every kind of edit, on two nodes of the first graph.
Settings editsOn(const std::string& first, const std::string& second)
{
    const ShardingPlan plan{{{"tp", 2}}, {{"x:use", {"R"}}, {second, {"S(0)"}}, {"*.weight", {"R"}}}};
    return {.dependencies = {{first, second, 0}, {second, first}},
            .merge = {first, second},
            .sharding = {plan, plan},
            .annotations = {.notes = {{"GraphModule", {Anchor::Kind::Node, second}, "node"},
                                      {"", {Anchor::Kind::Edge, first, second}, "edge"}},
                            .highlights = {{"GraphModule", Hue::Red, {first, second}}}}};
}

std::size_t staleCount(const OpenDocument& document)
{
    return static_cast<std::size_t>(std::ranges::count(document.analysis()->notices, "stale-edit", &Notice::code));
}

} // namespace

/// Edits stay on their nodes when a source changes, whether the window is open then or not.
class TestChangedSources : public QObject
{
    Q_OBJECT

    static void change(WindowDriver& user, const QByteArray& contents, bool whileClosed)
    {
        const QString saved = user.folder.filePath("w.fxlens");
        QVERIFY(!whileClosed || user.window.workspaces().saveTo(saved));
        user.write("graph.txt", contents);
        if (whileClosed)
            user.open(saved);
        else
            user.choose("Reload");
    }

    static void addWays()
    {
        QTest::addColumn<bool>("whileClosed");
        QTest::newRow("reload") << false;
        QTest::newRow("saved and opened") << true;
    }

private slots:
    void everyEditFollows_data() { addWays(); }
    void everyEditFollows()
    {
        QFETCH(bool, whileClosed);
        WindowDriver user;
        user.open(user.write("graph.txt", additions({10, 20, 30, 40})));
        user.edits.edit("Edit", editsOn("add_1", "add_2"));
        user.view.select(user.entry("add_2"));
        user.view.setFocus({Focus::Kind::Between, user.entry("add"), user.entry("add_3")});
        user.settle();

        change(user, additions({5, 10, 20, 30, 40}, "f32[8]"), whileClosed);
        QVERIFY(user.edits.settings() == editsOn("add_2", "add_3"));
        QCOMPARE(user.selected(), "add_3");
        QVERIFY(user.view.state().focus.subject == user.entry("add_1"));
        QCOMPARE(staleCount(user.document), 0U);

        // The last node takes the place and the name of the one that goes.
        change(user, additions({5, 10, 20, 40, 50}, "f32[8]"), whileClosed);
        QVERIFY(user.edits.settings() == editsOn("add_2", "add_3 (gone)"));
        QVERIFY(!user.view.selection().valid());
        QCOMPARE(staleCount(user.document), 8U);

        change(user, additions({10, 20, 30, 40}), whileClosed);
        QVERIFY(user.edits.settings() == editsOn("add_1", "add_2"));
    }

    void aFreeNameIsNotTakenLater_data() { addWays(); }
    void aFreeNameIsNotTakenLater()
    {
        QFETCH(bool, whileClosed);
        WindowDriver user;
        user.open(user.write("graph.txt", additions({10, 20})));
        addNote(user.document, user.edits, user.view, {Anchor::Kind::Node, "add_1"}, "twenty");
        user.settle();
        change(user, additions({10}), whileClosed);
        change(user, additions({10, 99}), whileClosed);
        QCOMPARE(qt(user.edits.settings().annotations.notes.at(0).anchor.name), "add_1 (gone)");
    }

    void editsFollowTheirGraph_data() { addWays(); }
    void editsFollowTheirGraph()
    {
        QFETCH(bool, whileClosed);
        WindowDriver user;
        const QByteArray other = additions({1, 2, 3, 4, 5});
        user.open(user.write("graph.txt", additions({10, 20, 30})));
        user.edits.edit("Edit", {.dependencies = {{"add", "add_1", 0}, {"add", "add_2"}},
                                 .annotations = {.notes = {{"GraphModule", {Anchor::Kind::Node, "add"}, "ten"}}}});
        user.settle();
        change(user, other + additions({5, 10, 20, 30}), whileClosed);
        const Settings& settings = user.edits.settings();
        QVERIFY(settings.dependencies == (std::vector<Dependency>{{"add_1", "add_2", 1}, {"add_1", "add_3", 1}}));
        QCOMPARE(qt(settings.annotations.notes.at(0).graph), "GraphModule #2");
        QCOMPARE(user.document.model()->index, 1U);

        change(user, other, whileClosed);
        QCOMPARE(staleCount(user.document), 3U);
    }

    void undoneEditsFollowToo()
    {
        WindowDriver user;
        user.open(user.write("graph.txt", additions({10, 20, 30})));
        user.edits.edit("Edit", editsOn("add", "add_1"));
        user.choose("Undo");
        change(user, additions({5, 10, 20, 30}), false);
        user.choose("Redo");
        QVERIFY(user.edits.settings() == editsOn("add_1", "add_2"));
    }

    void aReloadFollowsAChangedConstant()
    {
        WindowDriver user;
        user.open(user.write("graph.txt", additions({10, 20, 30, 40})));
        user.edits.edit("Edit", editsOn("add_1", "add_2"));
        change(user, additions({5, 10, 20, 31, 40}), false);
        QVERIFY(user.edits.settings() == editsOn("add_2", "add_3"));
    }

    void notesOfAComparisonFollow_data() { addWays(); }
    void notesOfAComparisonFollow()
    {
        QFETCH(bool, whileClosed);
        WindowDriver user;
        user.open(user.write("graph.txt", additions({10, 20, 30})));
        const ComparisonRequest request{{user.write("old.txt", additions({10, 30})).toStdString()}};
        user.document.compare(request);
        user.settle();
        addNote(user.document, user.edits, user.view, {Anchor::Kind::Node, "add_1"}, "twenty");
        user.settle();
        change(user, additions({5, 10, 20, 30}), whileClosed);
        user.document.compare(request);
        user.settle();
        QCOMPARE(qt(user.edits.settings().annotations.notes.at(0).anchor.name), "add_2");
    }

    void theCommandLineFollows()
    {
        const WindowDriver user;
        const QString saved = user.folder.filePath("w.fxlens");
        run({"cycles", user.write("graph.txt", additions({10, 20})), "--dep", "add:add_1", "--save", saved});
        const QString changed = user.write("changed.txt", additions({5, 10, 20}));
        const Outcome outcome = run({"cycles", changed, "--workspace", saved, "--json"});
        QCOMPARE(textOf(outcome.graph()["components"][0]["nodes"]), R"(["add_1","add_2"])");

        user.write("graph.txt", additions({5, 6}));
        QCOMPARE(run({"cycles", saved, "--json", "--save", saved}).json()["findings"][0]["code"], "stale-edit");
        QCOMPARE(run({"check", changed, "--workspace", saved}).status, 1);
    }

    /// The fixture's fingerprints were made from `additions({10, 20, 30})`. If this fails, the hashes have changed.
    void savedFingerprintsKeepTheirMeaning()
    {
        const WindowDriver user;
        const Outcome outcome = run({"cycles", user.write("graph.txt", additions({5, 10, 20, 30})), "--workspace",
                                     fixturePath("workspace/version-1-identities.fxlens"), "--json"});
        QCOMPARE(textOf(outcome.graph()["components"][0]["nodes"]), R"(["add_1","add_2"])");
    }

    void aJointGraphGivesWayToThoseThatRun()
    {
        WindowDriver user;
        const QByteArray file = R"({"format": "fxlens-graph", "version": 1, "graphs": [
            {"stage": "joint", "nodes": [{"name": "a"}, {"name": "b"}, {"name": "c"}]},
            {"stage": "backward", "nodes": [{"name": "a", "target": "OP"}]}]})";
        user.open(user.write("on.json", QByteArray(file).replace("OP", "sin")));
        user.document.compare({{user.write("off.json", QByteArray(file).replace("OP", "cos")).toStdString()}});
        user.settle();
        QCOMPARE(user.document.comparison()->merged.steps.size(), 1U);
        QCOMPARE(qt(user.document.comparison()->names[1]), "on.json · backward");
    }
};

QTEST_MAIN(TestChangedSources)
#include "TestChangedSources.moc"
