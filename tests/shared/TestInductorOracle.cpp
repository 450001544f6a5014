#include <QTest>

#include "core/torch/inductor/Inductor.h"
#include "tests/support/Support.h"

#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

using namespace fxlens;
using namespace fxlens::inductor;
using namespace fxlens::test;

/// Compares the model of Inductor with the kernels that the real one scheduled.
class TestInductorOracle : public QObject
{
    Q_OBJECT

    const QString m_folder = sharedPath("oracles/fusion/inductor");

private slots:
    void initTestCase()
    {
        if (!QFile::exists(m_folder))
            QSKIP("needs ../shared/oracles/fusion/inductor");
    }

    void agrees_data()
    {
        QTest::addColumn<QString>("path");
        QTest::addColumn<QJsonObject>("truth");
        qsizetype cases = 0;
        for (const QFileInfo& file : QDir(m_folder).entryInfoList({"*.txt"})) {
            const QString path = file.filePath();
            const QJsonObject truth = QJsonDocument::fromJson(contentsOf(path.chopped(4) + ".truth.json")).object();
            QTest::newRow(qPrintable(file.baseName())) << path << truth;
            const QJsonArray variants = truth["variants"].toArray();
            cases += 1 + variants.size();
            for (qsizetype index = 0; index < variants.size(); ++index)
                QTest::addRow("%s, variant %d", qPrintable(file.baseName()), int(index))
                    << path << variants[index].toObject();
        }
        QCOMPARE(cases, 44);
    }

    void agrees()
    {
        QFETCH(QString, path);
        QFETCH(const QJsonObject, truth);
        Options options;
        const QVariantMap changes = truth["config"].toObject().toVariantMap();
        for (auto change = changes.begin(); change != changes.end(); ++change)
            setSwitch(options.config, change.key().toStdString(), change->toString().toStdString());
        const Document document = open(path);
        const Graph& graph = document.graphs[0];
        const Prediction prediction = predict(graph, Operators(graph), options);

        QStringList predicted;
        for (const Kernel& kernel : prediction.kernels)
            predicted << (kernel.kind == Kernel::Kind::Library ? "call " : "") + namesOf(graph, kernel.nodes).join(' ');
        QStringList real;
        for (const auto& kernel : truth["kernels"].toArray())
            real << kernel.toObject().value("nodes").toVariant().toStringList().join(' ');
        for (const auto& call : truth["extern"].toArray())
            real << "call " + call.toObject().value("node").toString();
        predicted.sort();
        real.sort();
        QCOMPARE(predicted, real);
        QVERIFY(prediction.caveats.empty());
    }
};

QTEST_GUILESS_MAIN(TestInductorOracle)
#include "TestInductorOracle.moc"
