#include "core/base/Error.h"
#include "core/graph/Catalogue.h"
#include "core/io/Open.h"
#include "core/io/pt2/SymbolicText.h"
#include "tests/core/io/Describe.h"
#include "tests/core/io/Protobuf.h"

#include <QRegularExpression>
#include <QTemporaryDir>
#include <QTest>
#include <QtEndian>
#include <thread>
#include <unistd.h>
#include <zlib.h>

using namespace fxlens;
using namespace fxlens::test;

namespace {

template <typename T>
QByteArray littleEndian(T value)
{
    QByteArray bytes(sizeof(T), 0);
    qToLittleEndian(value, bytes.data());
    return bytes;
}

/// An archive with stored members. A `statedSize` replaces the true unpacked size of each.
QByteArray zipOf(const QList<std::pair<QByteArray, QByteArray>>& members, quint32 statedSize = 0)
{
    QByteArray archive;
    QByteArray directory;
    for (const auto& [name, data] : members) {
        const auto checksum = crc32_z(0, reinterpret_cast<const Bytef*>(data.data()), data.size());
        const QByteArray header = littleEndian<quint16>(20) + QByteArray(8, 0) + littleEndian<quint32>(checksum) +
                                  littleEndian<quint32>(data.size()) +
                                  littleEndian<quint32>(statedSize > 0 ? statedSize : data.size()) +
                                  littleEndian<quint32>(name.size());
        directory += "PK\1\2" + littleEndian<quint16>(20) + header + QByteArray(10, 0) +
                     littleEndian<quint32>(archive.size()) + name;
        archive += "PK\3\4" + header + name + data;
    }
    return archive + directory + "PK\5\6" + QByteArray(4, 0) + littleEndian<quint16>(members.size()).repeated(2) +
           littleEndian<quint32>(directory.size()) + littleEndian<quint32>(archive.size()) + QByteArray(2, 0);
}

QByteArray archiveOf(const QByteArray& program)
{
    return zipOf({{"m/data/weights/weight_0", QByteArray(3 << 20, 0)}, {"m/models/model.json", program}});
}

QByteArray gzipped(const QByteArray& data)
{
    const QByteArray deflated = qCompress(data).sliced(6).chopped(4); // without Qt's length and zlib's frame
    const auto checksum = crc32_z(0, reinterpret_cast<const Bytef*>(data.data()), data.size());
    return "\x1F\x8B\x08" + QByteArray(7, 0) + deflated + littleEndian<quint32>(checksum) +
           littleEndian<quint32>(data.size());
}

QByteArray sampleOnnx(qsizetype weightBytes = 8)
{
    const QByteArray shape = bytes(1, bytes(2, "batch")) + bytes(1, number(1, 4)) + bytes(1, "");
    const QByteArray input = bytes(1, "x") + bytes(2, bytes(1, number(1, 10) + bytes(2, shape)));
    const QByteArray weight =
        number(1, 2) + number(2, 1) + bytes(8, "fc.weight") + bytes(9, QByteArray(weightBytes, 1));
    const QByteArray attributes = bytes(5, bytes(1, "eps") + varint(2 << 3 | 5) + littleEndian(1e-5F)) +
                                  bytes(5, bytes(1, "pads") + bytes(8, varint(1) + varint(-1))) +
                                  bytes(5, bytes(1, "axes") + number(8, 3)) +
                                  bytes(5, bytes(1, "mode") + bytes(4, "edge"));
    const QByteArray branch = bytes(1, onnxNode("Neg", {"b"}, {"n"})) + bytes(2, "then") + bytes(12, bytes(1, "n"));
    const QByteArray metadata =
        bytes(9, bytes(1, "pkg.torch.onnx.name_scopes") + bytes(2, "['', 'head', 'head.0', 'cond']")) +
        bytes(9, bytes(1, "pkg.torch.onnx.stack_trace") + bytes(2, "File \"m.py\", line 3, in forward\n    y = f(x)"));
    const QByteArray graph =
        bytes(1,
              onnxNode("Pad", {"x", "", "fc.weight"}, {"a", "b"}, bytes(3, "/layers/layers.0/fc/Pad") + attributes)) +
        bytes(1, onnxNode("If", {"a"}, {"y"},
                          bytes(3, "x") + bytes(5, bytes(1, "then_branch") + bytes(6, branch)) + metadata)) +
        bytes(1, onnxNode("Twice", {"y"}, {"z"}, bytes(7, "mine"))) + bytes(2, "main") + bytes(5, weight) +
        bytes(11, input) + bytes(12, bytes(1, "z"));
    return onnxModel(graph, bytes(25, bytes(1, "Twice") + bytes(10, "mine") + bytes(4, "x") + bytes(5, "o") +
                                          bytes(7, onnxNode("Add", {"x", "x"}, {"o"}))));
}

} // namespace

