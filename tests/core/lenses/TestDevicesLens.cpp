#include "core/lenses/devices/DevicesLens.h"
#include "tests/support/RunLens.h"
#include "tests/support/Support.h"

#include <QTest>

using namespace fxlens;
using namespace fxlens::test;
using Run = LensRun<DevicesResult>;

class TestDevicesLens : public QObject
{
    Q_OBJECT

    static std::string function(const QString& parameters, const QString& statement)
    {
        return QString("def forward(self, %1):\n    %2\n    return y\n").arg(parameters, statement).toStdString();
    }

private slots:
    void namedDevices_data()
    {
        QTest::addColumn<QString>("call");
        QTest::addColumn<bool>("nonCpu");
        QTest::addColumn<QString>("device");
        QTest::newRow("method") << "x.cuda()" << true << "cuda:0";
        QTest::newRow("method with an index") << "x.cuda(2)" << true << "cuda:2";
        QTest::newRow("indexed string") << "x.to('cuda:1')" << true << "cuda:1";
        QTest::newRow("string keyword") << "torch.ones(2, device = 'mps')" << true << "mps:0";
        QTest::newRow("meta") << "x.to(device(type='meta'))" << true << "meta";
        QTest::newRow("nested, in a user's function") << "mine(x, [{'on': device(type='cuda')}])" << true << "";
        QTest::newRow("only the CPU") << "x.cpu()" << false << "cpu";
        QTest::newRow("a dtype") << "x.to(torch.float16)" << false << "";
        QTest::newRow("a string that is no argument for a device") << "mine(x, 'cuda')" << false << "";
    }

    void namedDevices()
    {
        QFETCH(QString, call);
        const Run run("devices", function("x", "y = " + call));
        QTEST(run.result().devices.usesNonCpu(), "nonCpu");
        QTEST(qt(run.result().devices.deviceOf(run.graph.find("y"))), "device");
        QCOMPARE(qt(run.result().devices.deviceOf(run.graph.find("x"))), "");
        QVERIFY(qt(run.report.findings.back().message).contains("include_device=True"));
    }

    void syncs_data()
    {
        QTest::addColumn<QString>("call");
        QTest::addColumn<bool>("syncs");
        QTest::newRow("item") << "x.item()" << true;
        QTest::newRow("item on the CPU") << "host.item()" << false;
        QTest::newRow("download") << "x.cpu()" << true;
        QTest::newRow("download without blocking") << "x.to('cpu', non_blocking = True)" << false;
        QTest::newRow("upload") << "host.cuda()" << false;
        QTest::newRow("copy into the host") << "torch.ops.aten.copy_.default(host, x)" << true;
        QTest::newRow("nonzero") << "torch.ops.aten.nonzero.default(x)" << true;
        QTest::newRow("another library's nonzero") << "torch.ops.mine.nonzero.default(x)" << false;
        QTest::newRow("mask") << "x[mask]" << true;
        QTest::newRow("mask in ATen") << "torch.ops.aten.index.Tensor(x, [None, mask])" << true;
        QTest::newRow("integer indices") << "torch.ops.aten.index.Tensor(x, [ids])" << false;
        QTest::newRow("where as nonzero") << "torch.where(mask)" << true;
        QTest::newRow("where as a choice") << "torch.where(mask, x, x)" << false;
        QTest::newRow("one_hot of unknown width") << "torch.nn.functional.one_hot(ids)" << true;
        QTest::newRow("one_hot of given width") << "torch.nn.functional.one_hot(ids, 5)" << false;
        QTest::newRow("repeats in a tensor") << "x.repeat_interleave(ids)" << true;
        QTest::newRow("repeats in a number") << "x.repeat_interleave(2)" << false;
    }

    void syncs()
    {
        QFETCH(QString, call);
        const Run run(
            "devices",
            function(R"(x: "f32[4][1]cuda:0", mask: "b8[4][1]cuda:0", ids: "i64[4][1]cuda:0", host: "f32[4][1]cpu")",
                     "y = " + call));
        QTEST(!run.result().syncs.empty(), "syncs");
    }

    void detourThroughTheCpu()
    {
        const Run run("devices", contentsOf(fixturePath("graphs/detour.txt")).toStdString());
        QStringList transfers;
        for (const Transfer& transfer : run.result().transfers)
            transfers << QString("%1 %2>%3 %4")
                             .arg(qt(run.graph.name(transfer.node)), qt(transfer.from), qt(transfer.to))
                             .arg(*transfer.bytes);
        QCOMPARE(transfers, (QStringList{"down cuda:0>cpu 128", "up cpu>cuda:0 128", "item cuda:0>cpu 4"}));
        QCOMPARE(namesOf(run.graph, run.result().syncs), (QStringList{"down", "item"}));
        QCOMPARE(qt(run.report.findings.at(1).message), "'sin' runs on the CPU in the middle of work on cuda:0.");
        QCOMPARE(sourceOf(run.graph, run.report.findings[1])->line, 8);
    }

    void symbolicSizeIsUnknown()
    {
        const Run run("devices", function(R"(x: "f32[s0][1]cpu")", "y = x.cuda()"));
        QVERIFY(!run.result().transfers.at(0).bytes);
    }

    void oneSourceLineIsOneFinding()
    {
        const Run run("devices", function(R"(x: "f32[][]cuda:0")",
                                          "# File: m.py:3 in f, code: x.item()\n    a = x.item()\n    y = x.item()"));
        QCOMPARE(run.report.findings.size(), 1U);
        QCOMPARE(namesOf(run.graph, run.report.findings[0].nodes), (QStringList{"a", "y"}));
    }
};

QTEST_APPLESS_MAIN(TestDevicesLens)
#include "TestDevicesLens.moc"
