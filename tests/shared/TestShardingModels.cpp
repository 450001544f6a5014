#include <QTest>

#include "tests/app/RunProgram.h"
#include "tests/support/Support.h"

#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

using namespace fxlens::test;

/// Compares `fxlens sharding` with whole models that ran on real DTensors.
class TestShardingModels : public QObject
{
    Q_OBJECT

private slots:
    void initTestCase()
    {
        if (!QFile::exists(sharedPath("oracles/sharding/models")))
            QSKIP("needs ../shared/oracles/sharding");
    }

    void agrees_data()
    {
        QTest::addColumn<QString>("stem");
        for (const QFileInfo& file : QDir(sharedPath("oracles/sharding/models")).entryInfoList({"*.txt"}))
            QTest::newRow(qPrintable(file.baseName())) << file.filePath().chopped(4);
    }

    void agrees()
    {
        QFETCH(QString, stem);
        const QJsonDocument truth = QJsonDocument::fromJson(contentsOf(stem + ".truth.json"));
        const QJsonValue graph = run({"sharding", stem + ".txt", "--plan", stem + ".plan.json", "--json"}).graph();
        const QJsonObject nodes = truth["nodes"].toObject();
        QVERIFY(!nodes.isEmpty());
        for (const QString& node : nodes.keys())
            QCOMPARE(node + textOf(graph["placements"][node]), node + textOf(nodes[node]));
        QCOMPARE(textOf(graph["collectives"]), textOf(truth["collectives"]));
        const QJsonValue worst = graph["findings"][0];
        QCOMPARE(worst["severity"] == "error" ? worst["nodes"][0].toString() : "", truth["error"]["node"].toString());
    }
};

QTEST_GUILESS_MAIN(TestShardingModels)
#include "TestShardingModels.moc"