/// Files, folders and standard input, and the binary formats.
class TestOpen : public QObject
{
    Q_OBJECT

private slots:
    void readsProgram();
    void readsOldProgram();
    void printsSymbolicSize_data();
    void printsSymbolicSize();
    void readsOnnx();
    void readsCyclicOnnx();
    void neverMisreadsCutOnnx();
    void knowsOperatorSpellings();
    void readsGzipAndPipes_data();
    void readsGzipAndPipes();
    void readsFolderOfRanks();
    void readsCompileDebugFolder();
    void readsTlparseFolder();
    void refuses_data();
    void refuses();
    void refusesMissingFileAndEmptyFolder();

private:
    QString save(const QString& name, const QByteArray& contents) const
    {
        const QString path = m_folder.filePath(name);
        QDir().mkpath(QFileInfo(path).path());
        QFile file(path);
        return file.open(QIODevice::WriteOnly) && file.write(contents) == contents.size() ? path : QString();
    }

    /// The message, with the path relative to the scratch folder; empty if it opens.
    [[nodiscard]] QString openError(const QString& path) const
    {
        try {
            static_cast<void>(open(path));
            return {};
        } catch (const Error& error) {
            return qt(error.describe()).remove(m_folder.path() + '/');
        }
    }

    [[nodiscard]] QStringList titlesIn(const QString& folder) const
    {
        QStringList titles;
        for (const Graph& graph : open(m_folder.filePath(folder)).graphs)
            titles.append(qt(graphTitle(graph.info)));
        return titles;
    }

    QTemporaryDir m_folder;
};

void TestOpen::readsProgram()
{
    const Document document = open(save("any name", archiveOf(ioFixture("program-8.json"))));
    QCOMPARE(outline(document), (QStringList{"model", "true_graph_0 in 0"}));
    const Graph& graph = document.graphs[0];
    QCOMPARE(describe(graph),
             (QStringList{"p_w = placeholder", "x = placeholder -> f32[s7, 4][4, 1]cuda:0", "count = placeholder(3)",
                          "size = torch.ops.aten.sym_size.int(x, 0) -> Sym(s7)",
                          QString("split = torch.ops.aten.split.Tensor(x, [size, -1], -inf, dtype=torch.bfloat16, "
                                  "device=device('cuda:1'), memory_format=torch.channels_last) -> ?, i64[][]cpu"),
                          "cond = torch.ops.higher_order.cond(true_graph_0, [None, split[1]])",
                          "output = output([cond, None, size])"}));
    const NodeId split = graph.find("split");
    QCOMPARE(qt(graph.module(split)), "layers.0");
    QCOMPARE(qt(graph.module(graph.find("size"))), "");
    QCOMPARE(graph.stack(split).size(), 2U);
    QCOMPARE(*graph.source(split), (Frame{"/src/block.py", 4, "forward", "y = x.split(n)"}));
    QCOMPARE(qt(graph.parameter(graph.find("p_w"))), "fc.weight");
    QCOMPARE(qt(graph.info.symbolRanges.at("s7")), "VR[2, int_oo]");
    QCOMPARE(qt(graph.info.producer.at("torch")), "2.14.1");

    QCOMPARE(graphFileOf(read(ioFixture("program-8.json"))), graphFileOf(document));
    QCOMPARE(noticesOf(read(ioFixture("program-8.json").replace("\"major\": 8", "\"major\": 9"))),
             QStringList{"newer-schema@0"});
}

void TestOpen::readsOldProgram()
{
    const Document document =
        open(save("old.pt2", zipOf({{"serialized_exported_program.json", ioFixture("program-1.json")},
                                    {"serialized_state_dict.json", "\x80\x02"}})));
    const Graph& graph = document.graphs[0];
    QCOMPARE(describe(graph),
             (QStringList{"arg0_1 = placeholder", "sort_1 = torch.ops.aten.sort.default(arg0_1) -> ?, ?",
                          "sort = torch.ops.aten.add.Tensor([sort_1[1]], None, alpha=2) -> f16[2*s0]cpu",
                          "output = output([sort])"}));
    QCOMPARE(qt(graph.module(NodeId(1))), "up");
    QCOMPARE(qt(graph.parameter(NodeId(0))), "up.weight");
    QVERIFY(!graph.source(NodeId(1)));
}

