#include "tests/core/compute/EngineCheck.h"

#include <QTest>

namespace fxlens::compute {
std::unique_ptr<Engine> makeThrustEngineOnHost();
}

using namespace fxlens::compute;

/// Tests the logic of the CUDA engine where there is no GPU.
class TestThrustOnHost : public QObject
{
    Q_OBJECT

    std::unique_ptr<Engine> m_engine;

private slots:
    void initTestCase()
    {
#ifdef THRUST_DEVICE_SYSTEM
        m_engine = makeThrustEngineOnHost();
#else
        QSKIP("needs Thrust's headers");
#endif
    }

    void agreesWithReference()
    {
        QCOMPARE(test::compareWithReference(*m_engine, 2000).c_str(), "");
    }
    void handlesDeepGraphs()
    {
        QCOMPARE(test::checkDeepGraph(*m_engine, 500'000).c_str(), "");
    }
};

QTEST_APPLESS_MAIN(TestThrustOnHost)
#include "TestThrustOnHost.moc"
