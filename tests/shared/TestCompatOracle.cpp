#include "core/base/Error.h"
#include "core/io/Open.h"
#include "core/lenses/compat/CompatLens.h"
#include "core/lenses/compat/Gates.h"
#include "tests/support/Support.h"

#include <QFile>
#include <QTest>
#include <nlohmann/json.hpp>

using namespace fxlens;
using namespace fxlens::test;

namespace {

Json oracle(const QString& name)
{
    return Json::parse(contentsOf(sharedPath("oracles/compat/" + name)).toStdString());
}

std::vector<Json> rowsOf(const QString& name)
{
    std::vector<Json> rows;
    for (const QByteArray& line : contentsOf(sharedPath("oracles/compat/" + name)).trimmed().split('\n'))
        rows.push_back(Json::parse(line.toStdString()));
    return rows;
}

Json resultOf(const Document& document, const TargetSettings& target)
{
    const auto engine = compute::makeEngine(compute::EngineChoice::Cpu);
    GraphCache cache(document.graphs[0]);
    Json object;
    runCompatLens({document, 0, {.target = target}, *engine, cache}).result->writeJson(document.graphs[0], object);
    return object;
}

Document callsOf(const Json& targets)
{
    Json nodes = Json::array();
    for (const Json& target : targets)
        nodes.push_back({{"name", "n" + std::to_string(nodes.size())}, {"op", "call_function"}, {"target", target}});
    return openText(Json{{"format", "fxlens-graph"}, {"version", 1}, {"graphs", {{{"nodes", nodes}}}}}.dump(), "calls");
}

/// A bound as the library saw it. Settings are text, so a float is what Python prints for it: 2.10 is `2.1`.
std::string boundIn(const Json& row, const char* key)
{
    const std::string text = row[key].is_null() ? "" : row[key].get<std::string>();
    return row["as_float"] == true && !text.empty() ? Json(qt(text).toDouble()).dump() : text;
}

/// What the library answers. It asserts that there is a bound, where we leave `in_range` out.
Json rangeResult(const TargetSettings& target)
{
    try {
        if (target.torch.empty()) // which in the settings would mean the default
            return torchInRange(target.torch, target.minTorch, target.maxTorch);
        checkTarget(target);
        Json results;
        gatesFor(target).writeJson(results);
        return results.value("in_range", Json("AssertionError"));
    } catch (const Error&) {
        return "InvalidVersion";
    }
}

} // namespace

/// Compares the compat lens with what a real library and real builds of PyTorch did.
class TestCompatOracle : public QObject
{
    Q_OBJECT

private slots:
    void initTestCase()
    {
        if (!QFile::exists(sharedPath("oracles/compat")))
            QSKIP("needs ../shared/oracles/compat");
    }

    void ranges()
    {
        const std::vector<Json> rows = rowsOf("versions.jsonl");
        for (const Json& row : rows) {
            const Json result =
                rangeResult({row["version"].get<std::string>(), "", boundIn(row, "min"), boundIn(row, "max")});
            QVERIFY2(result == row["result"], row.dump().c_str());
        }
        qInfo("%zu rows", rows.size());
    }

    void gates()
    {
        const std::vector<Json> rows = rowsOf("gates.jsonl");
        for (const Json& row : rows) {
            const Gates gates = gatesFor({row["torch"].get<std::string>(), row["python"].get<std::string>()});
            Json results;
            gates.writeJson(results);
            for (const char* key : {"grad_hook", "first_try"})
                QVERIFY2(results["gates"][key] == row[key], row.dump().c_str());
            if (row["live"] == false)
                continue;
            const bool warns = !gates.findings.empty() && gates.findings[0].severity == Severity::Warning;
            QVERIFY2(warns == (row["picks"] != row["first_try"]), row.dump().c_str());
            if (row["has_compile"] == true)
                QVERIFY2(gates.compileWorks == row["compile_error"].is_null(), row.dump().c_str());
        }
        qInfo("%zu rows", rows.size());
    }

    void operators()
    {
        const Json truth = oracle("ops-by-version.json");
        std::size_t count = 0;
        for (const auto& group : truth["ops"].items()) {
            const std::string& mask = group.key();
            Json targets = Json::array();
            for (const Json& overload : group.value())
                targets.push_back("torch.ops.aten." + overload.get<std::string>());
            const Document document = callsOf(targets);
            for (std::size_t index = 0; index < mask.size(); ++index) {
                const Json result = resultOf(document, {truth["versions"][index].get<std::string>()});
                QVERIFY2(result["missing"] == (mask[index] == '1' ? Json::array() : targets), mask.c_str());
                QVERIFY2(result["min_torch"] == truth["versions"][mask.find('1')], mask.c_str());
                QVERIFY2(result["unknown"].empty(), mask.c_str());
            }
            count += targets.size();
        }
        QVERIFY(count > 0);
        qInfo("%zu overloads", count);
    }

    void transforms()
    {
        int count = 0;
        for (const Json& version : oracle("functorch.json")) {
            for (const Json& truth : version["cases"]) {
                if (!truth.contains("file"))
                    continue;
                const std::string file = truth["file"].get<std::string>();
                const Json result = resultOf(open(sharedPath("oracles/compat/" + qt(file))), {});
                QVERIFY2(result["transforms"] == truth["active"], file.c_str());
                ++count;
            }
        }
        QVERIFY(count > 0);
        qInfo("%d graphs", count);
    }
};

QTEST_APPLESS_MAIN(TestCompatOracle)
#include "TestCompatOracle.moc"
