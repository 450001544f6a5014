#include <QTest>

#include "core/lenses/step/StepGlobs.h"
#include "core/lenses/step/StepHeadline.h"
#include "core/lenses/step/StepPicture.h"
#include "core/settings/AnnotationEdits.h"
#include "tests/app/RunProgram.h"
#include "tests/support/Support.h"
#include "tests/ui/WindowDriver.h"
#include "ui/panels/Parts.h"
#include "ui/session/Comparison.h"
#include "ui/session/NoteEdits.h"
#include "ui/window/WorkspaceActions.h"

#include <QCheckBox>
#include <QComboBox>
#include <QJsonArray>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QScrollArea>
#include <QScrollBar>
#include <QSpinBox>
#include <algorithm>
#include <cmath>

using namespace fxlens;
using namespace fxlens::test;

/// The window, and the commands that must say the same of a training step.
class TestStepPanel : public QObject
{
    Q_OBJECT

    const QString m_model = sourcePath("resources/samples/transformer.txt");

    void start(WindowDriver& user) const
    {
        user.open(m_model);
        pick(user, "graphPicker", "Training step");
        QVERIFY(user.document.showsStep() && user.find<QLabel>("stepHeadline").isVisible());
    }

    static void pick(WindowDriver& user, const char* name, const QString& text)
    {
        auto& box = user.find<QComboBox>(name);
        const int row = box.findText(text, Qt::MatchStartsWith);
        QVERIFY2(row >= 0, qPrintable(text));
        box.setCurrentIndex(row);
        emit box.activated(row);
        user.settle();
    }

    static void enter(WindowDriver& user, const char* name, const QString& text)
    {
        QLineEdit* field = user.find<QComboBox>(name).lineEdit();
        field->selectAll();
        QTest::keyClicks(field, text);
        QTest::keyClick(field, Qt::Key_Return);
        user.settle();
    }

    static void raise(WindowDriver& user, const char* name)
    {
        QTest::keyClick(&user.find<QSpinBox>(name), Qt::Key_Up);
        user.settle();
    }

    static qint64 peak(const WindowDriver& user) { return user.document.step().result->outcome.cost.peakBytes; }
    static QString label(const WindowDriver& user, const char* name) { return user.find<QLabel>(name).text(); }

    [[nodiscard]] qint64 commandPeak(const QStringList& flags) const
    {
        return run(QStringList{"step", m_model, "--json"} + flags).json()["step"]["peak_bytes"].toInteger();
    }

    /// The flag for a GPU that has this multiple of a number of bytes.
    static QStringList room(qint64 bytes, double factor)
    {
        return {"--capacity", QString::number(static_cast<double>(bytes) * factor / 0x1p30, 'g', 12)};
    }

private slots:
    void thePickerShowsAndLeavesTheStep()
    {
        WindowDriver user;
        user.window.resize(1280, 680);
        user.open(fixturePath("io/gate.dot"));
        QCOMPARE(user.find<QComboBox>("graphPicker").findText("Training step"), -1);
        start(user);
        QCOMPARE(user.window.size(), QSize(1280, 680));
        for (const QScrollArea* area : user.window.findChildren<QScrollArea*>())
            QVERIFY(!area->isVisible() || area->horizontalScrollBar()->maximum() == 0);
        QVERIFY(user.find<QWidget>("stepChart").isVisible() && !user.find<QWidget>("timeline").isVisible());
        QVERIFY(user.entry("forward").valid() && user.entry("backward").valid());
        QVERIFY(label(user, "summary").contains("training with AdamW at batch"));
        user.choose("Sharding");
        QVERIFY(user.find<QLabel>("stepHeadline").isVisible());
        user.choose("Fusion");
        QVERIFY(!user.document.showsStep() && !user.find<QWidget>("stepChart").isVisible());
        user.choose("Memory");
        QVERIFY(label(user, "memoryHeadline").startsWith("Inference at batch"));
        QTest::mouseClick(&user.find<QPushButton>("showStep"), Qt::LeftButton);
        user.settle();
        QVERIFY(user.document.showsStep());
        user.open(fixturePath("io/gate.dot"));
        QVERIFY(!user.document.showsStep() && !user.document.step().result);
    }