void TestOpen::printsSymbolicSize_data()
{
    QTest::addColumn<QString>("stored");
    QTest::addColumn<QString>("printed");
    QTest::newRow("plain") << "Max(1, s0 + 1)"
                           << "Max(1, s0 + 1)";
    QTest::newRow("difference") << "Add(Mul(Integer(2), A), Mul(Integer(-1), B), Integer(-1))"
                                << "2*s0 - s1 - 1";
    QTest::newRow("sum in a product") << "Mul(A, Add(B, Integer(1)))"
                                      << "s0*(s1 + 1)";
    QTest::newRow("floor division") << "Add(FloorDiv(Add(A, Integer(-3)), Integer(2)), Integer(1))"
                                    << "(((s0 - 3)//2)) + 1";
    QTest::newRow("power") << "Mul(Integer(3), Pow(A, Integer(2)))"
                           << "3*s0**2";
    QTest::newRow("fraction") << "Mul(Rational(3, 2), A)"
                              << "3*s0/2";
    QTest::newRow("remainder") << "Equality(Mod(A, Integer(2)), Integer(0))"
                               << "Eq(Mod(s0, 2), 0)";
    QTest::newRow("comparisons") << "And(GreaterThan(A, Integer(0)), StrictLessThan(A, B))"
                                 << "(s0 >= 0) & (s0 < s1)";
}

void TestOpen::printsSymbolicSize()
{
    QFETCH(QString, stored);
    stored.replace(QRegularExpression("\\bA\\b"), "Symbol('s0', integer=True)").replace('B', "Symbol('s1')");
    QTEST(qt(symbolicText(stored.toStdString())), "printed");
}

void TestOpen::readsOnnx()
{
    const Document document = open(save("any name", sampleOnnx()));
    QCOMPARE(outline(document), (QStringList{"main", "then in 0", "Twice in 0"}));
    const Graph& graph = document.graphs[0];
    QCOMPARE(
        describe(graph),
        (QStringList{
            "x = placeholder -> f16[batch, 4, ?]", "fc.weight = placeholder -> f32[2]",
            "/layers/layers.0/fc/Pad = Pad(x, None, fc.weight, eps=1e-05, pads=[1, -1], axes=[3], mode='edge') -> ?, ?",
            "x_1 = If(/layers/layers.0/fc/Pad, then_branch=then, captured=[/layers/layers.0/fc/Pad[1]])",
            "Twice = Twice(x_1, domain='mine')", "output = output([Twice])"}));
    QCOMPARE(describe(document.graphs[1]), (QStringList{"b = placeholder", "Neg = Neg(b)", "output = output([Neg])"}));
    QCOMPARE(describe(document.graphs[2]),
             (QStringList{"x = placeholder", "Add = Add(x, x)", "output = output([Add])"}));
    QCOMPARE(qt(graph.parameter(NodeId(1))), "fc.weight");
    QCOMPARE(qt(graph.module(NodeId(2))), "layers.0.fc");
    QCOMPARE(qt(graph.module(NodeId(3))), "head.0");
    QCOMPARE(*graph.source(NodeId(3)), (Frame{"m.py", 3, "forward", "y = f(x)"}));
    QCOMPARE(qt(graph.info.producer.at("torch")), "2.9.1");
}

void TestOpen::readsCyclicOnnx()
{
    const Document document = open(
        save("cycle.onnx", onnxModel(bytes(1, onnxNode("A", {"b"}, {"a"})) + bytes(1, onnxNode("B", {"a"}, {"b"})))));
    QCOMPARE(describe(document.graphs[0]), (QStringList{"A = A(B)", "B = B(A)", "output = output([])"}));
}

void TestOpen::neverMisreadsCutOnnx()
{
    const QByteArray model = sampleOnnx();
    const QStringList whole = describe(open(save("cut.onnx", model)).graphs[0]);
    int opened = 0;
    for (qsizetype length = 3; length < model.size(); ++length) {
        const QString path = save("cut.onnx", model.first(length));
        if (const QString error = openError(path); !error.isEmpty()) {
            QVERIFY2(error.contains("cut off"), qPrintable(error));
            continue;
        }
        const Document document = open(path);
        QCOMPARE(describe(document.graphs[0]), whole);
        QVERIFY(document.graphs[0].info.partial);
        ++opened;
    }
    QCOMPARE(opened, 1); // between the graph and the function
}

