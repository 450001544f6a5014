#include "core/graph/Limits.h"
#include "core/io/Readers.h"
#include "core/io/trace/Records.h"
#include "tests/core/io/Describe.h"

#include <QFile>
#include <QTest>
#include <array>
#include <csignal>
#include <sys/resource.h>
#include <thread>
#include <unistd.h>

using namespace fxlens;
using namespace fxlens::test;

namespace {

QByteArray unusedRecord(const QByteArray& payload)
{
    return R"(V0301 10:00:00.000000 77 torch/x.py:1] {"chromium_event": {}, "has_payload": "0"})"
           "\n\t" +
           payload;
}

Document readInPieces(const QByteArray& text, std::size_t pieceBytes)
{
    InputFile file = InputFile::ofText({text.data(), static_cast<std::size_t>(text.size())}, pieceBytes);
    return readByContent(file, {}, nullptr);
}

std::size_t peakBytes()
{
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return static_cast<std::size_t>(usage.ru_maxrss) * 1024;
}

} // namespace

/// Traces are read in pieces, and only what matters of them is held.
class TestStreaming : public QObject
{
    Q_OBJECT

private slots:
    void opensMoreThanTheLimitInLittleMemory_data()
    {
        QTest::addColumn<QByteArray>("block");
        const QByteArray filling(1 << 20, 'x');
        QTest::newRow("one line") << filling;
        QTest::newRow("one record") << filling + "\n\t";
        QTest::newRow("many records") << filling + '\n' + unusedRecord("");
    }

    void opensMoreThanTheLimitInLittleMemory()
    {
        QFETCH(QByteArray, block);
        const QByteArray trace = ioFixture("job.trace.log");
        const std::size_t blocks = limits::TextBytes / static_cast<std::size_t>(block.size()) + 2;
        const std::size_t before = peakBytes();
        std::array<int, 2> ends{};
        QVERIFY(std::signal(SIGPIPE, SIG_IGN) != SIG_ERR && pipe(ends.data()) == 0);
        const std::jthread writer([&] {
            QFile file;
            if (!file.open(ends[1], QIODevice::WriteOnly, QFile::AutoCloseHandle))
                return;
            file.write(unusedRecord(""));
            for (std::size_t count = 0; count < blocks; ++count)
                file.write(block);
            file.write('\n' + trace);
        });
        QFile reader;
        QVERIFY(reader.open(ends[0], QIODevice::ReadOnly, QFile::AutoCloseHandle));
        const Document document = open("/dev/fd/" + QString::number(ends[0]));
        QVERIFY(peakBytes() - before < limits::TextBytes / 8);

        const Document plain = read(trace);
        QCOMPARE(outline(document), outline(plain));
        QCOMPARE(document.notices.front().line,
                 plain.notices.front().line + 2 + blocks * static_cast<std::size_t>(block.count('\n')));
    }

    void keepsNothingOfShortRecords()
    {
        const std::string text = unusedRecord("{}\n").repeated(1000).toStdString();
        InputFile file = InputFile::ofText(text, 100);
        std::string kept;
        QVERIFY(splitIntoRecords(file, kept, {}).found);
        QVERIFY(kept.empty() && kept.capacity() < 1000);
    }

    void piecesMayEndAnywhere_data()
    {
        QTest::addColumn<QByteArray>("text");
        const QByteArray trace = ioFixture("job.trace.log");
        QTest::newRow("plain") << trace;
        QTest::newRow("CRLF and a byte order mark") << "\xEF\xBB\xBF" + QByteArray(trace).replace("\n", "\r\n");
        QTest::newRow("carriage returns") << QByteArray(trace).replace('\n', '\r');
        QTest::newRow("colours") << QByteArray(trace).replace("\n", "\x1B[0m\n\x1B[1;32m");
        QTest::newRow("no-break spaces") << QByteArray(trace).replace(" ", "\xC2\xA0");
        QTest::newRow("no last line break") << trace.trimmed();
    }

    void piecesMayEndAnywhere()
    {
        QFETCH(QByteArray, text);
        const QByteArray expected = graphFileOf(readInPieces(ioFixture("job.trace.log"), InputFile::PieceBytes));
        for (const std::size_t pieceBytes : {1, 2, 7, 100, 1001, 1 << 20})
            QCOMPARE(graphFileOf(readInPieces(text, pieceBytes)), expected);
    }

    void keepsALongLineOfAGraph()
    {
        const QByteArray name(200'000, 'n');
        const QByteArray text =
            unusedRecord("def forward(self, x):\n\t    " + name + " = torch.sin(x)\n\t    return x\n");
        QVERIFY(readInPieces(text, 1000).graphs.at(0).find(name.toStdString()).valid());
    }
};

QTEST_GUILESS_MAIN(TestStreaming)
#include "TestStreaming.moc"