    void settingsAgreeWithTheCommandUndoAndAreSaved()
    {
        WindowDriver user;
        start(user);
        const qint64 plain = peak(user);
        const std::size_t nodes = user.document.model()->graph.nodeCount();
        pick(user, "stepOptimizer", "SGD with momentum");
        pick(user, "stepPrecision", "bf16, fp32 master");
        enter(user, "stepCheckpoint", "layers.0-1");
        QVERIFY(user.document.model()->graph.nodeCount() > nodes);
        raise(user, "stepAccumulate");
        raise(user, "stepShards");
        raise(user, "stepTensor");
        QVERIFY(peak(user) != plain);
        QCOMPARE(peak(user),
                 commandPeak({"--optimizer", "sgd-momentum", "--precision", "mixed-bf16", "--checkpoint", "layers.[01]",
                              "--accumulate", "2", "--mesh", "fsdp=2,tp=2", "--preset", "fsdp,tp"}));
        QVERIFY(label(user, "stepTraffic").contains("reduce_scatter"));
        QTest::mouseClick(&user.find<QPushButton>("stepScript"), Qt::LeftButton);
        const QString script = user.find<QPlainTextEdit>("script").toPlainText();
        QVERIFY2(script.contains("fully_shard(") && script.contains("PASSES = 2"), qPrintable(script));

        const QString saved = user.folder.filePath("step.fxlens");
        QVERIFY(user.window.workspaces().saveTo(saved));
        WindowDriver later;
        later.open(saved);
        QVERIFY(later.document.showsStep());
        QCOMPARE(peak(later), peak(user));
        QCOMPARE(later.find<QComboBox>("stepCheckpoint").currentText(), "layers.0–1");
        QVERIFY(run({"export", saved, "-o", user.folder.filePath("step.svg")}).out.contains("Training step"));

        QCOMPARE(user.edits.undoStack().count(), 6);
        user.edits.undoStack().setIndex(0);
        user.settle();
        QCOMPARE(peak(user), plain);
        QCOMPARE(user.find<QSpinBox>("stepShards").value(), 1);
        QCOMPARE(user.document.model()->graph.nodeCount(), nodes);
    }

    void theVerdictLeavesHeadroom()
    {
        WindowDriver user;
        start(user);
        for (const auto& [factor, words] : {std::pair{1.25, "Fits: "}, {1.1, "Tight: "}, {0.9, "Does not fit: "}}) {
            Settings settings;
            settings.memory.capacity = std::llround(static_cast<double>(peak(user)) * factor);
            user.edits.edit("Choose GPU", settings);
            user.settle();
            QVERIFY2(label(user, "stepHeadline").startsWith(words), words);
        }
    }

    void aGlobThatMatchesNothingIsNamedAndCanBeMended()
    {
        WindowDriver user;
        start(user);
        enter(user, "stepFrozen", "<b>nowhere");
        QVERIFY(label(user, "stepMissing").contains("<b>nowhere") && !user.find<QWidget>("stepChart").isVisible());
        pick(user, "stepFrozen", "nothing");
        QVERIFY(user.document.picture() && user.find<QWidget>("stepChart").isVisible());
        enter(user, "stepCheckpoint", "layers.3-1");
        QVERIFY(label(user, "stepProblem").contains("must count up"));
        QVERIFY(user.edits.settings() == Settings());
    }

    void theChartSelectsAndTheSelectionOutlastsEditsAndReloads()
    {
        WindowDriver user;
        start(user);
        auto& chart = user.find<QWidget>("stepChart");
        QTest::mouseClick(&chart, Qt::LeftButton, {}, QPoint(chart.width() * 3 / 4, chart.height() / 2));
        user.settle();
        const NodeId node = user.view.selection().node;
        QVERIFY(node.valid() && user.document.model()->graph.module(node).starts_with("backward"));
        const QString name = user.selected();
        addNote(user.document, user.edits, user.view, {Anchor::Kind::Node, name.toStdString()}, "here");
        raise(user, "stepBatch");
        QCOMPARE(user.selected(), name);
        user.choose("Reload");
        QVERIFY(user.document.showsStep());
        QCOMPARE(user.selected(), name);
        QVERIFY(staleAnnotations(user.edits.settings().annotations, *user.document.ownGraph().model->document).empty());
    }