void TestOpen::knowsOperatorSpellings()
{
    for (const char* spelling : {"Add", "aten::add"})
        QVERIFY(lookUpOperator(Op::CallFunction, spelling).has(Trait::Pointwise));
    QCOMPARE(qt(lookUpOperator(Op::CallFunction, "Gemm").name), "addmm");
    QVERIFY(lookUpOperator(Op::CallFunction, "Reshape").has(Trait::View));
    QVERIFY(lookUpOperator(Op::CallFunction, "prim::ListConstruct").has(Trait::NoTensorWork));
}

void TestOpen::readsGzipAndPipes_data()
{
    QTest::addColumn<QByteArray>("contents");
    QTest::newRow("text") << ioFixture("job.trace.log");
    QTest::newRow("archive") << archiveOf(ioFixture("program-8.json"));
    QTest::newRow("ONNX") << sampleOnnx(3 << 20);
}

void TestOpen::readsGzipAndPipes()
{
    QFETCH(QByteArray, contents);
    const QStringList plain = describe(open(save("plain", contents)).graphs[0]);
    QCOMPARE(describe(open(save("packed", gzipped(contents))).graphs[0]), plain);

    for (const QByteArray& input : {contents, gzipped(contents)}) {
        std::array<int, 2> ends{};
        QCOMPARE(pipe(ends.data()), 0);
        QCOMPARE(dup2(ends[0], STDIN_FILENO), STDIN_FILENO);
        close(ends[0]);
        const std::jthread writer([&] {
            QFile file;
            if (file.open(ends[1], QIODevice::WriteOnly, QFile::AutoCloseHandle))
                file.write(input);
        });
        const Document document = open("-");
        QCOMPARE(describe(document.graphs[0]), plain);
        QCOMPARE(qt(document.graphs[0].info.file), "<stdin>");
    }
}

void TestOpen::readsFolderOfRanks()
{
    save("ranks/a.log", ioFixture("job.trace.log").replace("\"rank\": 3", "\"rank\": 10"));
    save("ranks/b.log.gz", gzipped(ioFixture("job.trace.log")));
    save("ranks/c.dot", "digraph {\n a ->");
    save("ranks/notes.txt", "no graph here");
    const Document document = open(m_folder.filePath("ranks"));
    QCOMPARE(outline(document), (QStringList{"dynamo_output_graph", "body_0 in 0", "aot_backward_graph",
                                             "dynamo_output_graph", "body_0 in 3", "aot_backward_graph"}));
    QCOMPARE(document.graphs[0].info.rank, 3);
    QCOMPARE(document.graphs[3].info.rank, 10);
    QCOMPARE(noticesOf(document).last(), "unreadable@2");
    QVERIFY(document.notices.back().file.ends_with("c.dot"));
}

void TestOpen::readsCompileDebugFolder()
{
    for (const char* name :
         {"model__0_forward_1.0/fx_graph_readable.py", "model__0_forward_1.0/fx_graph_runnable.py",
          "model__0_forward_1.0/fx_graph_transformed.py", "model__10_inference_1.2/fx_graph_readable.py",
          "model__9_backward_1.1/fx_graph_readable.py"})
        save(QString("debug/run_1/torchinductor/") + name, ioFixture("gate.readable.txt"));
    QCOMPARE(titlesIn("debug"), (QStringList{"forward", "post-grad", "backward", "forward"}));
}

void TestOpen::readsTlparseFolder()
{
    for (const char* name : {"aot_forward_graph_10.txt", "dynamo_output_graph_2.txt", "fx_graph_runnable_11.txt",
                             "fx_graph_cache_miss_12.json"})
        save(QString("report/rank_1/-_0_1_0/") + name, ioFixture("gate.readable.txt"));
    save("report/rank_1/index.html", "<html>");
    QCOMPARE(titlesIn("report"), (QStringList{"dynamo · 0/1 · rank 1", "forward · 0/1 · rank 1"}));

    save("report/rank_1/raw.log", ioFixture("job.trace.log"));
    const QStringList ofTrace{"dynamo · 0/0 · rank 3", "body_0 · 0/0 · rank 3", "backward · 0/1 · rank 3"};
    QCOMPARE(titlesIn("report"), ofTrace);
    QCOMPARE(titlesIn("report/rank_1"), ofTrace);
}

