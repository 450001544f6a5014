#include <QTest>

#include "tests/support/Support.h"
#include "tests/ui/WindowDriver.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QPushButton>
#include <QSpinBox>
#include <QTreeWidget>

using namespace fxlens;
using namespace fxlens::test;

/// The fixture is add, silu, mul, tanh and a sum, over tensors of 1 MiB on the CPU.
class TestFusionPanel : public QObject
{
    Q_OBJECT

    static void start(WindowDriver& user, const char* fixture = "graphs/gated.txt")
    {
        user.open(fixturePath(fixture));
        user.choose("Fusion");
    }

    /// With the arrow keys.
    static void pick(WindowDriver& user, const char* box, const QString& entry)
    {
        auto& choice = user.find<QComboBox>(box);
        const int wanted = choice.findText(entry, Qt::MatchStartsWith);
        QVERIFY(wanted >= 0);
        while (choice.currentIndex() != wanted)
            QTest::keyClick(&choice, choice.currentIndex() < wanted ? Qt::Key_Down : Qt::Key_Up);
        user.settle();
    }

    static void toggle(WindowDriver& user, const char* name)
    {
        QTest::keyClick(&user.find<QAbstractButton>(name), Qt::Key_Space);
        user.settle();
    }

    static const Marks& marks(const WindowDriver& user)
    {
        return user.document.analysis()->reportOf(user.view.lens())->marks;
    }

    static QString outlines(const WindowDriver& user)
    {
        QStringList texts;
        for (const Outline& outline : marks(user).outlines)
            texts << namesOf(user.document.model()->graph, outline.nodes).join(' ');
        return texts.join(" | ");
    }

    static QString text(const WindowDriver& user, const char* label) { return user.find<QLabel>(label).text(); }

private slots:
    void presetsChangeTheGroupsAndTotals()
    {
        WindowDriver user;
        start(user);
        QCOMPARE(text(user, "fusionHeadline"), "1 kernel, against 5 unfused");
        QVERIFY(text(user, "fusionTotals").startsWith("Predicted for inductor, the default"));

        pick(user, "fuserPreset", "te");
        QCOMPARE(text(user, "fusionHeadline"), "5 kernels");
        QVERIFY(text(user, "fusionProblems").contains("fuse nothing"));
        toggle(user, "fuse_on_cpu");
        QCOMPARE(outlines(user), "add silu mul tanh");
        QCOMPARE(text(user, "fusionHeadline"), "2 kernels, against 5 unfused");
        QVERIFY(text(user, "fusionTotals").endsWith("4 MiB, against 11 MiB."));

        pick(user, "fuserPreset", "old");
        QCOMPARE(outlines(user), "mul tanh");
        QCOMPARE(text(user, "fusionHeadline"), "4 kernels, against 5 unfused");
        QVERIFY(!user.find<QCheckBox>("profiling_executor").isChecked());
        user.click("silu");
        QCOMPARE(text(user, "fusionOfSelection"), "'silu' is not fused: its operator is not in the fuser's table.");

        user.choose("Undo");
        QCOMPARE(outlines(user), "add silu mul tanh");
        QVERIFY(user.find<QCheckBox>("profiling_executor").isChecked());
        QCOMPARE(text(user, "fusionOfSelection"), "'silu' is in kernel 1, of 4 nodes, which moves 3 MiB.");
        toggle(user, "fuse_on_cpu");
        QVERIFY(user.edits.settings().fusion.switches.empty());
    }

    void inductorHasItsOwnSwitches()
    {
        WindowDriver user;
        start(user);
        QVERIFY(!user.find<QCheckBox>("fuse_on_cpu").isVisible());
        QTest::keyClick(&user.find<QSpinBox>("max_fusion_size"), Qt::Key_Down);
        user.settle();
        QCOMPARE(qt(user.edits.settings().fusion.switches.at("max_fusion_size")), "63");
        toggle(user, "resetSwitches");
        QCOMPARE(user.find<QSpinBox>("max_fusion_size").value(), 64);
    }

    void comparesOnRequest()
    {
        WindowDriver user;
        start(user);
        auto& table = user.find<QTreeWidget>("presets");
        QCOMPARE(table.topLevelItemCount(), 0);
        const auto launches = [&] {
            QStringList cells;
            for (int row = 0; row < table.topLevelItemCount(); ++row)
                cells << table.topLevelItem(row)->text(1);
            return cells.join(' ');
        };
        toggle(user, "compareFusers");
        QTRY_COMPARE(launches(), "5 5 4 4 5 1");
        pick(user, "fuserDevice", "All on a GPU");
        QTRY_COMPARE(launches(), "5 2 4 4 1 1");
        user.clickRow("presets", 1);
        QCOMPARE(outlines(user), "add silu mul tanh");
        pick(user, "comparedPreset", "old");
        QCOMPARE(marks(user).badges.size(), 4U);
        user.clickRow("reasons", 0);
        QCOMPARE(user.selected(), "sum_1");
    }

    void appliesASuggestion()
    {
        WindowDriver user;
        start(user, "graphs/independent.txt");
        QCOMPARE(outlines(user), "neg relu | sin cos");
        QCOMPARE(text(user, "fusionHeadline"), "4 kernels, against 6 unfused");
        toggle(user, "suggestSettings");
        QTRY_VERIFY(text(user, "suggestionVerdict").startsWith("1 of "));
        QCOMPARE(text(user, "suggestedEffect"), "−10 µs, −2 launches, the same traffic");

        toggle(user, "applySuggestion");
        QCOMPARE(outlines(user), "neg relu sin cos exp");
        QCOMPARE(text(user, "fusionHeadline"), "2 kernels, against 6 unfused");
        QVERIFY(text(user, "fusionOutlook").contains("Merges 3 kernels into 1"));
        QVERIFY(user.find<QCheckBox>("combo_kernels").isChecked());
        QCOMPARE(text(user, "suggestionVerdict"), "");
        toggle(user, "suggestSettings");
        QTRY_VERIFY(text(user, "suggestionVerdict").startsWith("No switch helps"));
        user.choose("Undo");
        QCOMPARE(outlines(user), "neg relu | sin cos");
    }

    void leadsToWhatPartitionsACudaGraph()
    {
        WindowDriver user;
        start(user, "graphs/independent.txt");
        QVERIFY(text(user, "cudaGraphVerdict").endsWith("apart from 1 node."));
        QCOMPARE(qt(marks(user).badges.at(0).text), "partitions CUDA graph");
        user.clickRow("obstacles", 0);
        QCOMPARE(user.selected(), "host");
    }

    void realGroupsHaveNoSettings()
    {
        WindowDriver user;
        start(user, "graphs/fused.ir");
        QVERIFY(text(user, "fusionTotals").startsWith("Real"));
        QVERIFY(!user.find<QComboBox>("fuserPreset").isVisible());
    }
};

QTEST_MAIN(TestFusionPanel)
#include "TestFusionPanel.moc"