    void aComparisonHasTheTotalsOfStepsOnlyInTraining()
    {
        WindowDriver user;
        start(user);
        raise(user, "stepBatch");
        for (const bool trains : {true, false}) {
            user.document.compare({{m_model.toStdString()}});
            user.settle();
            QVERIFY(user.document.comparison() && !user.document.showsStep());
            QCOMPARE(user.window.findChild<QLabel*>("collective_bytes") != nullptr, trains);
            user.choose("Leave Comparison");
            user.edits.undoStack().setIndex(0);
        }
    }

    void globsReadBack()
    {
        const std::vector<std::string> globs{"embed.*", "layers.9.mlp", "layers.10.mlp", "layers.12.mlp", "0", "1"};
        QCOMPARE(qt(step::globsText(globs)), "embed.*, layers.9–10.mlp, layers.12.mlp, 0–1");
        QVERIFY(step::parseGlobs(step::globsText(globs)) == globs);
    }

    void noCommandSaysABareFits()
    {
        const QStringList small = room(commandPeak({}), 0.9);
        const QList<QByteArray> lines = run(QStringList{"memory", m_model} + small).out.split('\n');
        QVERIFY2(lines[0].startsWith("Inference at batch") && lines[0].contains(", and fits in"), lines[0]);
        QVERIFY2(lines[1].startsWith("A training step with AdamW") && lines[1].contains("does not fit"), lines[1]);
        const QByteArray sharded =
            run(QStringList{"sharding", m_model, "--mesh", "dp=2", "--preset", "dp"} + small).out;
        QVERIFY2(sharded.contains("on each rank takes") && sharded.contains("does not fit"), sharded);

        const QStringList check = QStringList{"check", m_model, "--json"} + small;
        QCOMPARE(run(check).json()["findings"][0]["code"], "training-fit");
        const QJsonValue meant = run(check + QStringList{"--optimizer", "adamw"}).json()["findings"][0];
        QVERIFY(meant["code"] == "does-not-fit" && meant["severity"] == "warning");
    }

