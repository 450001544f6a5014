#include "core/base/Error.h"
#include "core/io/Open.h"
#include "core/lenses/LensRow.h"
#include "core/lenses/compat/CompatLens.h"
#include "core/lenses/compat/Gates.h"
#include "tests/support/Support.h"

#include <QRandomGenerator>
#include <QRegularExpression>
#include <QTest>
#include <nlohmann/json.hpp>

using namespace fxlens;
using namespace fxlens::test;

namespace {

/// A graph file's nodes `n0`, `n1` and so on, one for each target. A leading dot makes a method.
Json graphOf(const QStringList& targets)
{
    Json nodes = Json::array();
    for (const QString& target : targets) {
        const bool method = target.startsWith('.');
        nodes.push_back({{"name", "n" + std::to_string(nodes.size())},
                         {"op", method ? "call_method" : "call_function"},
                         {"target", target.mid(method ? 1 : 0).toStdString()}});
    }
    return {{"name", "forward"}, {"nodes", nodes}};
}

Document documentOf(const std::vector<Json>& graphs)
{
    return openText(Json{{"format", "fxlens-graph"}, {"version", 1}, {"graphs", graphs}}.dump(), "case");
}

QString codesOf(const std::vector<Finding>& findings)
{
    QStringList codes;
    for (const Finding& finding : findings)
        codes.append(qt(concat(severityName(finding.severity), ":", finding.code)));
    return codes.join(' ');
}

struct Outcome {
    Report report;
    Json json;

    Outcome(const Document& document, const TargetSettings& target, std::size_t index = 0)
    {
        const auto engine = compute::makeEngine(compute::EngineChoice::Cpu);
        {
            GraphCache cache(document.graphs[index]); // The report outlives it.
            report = findLens("compat")->run({document, index, {.target = target}, *engine, cache});
        }
        report.result->writeJson(document.graphs[index], json);
    }

    [[nodiscard]] QString field(const char* key) const { return qt(json.at(key).dump()).remove('"'); }
};

/// The message of the Error that `action` throws; empty if it throws none.
template <typename Action>
QString errorOf(Action action)
{
    try {
        static_cast<void>(action());
        return {};
    } catch (const Error& error) {
        return error.what();
    }
}

} // namespace

class TestCompat : public QObject
{
    Q_OBJECT

private slots:
    void ordersVersions()
    {
        const std::vector<std::string_view> rising =
            split("1.13.1 2.4.dev1 2.4.dev10 2.4a0.dev1 2.4a0 2.4a0+git12 2.4a0.post1 2.4a1 2.4b0 2.4rc1 2.4 2.4+cpu "
                  "2.4+cpu.a "
                  "2.4+cpu.1 2.4+cu121 2.4+cu92 2.4+0 2.4+9 2.4+10 2.4.post0.dev0 2.4.post0 2.4.0.1 2.9 2.10 "
                  "2.99999999999999999999998 2.99999999999999999999999 1!0",
                  ' ');
        for (std::size_t a = 0; a < rising.size(); ++a) {
            for (std::size_t b = 0; b < rising.size(); ++b) {
                const auto order = Version::require(rising[a], "") <=> Version::require(rising[b], "");
                QVERIFY2(order == (a <=> b), concat(rising[a], " and ", rising[b]).c_str());
            }
        }
        QVERIFY(Version::parse("2") == Version::parse("2.0.0"));
    }

    void normalisesVersions()
    {
        const std::pair<const char*, const char*> cases[] = {{" V02.1.0-RC_1\n", "2.1.0rc1"},
                                                             {"2.1-1", "2.1.post1"},
                                                             {"2.1alpha.rev", "2.1a0.post0"},
                                                             {"0!2preview-dev", "2rc0.dev0"},
                                                             {"2.1+CU_007-x", "2.1+cu.7.x"}};
        for (const auto& [text, normal] : cases)
            QCOMPARE(qt(Version::require(text, "").text()), normal);
        for (const char* text : {"", " ", "v", "2.", "2..1", ".2", "1!", "2.x", "2.1+", "2.1+a.", "2.1-cu121", "2 1"})
            QVERIFY2(!Version::parse(text), text);
    }

