#include <QTest>

#include "core/lenses/fusion/FusionLens.h"
#include "core/lenses/fusion/Switches.h"
#include "tests/support/RunLens.h"
#include "tests/support/Support.h"

#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

using namespace fxlens;
using namespace fxlens::test;

namespace {

QJsonObject jsonIn(const QString& path)
{
    return QJsonDocument::fromJson(contentsOf(path)).object();
}

QString canonical(const QList<QStringList>& groups)
{
    QStringList texts;
    for (QStringList group : groups) {
        group.sort();
        texts << group.join(' ');
    }
    texts.sort();
    return texts.join(" | ");
}

QString recorded(const QJsonValue& groups)
{
    QList<QStringList> lists;
    for (const auto& group : groups.toArray())
        lists << group.toVariant().toStringList();
    return canonical(lists);
}

QString predicted(const QByteArray& text, const FusionSettings& fusion)
{
    const LensRun<FusionResult> run("fusion", text.toStdString(), {.fusion = fusion});
    QList<QStringList> groups;
    for (const fusion::Kernel& kernel : run.result().plan.value().kernels) {
        if (kernel.isFused)
            groups << namesOf(run.graph, kernel.nodes);
    }
    return canonical(groups);
}

} // namespace

/// Compares the models of te and of the old fuser with what real PyTorch made.
class TestFusionOracle : public QObject
{
    Q_OBJECT

private slots:
    void initTestCase()
    {
        if (!QFile::exists(sharedPath("oracles/fusion")))
            QSKIP("needs ../shared/oracles/fusion");
    }

    void groups_data()
    {
        QTest::addColumn<QString>("path");
        QTest::addColumn<QString>("preset");
        for (const QFileInfo& file : QDir(sharedPath("oracles/fusion")).entryInfoList({"*.ir"})) {
            for (const char* preset : {"te", "old"})
                QTest::newRow(qPrintable(file.baseName() + ' ' + preset)) << file.filePath() << preset;
        }
    }

    void groups()
    {
        QFETCH(QString, path);
        QFETCH(QString, preset);
        const QJsonObject truth = jsonIn(path.chopped(3) + ".truth.json")["presets"].toObject()[preset].toObject();
        const QByteArray text = contentsOf(path);
        const std::string name = preset.toStdString();
        QCOMPARE(predicted(text, {name, {{"fuse_on_cpu", "true"}}}), recorded(truth["groups"]));
        QCOMPARE(predicted(text, {name}), recorded(truth["unforced_groups"]));
        QCOMPARE(predicted(text, {name, {{"device", "cuda"}}}), recorded(truth["pass_cuda_groups"]));
        QCOMPARE(predicted(QByteArray(text).replace("device=cpu", "device=cuda:0"), {name}),
                 recorded(truth["pass_cuda_groups"]));
    }

    void presetsMakeTimmsCalls()
    {
        const QJsonObject presets =
            jsonIn(sharedPath("oracles/fusion/presets.json"))["2.14.1"].toObject()["presets"].toObject();
        for (const char* name : {"te", "old", "legacy", "nvfuser", "nvf", "set_jit_legacy"}) {
            QStringList real;
            for (const QString& variable : presets[name]["env"].toObject().keys())
                real << variable;
            for (const auto& call : presets[name]["calls"].toArray()) {
                if (const QJsonObject entry = call.toObject(); entry["args"][0].isBool())
                    real << entry["call"].toString() + (entry["args"][0].toBool() ? " on" : " off");
            }
            QStringList ours;
            for (const auto [key, on] : fusion::presetNamed(name).settings) {
                ours << (key == fusion::JitSwitch::NvfuserFallback && !on
                             ? "PYTORCH_NVFUSER_DISABLE_FALLBACK"
                             : qt(fusion::jitSwitches()[static_cast<std::size_t>(key)].setter) + (on ? " on" : " off"));
            }
            QCOMPARE(ours, real);
        }
    }
};

QTEST_GUILESS_MAIN(TestFusionOracle)
#include "TestFusionOracle.moc"