    void fsdpOutlastsABreakBeforeTheFirstWeight()
    {
        const QByteArray file = QByteArray(R"({"format": "fxlens-graph", "version": 1, "graphs": [
            {"compile_id": "0/0", "stage": "dynamo", "nodes": [{"name": "x", "op": "placeholder", @},
                {"name": "y", "target": "torch.sin", "args": [{"node": "x"}], @},
                {"name": "output", "op": "output", "args": [[{"node": "y"}]]}]},
            {"compile_id": "1/0", "stage": "dynamo", "nodes": [{"name": "s0", "op": "placeholder", "outputs": [{"sym": "s0"}]},
                {"name": "output", "op": "output", "args": [[{"node": "s0"}]]}]},
            {"compile_id": "2/0", "stage": "dynamo", "nodes": [{"name": "x", "op": "placeholder", @},
                {"name": "w", "op": "placeholder", "parameter": "proj.weight", @},
                {"name": "y", "target": "torch.mm", "args": [{"node": "x"}, {"node": "w"}], @},
                {"name": "output", "op": "output", "args": [[{"node": "y"}]]}]}]})")
                                    .replace("@", R"("outputs": [{"dtype": "float32", "shape": [8, 8]}])");
        const Outcome outcome = run({"step", "-", "--json", "--mesh", "fsdp=2", "--preset", "fsdp"}, file);
        QVERIFY2(outcome.json()["step"]["collectives"]["reduce_scatter"]["bytes"] == 256, outcome.out + outcome.err);
    }

    void diffComparesSteps()
    {
        const QTemporaryDir folder;
        const QString a = folder.filePath("a.fxlens");
        const QString b = folder.filePath("b.fxlens");
        const QStringList flags{"--checkpoint", "layers.*", "--mesh", "fsdp=4", "--preset", "fsdp"};
        run({"step", m_model, "--gpu", "h100", "--save", a});
        run(QStringList{"step", m_model, "--gpu", "h100", "--save", b} + flags);
        const Outcome text = run({"diff", a, b});
        QCOMPARE(text.status, 1);
        QVERIFY2(text.out.contains("checkpoint nothing → layers.*; plan one GPU → fsdp 4"), text.out);
        const QJsonValue totals = run({"diff", a, b, "--json"}).json()["step"]["totals"];
        QCOMPARE(totals["peak_bytes"]["difference"].toInteger(), commandPeak(flags) - commandPeak({}));
        QVERIFY(totals["collective_bytes"]["difference"].toDouble() > 0 && totals["seconds"]["b"].toDouble() > 0);
        QCOMPARE(run({"diff", b, b}).status, 0);
    }

    void aFoundPlanIsOneEdit()
    {
        WindowDriver user;
        user.window.resize(1280, 680);
        start(user);
        const auto& table = user.find<QTreeWidget>("plans");
        const auto says = [&](const char* text) { return label(user, "plansStatus").contains(text); };
        QTest::mouseClick(&user.find<QPushButton>("findPlan"), Qt::LeftButton);
        QTRY_VERIFY(says("Choose a GPU"));
        Settings given = user.edits.settings();
        given.memory.gpu = "l4";
        user.edits.edit("Choose GPU", given);
        QTRY_VERIFY_WITH_TIMEOUT(says("Click a plan"), 60000);
        QCOMPARE(user.window.size(), QSize(1280, 680));

        const QJsonArray plans =
            run({"search", m_model, "--gpus", "8", "--gpu", "l4", "--json"}).json()["plans"].toArray();
        const int rows = table.topLevelItemCount();
        QVERIFY(rows > 2);
        user.clickRow("plans", 0, 4);
        QCOMPARE(peak(user), plans.first()["peak_bytes"].toInteger());
        QVERIFY(table.topLevelItem(0)->isSelected());
        const Settings fastest = user.edits.settings();
        user.clickRow("plans", rows - 1, 4);
        QCOMPARE(peak(user), plans.last()["peak_bytes"].toInteger());
        user.edits.undoStack().undo();
        QVERIFY(user.edits.settings() == fastest);
        user.edits.undoStack().undo();
        QVERIFY(user.edits.settings() == given && says("Click a plan"));

        // The fastest is the rightmost of the scatter's topmost dots in the accent colour.
        auto& scatter = user.find<QWidget>("planScatter");
        const QImage picture = scatter.grab().toImage();
        int pixel = 0;
        const auto place = [&] {
            return QPoint(picture.width() - 1 - pixel % picture.width(), pixel / picture.width());
        };
        while (picture.valid(place()) && picture.pixelColor(place()) != themeOf(scatter).accent)
            ++pixel;
        QTest::mouseClick(&scatter, Qt::LeftButton, {}, place());
        user.settle();
        QVERIFY(std::ranges::any_of(plans, [&](const QJsonValue& plan) { return plan["peak_bytes"] == peak(user); }));

        // What is set by hand is kept, and what a plan set is chosen anew.
        user.find<QSpinBox>("stepBatch").setValue(5);
        QTRY_VERIFY_WITH_TIMEOUT(says("Click a plan"), 60000);
        QVERIFY(user.find<QCheckBox>("plansKeep:batch").isChecked() &&
                !user.find<QCheckBox>("plansKeep:mesh").isChecked());
        for (int row = 0; row < table.topLevelItemCount(); ++row)
            QCOMPARE(table.topLevelItem(row)->text(1), "5");

        user.find<QSpinBox>("plansGpus").setValue(4096);
        QTest::mouseClick(&user.find<QPushButton>("plansStop"), Qt::LeftButton);
        QVERIFY(says("Stopped"));
        user.document.setDiscardGuard([] { return true; });
        user.open(sourcePath("resources/samples/gated-block.txt"));
        QVERIFY(!table.isVisible());
    }

    void theFlagsOfAPlanGiveItsFigures()
    {
        const QStringList gpu{m_model, "--gpu", "l4", "--json"};
        const QJsonValue found =
            run(QStringList{"search", "--gpus", "4", "--global-batch", "24", "--mesh", "tp=2", "--capacity", "1.6",
                            "--headroom", "5", "--optimizer", "sgd", "--freeze", "embed*"} +
                gpu)
                .json();
        const QJsonArray plans = found["plans"].toArray();
        QVERIFY(plans.size() > 2 && found["searched"].toInteger() > plans.size());
        for (const QJsonValue& plan : {plans.first(), plans[plans.size() / 2], plans.last()}) {
            const QStringList flags = plan["flags"].toVariant().toStringList();
            const QJsonValue step = run(QStringList{"step"} + gpu + flags).json()["step"];
            QVERIFY(step["fits"].toBool() && flags.join(' ').contains("tp=2") && flags.contains("1.6"));
            for (const char* figure : {"peak_bytes", "seconds", "samples_per_second"})
                QCOMPARE(step[figure], plan[figure]);
        }
    }
};

QTEST_MAIN(TestStepPanel)
#include "TestStepPanel.moc"