    void normalSpellingIsStableAndHarmless()
    {
        const std::vector<std::string_view> pieces = split("0 1 07 . . - _ + ! a rc post dev X \" \n \\ {", ' ');
        QRandomGenerator random(440);
        int valid = 0;
        for (int round = 0; round < 20000; ++round) {
            std::string text = "2";
            for (int count = random.bounded(6); count > 0; --count)
                text += pieces[random.bounded(static_cast<int>(pieces.size()))];
            if (const auto version = Version::parse(text)) {
                ++valid;
                const std::string normal = version->text();
                QVERIFY2(normal.find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz.!+") == normal.npos,
                         text.c_str());
                QVERIFY2(Version::parse(normal) == version && Version::parse(normal)->text() == normal, text.c_str());
            }
        }
        QVERIFY(valid > 1000);
    }

    void namesTheBadSetting()
    {
        const auto error = [](const TargetSettings& target) { return errorOf([&] { checkTarget(target); }); };
        QCOMPARE(error({}), "");
        QVERIFY(error({.torch = "latest"}).startsWith("'latest' is not a valid torch version"));
        QVERIFY(error({.python = "3"}).startsWith("'3' is not a valid Python version"));
        QVERIFY(error({.minTorch = ">=2"}).contains("minimum torch version"));
        QVERIFY(error({.maxTorch = "2.*"}).contains("maximum torch version"));
    }

    void gates_data()
    {
        QTest::addColumn<QString>("target");
        QTest::addColumn<QString>("expected");
        QTest::addColumn<QString>("findings");
        const auto row = [](const char* target, const char* expected, const char* findings = "") {
            QTest::newRow(target) << target << expected << findings;
        };
        row(",,,", "post_accumulate_grad compile null");
        row("1.13.1,,,", "accumulate_grad_node jit.script null");
        row("2.1.0a0,3.10,,", "accumulate_grad_node compile null");
        row("2.3,,,", "post_accumulate_grad null null");
        row("2.3,3.12.0rc1,,", "post_accumulate_grad jit.script false");
        row("2.4,3.12,,", "post_accumulate_grad compile true");
        row("2.0.1,3.11,,", "accumulate_grad_node compile false", "warning:compile-fails");
        row("2.5,3.14,,", "post_accumulate_grad compile false", "warning:compile-fails");
        row("2.4,3.13,,", "post_accumulate_grad compile null", "note:compile-unmeasured");
        row("2.10,,2.9,", "post_accumulate_grad compile null true");
        row("2.4.0a0+git1,3.9,2.4,", "post_accumulate_grad compile null false", "error:out-of-range");
        row(",,,2.4", "post_accumulate_grad compile null false", "warning:out-of-range");
        row("2.5,,2.6,2.4", "post_accumulate_grad compile null false", "error:out-of-range warning:empty-range");
        row("2.5,,2.6,latest", "post_accumulate_grad compile null false", "error:out-of-range warning:bad-version");
    }

    void gates()
    {
        QFETCH(QString, target);
        const auto part = [&](int index) { return target.section(',', index, index).toStdString(); };
        const Gates gates = gatesFor({part(0), part(1), part(2), part(3)});
        Json json;
        gates.writeJson(json);
        QStringList values;
        for (const Json& value : json.at("gates"))
            values.append(qt(value.dump()));
        if (json.contains("in_range"))
            values.append(qt(json["in_range"].dump()));
        QTEST(values.join(' ').remove('"'), "expected");
        QTEST(codesOf(gates.findings), "findings");
        QCOMPARE(gates.rangeSentence.empty(), !gates.inRange);
    }

    void explainsANearMiss()
    {
        QCOMPARE(qt(gatesFor({.torch = "2.1.2", .maxTorch = "2.1"}).rangeSentence),
                 "torch 2.1.2 is above the maximum 2.1 (patches and builds come after their release).");
    }

    void everyChoiceOfThePickerIsMeasured()
    {
        const std::vector<std::string> choices = knownTorchVersions();
        for (std::size_t index = 0; index < choices.size(); ++index)
            QVERIFY(measuredIndexOf(Version::require(choices[index], "")) == index);
        QCOMPARE(qt(gatesFor({}).torch), qt(choices.back()));
        QVERIFY(contains(join(knownPythonVersions(), " "), "3.12 3.13"));
    }