void TestOpen::refuses_data()
{
    QTest::addColumn<QByteArray>("contents");
    QTest::addColumn<QString>("error");
    const auto add = [](const char* name, const QByteArray& contents, const char* error) {
        QTest::newRow(name) << contents << error;
    };
    const QByteArray program = ioFixture("program-8.json");
    const QByteArray member = "m/models/model.json";
    QByteArray nested;
    for (int depth = 0; depth < 300; ++depth)
        nested = bytes(1, bytes(5, bytes(6, nested)));

    add("empty", "", "it is empty");
    add("blank", " \n\n", "it is empty");
    add("binary",
        QByteArray("\x7F"
                   "ELF\0\0",
                   6),
        "it is a binary file*");
    add("prose", "Dear reader,\n", "no graph was found in it*print_readable*");
    add("UTF-16", QByteArray("\xFF\xFEg\0r\0", 6), "it is UTF-16 text*");
    add("cut-off gzip", gzipped(program).chopped(20), "its gzip data is cut off");
    add("damaged gzip", gzipped(program).chopped(8) + "12345678", "its gzip data is damaged");
    add("zstd", "\x28\xB5\x2F\xFD", "it is compressed with zstd*");
    add("checkpoint", zipOf({{"m/data.pkl", "x"}}), "it is a torch.save checkpoint*torch.export.save(*");
    add("old checkpoint", "\x80\x02\x8A\x0A\x6C\xFC\x9C\x46\xF9", "it is a torch.save checkpoint*");
    add("safetensors", littleEndian<quint64>(8) + "{\"w\":{}}", "it is a safetensors checkpoint*");
    add("pickle", "\x80\x04\x95", "it is a Python pickle*");
    add("saved TorchScript", zipOf({{"m/data.pkl", "x"}, {"m/code/a.py", "x"}, {"m/constants.pkl", "x"}}),
        "it is a saved TorchScript module*torch.jit.load(*inlined_graph*");
    add("AOTInductor package", zipOf({{"m/data/aotinductor/model/a.so", "x"}}), "it is an AOTInductor package*");
    add("another zip", zipOf({{"a.txt", "x"}}), "it is a zip archive*");
    add("cut-off archive", zipOf({{member, program}}).chopped(30), "this zip archive is cut off*");
    add("a changed byte", zipOf({{member, program}}).replace("true_graph_0", "true_graph_1"), "in *model.json: *CRC*");
    add("zip bomb", zipOf({{member, program}}, 2'000'000'000), "in *model.json: *1 GiB of text, which is the limit");
    add("an understated size", zipOf({{member, program}}, 10), "in *model.json: *unpack*");
    add("damaged program", zipOf({{member, program.chopped(9)}}), "in *model.json: the JSON is damaged*");
    add("JSON that is no program", zipOf({{member, "{}"}}), "in *model.json: it is not an exported program*");
    add("an unknown kind of argument", QByteArray(program).replace("as_memory_format", "as_new"), "*\"as_new\"*");
    add("a field of the wrong type", QByteArray(program).replace("\"kind\": 2", "\"kind\": []"),
        "\"kind\" must be an integer");
    add("an undefined ONNX value", onnxModel(bytes(1, onnxNode("A", {"b"}, {"a"}))), "*'b', which nothing defines");
    add("damaged ONNX", onnxModel(bytes(1, number(1, 5))), "this ONNX file is damaged*");
    add("deep ONNX", onnxModel(nested), "*the limit");
}

void TestOpen::refuses()
{
    QFETCH(QByteArray, contents);
    QFETCH(QString, error);
    const QString message = openError(save("file", contents));
    QVERIFY2(matches(message, "file: " + error), qPrintable(message));
}

void TestOpen::refusesMissingFileAndEmptyFolder()
{
    QCOMPARE(openError(m_folder.filePath("missing")), "missing: cannot read it: No such file or directory");
    QVERIFY(QDir(m_folder.path()).mkdir("bare"));
    QCOMPARE(openError(m_folder.filePath("bare")), "bare: no file in this folder holds a graph");
}

QTEST_GUILESS_MAIN(TestOpen)
#include "TestOpen.moc"