    void operators_data()
    {
        QTest::addColumn<QString>("targets");
        QTest::addColumn<QString>("torch");
        QTest::addColumn<QString>("missing");
        QTest::addColumn<QString>("oldest");
        QTest::addColumn<QString>("findings");
        const auto row = [](const char* name, const char* targets, const char* torch, const char* missing,
                            const char* oldest, const char* findings = "") {
            QTest::newRow(name) << targets << torch << missing << oldest << findings;
        };
        const char* const lacks = "error:missing-operator";
        const char* const unknown = "note:unknown-operator";
        row("no target", "aten.rms_norm.default mylib.f", "", "[]", "2.4.1");
        row("listed once", "torch.ops.aten.rms_norm.default aten::relu torch.ops.aten.rms_norm.default", "2.3",
            "[torch.ops.aten.rms_norm.default]", "2.4.1", lacks);
        row("another patch", "aten.rms_norm.default", "2.4.0+cu124", "[]", "2.4.1");
        row("new overload", "aten._foreach_add.Tensor", "2.1", "[aten._foreach_add.Tensor]", "2.3.1", lacks);
        row("any overload", "aten::_foreach_add operator.getitem prim::Constant", "2.1", "[]", "1.13.1");
        row("removed", "aten.all.dimname", "2.14", "[aten.all.dimname]", "1.13.1", lacks);
        row("removed, no target", "aten.all.dimname", "", "[aten.all.dimname]", "1.13.1", "note:missing-operator");
        row("comes back", "aten.upsample_nearest2d.vec_out aten.rms_norm", "2.8", "[]", "2.8.0");
        row("never together", "aten.symeig aten.rms_norm", "2.4", "[aten.symeig]", "null", lacks);
        row("function", "torch.nn.functional.rms_norm .sin", "2.3", "[torch.nn.functional.rms_norm]", "2.4.1", lacks);
        row("function older than its operator", "torch.functional.broadcast_shapes", "2.3", "[]", "null", unknown);
        row("custom", "torch.ops.mylib.rms_norm.default torch.ops.prims.rms_norm aten.relu", "2.3", "[]", "1.13.1",
            unknown);
        row("unheard of", "aten.add.Future aten.relu", "2.3", "[]", "null", unknown);
        row("between", "aten.relu", "2.6", "null", "1.13.1", "note:unmeasured-version");
        row("beyond", "aten.relu", "3.0", "null", "1.13.1", "note:unmeasured-version");
        row("nightly", "aten.rms_norm", "2.4.0a0", "null", "2.4.1",
            "warning:operator-may-be-missing note:unmeasured-version");
        row("bad version", "aten.relu", "new", "null", "1.13.1", "warning:bad-version");
    }

    void operators()
    {
        QFETCH(QString, targets);
        QFETCH(QString, torch);
        const Outcome outcome(documentOf({graphOf(targets.split(' '))}), {torch.toStdString()});
        QTEST(outcome.field("missing"), "missing");
        QTEST(outcome.field("min_torch"), "oldest");
        QTEST(codesOf(outcome.report.findings), "findings");
    }

    void isSilentAboutAHealthyGraph()
    {
        const Outcome outcome(open(sourcePath("resources/samples/transformer.txt")), {});
        QCOMPARE(qt(outcome.report.summary), "");
        QVERIFY(outcome.report.findings.empty() && outcome.report.marks.legend.empty());
    }

    void defaultsToTheProducer()
    {
        Document document = documentOf({graphOf({"aten.all.dimname"})});
        document.graphs[0].info.producer["torch"] = "2.5.1+cpu";
        QCOMPARE(Outcome(document, {}).field("missing"), "[]");
        QCOMPARE(Outcome(document, {"2.14"}).field("missing"), "[aten.all.dimname]");
        document.graphs[0].info.producer["torch"] = "unknown";
        QCOMPARE(Outcome(document, {}).field("torch"), qt(knownTorchVersions().back()));
    }

    void transforms_data()
    {
        QTest::addColumn<QString>("targets");
        QTest::addColumn<QString>("expected");
        QTest::newRow("nested") << "a +vmap b +grad c -grad -vmap d"
                                << "{n2:vmap,n3:vmap,n4:vmap/grad,n5:vmap}";
        QTest::newRow("unbalanced") << "-vmap a +jvp b"
                                    << "{n3:jvp}";
        QTest::newRow("suspended") << "+grad pop_dynamic_layer_stack a push_dynamic_layer_stack b -grad"
                                   << "{n4:grad}";
        QTest::newRow("look-alikes") << "torch.autocast_increment_nesting my_vmap_increment_nesting a"
                                     << "{}";
    }

    void transforms()
    {
        QFETCH(QString, targets);
        targets.replace(QRegularExpression("[+](\\w+)"), "torch._C._functorch._\\1_increment_nesting");
        targets.replace(QRegularExpression("-(\\w+)"), "torch._functorch.predispatch._\\1_decrement_nesting");
        QTEST(Outcome(documentOf({graphOf(targets.split(' '))}), {}).field("transforms"), "expected");
    }

    void nestedGraphInheritsTransforms()
    {
        Json parent = graphOf({"_vmap_increment_nesting", "body", "cond", "_vmap_decrement_nesting"});
        parent["nodes"][1]["op"] = "get_attr";
        parent["nodes"][2]["inputs"] = Json::array({"n1"});
        Json body = graphOf({"a", "_grad_increment_nesting", "b"});
        body["name"] = "body";
        body["parent"] = "forward";
        QCOMPARE(Outcome(documentOf({parent, body}), {}, 1).field("transforms"), "{n0:vmap,n1:vmap,n2:vmap/grad}");
    }

    void deepStacksKeepShortNames()
    {
        const Outcome outcome(documentOf({graphOf(QStringList(2000, "_jvp_increment_nesting"))}), {});
        QCOMPARE(qt(outcome.json["transforms"]["n1999"].get<std::string>()),
                 QString("jvp/").repeated(Transforms::NamedDepth) + "…");
        QCOMPARE(qt(outcome.report.marks.legend.back().label), "Under other transforms");
    }

    void marksNodes()
    {
        const Outcome outcome(documentOf({graphOf({"_vmap_increment_nesting", "aten.rms_norm", "aten.relu"})}),
                              {"2.1"});
        const Marks& marks = outcome.report.marks;
        QVERIFY(!marks.categoryOf(NodeId(0)));
        QCOMPARE(qt(marks.categoryOf(NodeId(1))->label), "Missing from torch 2.1");
        QCOMPARE(qt(marks.categoryOf(NodeId(2))->label), "Under vmap");
        QCOMPARE(marks.badges.size(), 2U);
        QCOMPARE(qt(outcome.report.summary), "torch 2.1 lacks 1 operator, 2 nodes under functorch");
        QCOMPARE(qt(outcome.report.findings[0].message),
                 "torch 2.1 lacks aten.rms_norm, which was found in 2.4 to 2.14");
    }

    void guard()
    {
        QVERIFY(versionGuardScript({}).imports.empty() && versionGuardScript({}).statements.empty());
        const ScriptPart guard = versionGuardScript({.minTorch = " V2.4-RC1\n"});
        QCOMPARE(qt(join(guard.imports, ";")), "import torch;from torch.torch_version import TorchVersion");
        QCOMPARE(qt(guard.statements),
                 "if TorchVersion(torch.__version__) < \"2.4rc1\":\n"
                 "    raise RuntimeError(f\"This script needs torch >= 2.4rc1, not {torch.__version__}\")\n");
        QCOMPARE(qt(join(versionGuardScript({.python = "3.12"}).imports, ";")), "import platform;import warnings");
    }

    void guardRefusesWhatIsNotAVersion()
    {
        for (const auto member :
             {&TargetSettings::torch, &TargetSettings::python, &TargetSettings::minTorch, &TargetSettings::maxTorch}) {
            TargetSettings target{.minTorch = "99"};
            target.*member = "2.1\"\nprint(1)";
            QVERIFY(errorOf([&] { return versionGuardScript(target); }).contains("is not a valid"));
        }
    }
};

QTEST_APPLESS_MAIN(TestCompat)
#include "TestCompat.moc"
