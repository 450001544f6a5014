#include "tests/core/io/Describe.h"

#include <QRandomGenerator>
#include <QTest>

using namespace fxlens;
using namespace fxlens::test;

namespace {

/// A random graph in one printed form. Each row gives one node.
struct Printed {
    QByteArrayList header;
    QByteArrayList rows;
    QStringList names;
    QList<QStringList> inputs;
};

Printed print(const QByteArray& form, QRandomGenerator& random)
{
    const QByteArray type = ": \"f32[4, 64][64, 1]cuda:0\"";
    Printed printed;
    if (form == "readable")
        printed.header = {"class Net(torch.nn.Module):", "    def forward(self):"};
    else if (form == "code")
        printed.header = {"def forward(self):"};
    else if (form == "listing")
        printed.header = {"graph():"};
    else
        printed.header = {"opcode         name              target           args  kwargs", "-------------  ----"};
    QByteArrayList names;
    for (int index = 0; index < 12; ++index) {
        const QByteArray name = "sum_of_terms_" + QByteArray::number(1 << index);
        const QByteArray a = index == 0 ? "1" : names.last();
        const QByteArray b = index == 0 ? "2" : names[random.bounded(index)];
        const QByteArray sign = index == 0 ? "" : "%";
        const QByteArray call =
            " = torch.ops.aten.add.Tensor(" + a + ", " + b + ", alpha = 128);  " + (index == 0 ? name : a) + " = None";
        if (form == "readable")
            printed.rows += "        " + name + type + call;
        else if (form == "code")
            printed.rows += "    " + name + call;
        else if (form == "listing")
            printed.rows += "    %" + name +
                            " : [num_users=1] = call_function[target=torch.ops.aten.add.Tensor](args = (" + sign + a +
                            ", " + sign + b + "), kwargs = {alpha: 128})";
        else
            printed.rows += "call_function  " + name.leftJustified(19) + "aten.add.Tensor  " +
                            ("(" + a + ", " + b + ")").leftJustified(40) + "{'alpha': 128}";
        names += name;
        printed.names += name;
        printed.inputs += index == 0 ? QStringList() : a == b ? QStringList{a} : QStringList{a, b};
    }
    const QByteArray result = "(" + names.last() + ",)";
    printed.rows += form == "table" ? "output         output             output           " + result + "  {}"
                                    : (form == "readable" ? "        return " : "    return ") + result;
    printed.names += "output";
    printed.inputs += QStringList{names.last()};
    return printed;
}

QByteArray textOf(const QByteArrayList& lines, const QByteArray& prefix = {})
{
    return prefix + lines.join('\n' + prefix) + '\n';
}

QByteArrayList wrapped(const QByteArray& text, int width)
{
    QByteArrayList pieces;
    for (const QByteArray& line : text.split('\n')) {
        for (qsizetype at = 0; at < line.size(); at += width)
            pieces += line.mid(at, width);
    }
    return pieces;
}

void addForms()
{
    QTest::addColumn<QByteArray>("form");
    for (const char* form : {"readable", "code", "listing", "table"})
        QTest::newRow(form) << QByteArray(form);
}

const QByteArray LogPrefix = "V0102 03:04:05.678000 9 torch/_dynamo/output_graph.py:1] [0/0] [__graph_code] ";

} // namespace

/// FX text as people paste it: wrapped, shortened, or taken from the middle.
class TestPastes : public QObject
{
    Q_OBJECT

private slots:
    void readsAnyWrapping_data() { addForms(); }
    void readsAnyWrapping();
    void readsAnyChoiceOfRows_data() { addForms(); }
    void readsAnyChoiceOfRows();
    void readsOddRow_data();
    void readsOddRow();
    void readsLoweredGraph();
    void warnsOfMissingNestedGraph();
    void keepsExcerptOnlyIfAlone();
    void findsNoGraphIn_data();
    void findsNoGraphIn();
};

void TestPastes::readsAnyWrapping()
{
    QFETCH(QByteArray, form);
    QRandomGenerator random(1);
    const Printed printed = print(form, random);
    const QByteArrayList lines = printed.header + printed.rows;
    const QStringList truth = describe(read(textOf(lines)).graphs.at(0));
    for (int width = 40; width < 200; ++width) {
        const QByteArrayList pieces = wrapped(textOf(lines), width);
        for (const QByteArray& text : {"See:\n```\n" + textOf(pieces) + "```\n", textOf(pieces, "> "),
                                       textOf(wrapped(textOf(lines, LogPrefix), width))}) {
            const Document document = read(text);
            QVERIFY2(document.graphs.size() == 1 && describe(document.graphs[0]) == truth, text);
            QVERIFY2(!document.graphs[0].info.partial, text);
        }
    }
}

void TestPastes::readsAnyChoiceOfRows()
{
    QFETCH(QByteArray, form);
    QRandomGenerator random(2);
    const QByteArrayList elisions{"...", "        ...", "    # ...", "[...]", "<snip>", "… 20 more lines"};
    const QByteArrayList prefixes{"", "> ", "INFO:root:", LogPrefix};
    for (int round = 0; round < 200; ++round) {
        const Printed printed = print(form, random);
        const int first = random.bounded(4);
        const int gap = random.bounded(first + 2, 8);
        const int rest = random.bounded(gap + 1, 11);
        const int count = random.bounded(1, 14 - rest);
        const auto chosen = [&](const auto& all) { return all.mid(first, gap - first) + all.mid(rest, count); };
        QByteArrayList lines = chosen(printed.rows);
        lines.insert(gap - first, elisions[random.bounded(6)]);
        const QByteArray text = textOf(first == 0 ? printed.header + lines : lines, prefixes[random.bounded(4)]);

        const Document document = read(text);
        QVERIFY2(document.graphs.size() == 1 && document.graphs[0].info.partial && !document.notices.empty(), text);
        const Graph& graph = document.graphs[0];
        const QStringList names = chosen(printed.names);
        QVERIFY2(std::ssize(names) == qsizetype(graph.nodeCount()), text);
        for (const NodeId node : graph.nodes()) {
            QStringList inputs = chosen(printed.inputs)[node.index];
            inputs.removeIf([&](const QString& name) { return !names.contains(name); });
            QCOMPARE(qt(graph.name(node)), names[node.index]);
            QCOMPARE(namesOf(graph, graph.inputs(node)), inputs);
        }
    }
}

void TestPastes::readsOddRow_data()
{
    QTest::addColumn<QString>("text");
    QTest::addColumn<QString>("node");
    QTest::addColumn<bool>("partial");
    const auto listing = [](const QString& start, const QString& arguments) {
        return "graph():\n    %x : [num_users=1] = placeholder[target=x]\n" + start +
               "%a : [num_users=1] = call_function[target=f](args = (" + arguments + "\n    return a\n";
    };
    const auto code = [](const QString& row) {
        return "def forward(self, x: \"f32[2]\"):\n    " + row + "\n    return (a,)\n";
    };
    const auto add = [](const char* name, const QString& text, const char* node, bool partial) {
        QTest::newRow(name) << text << node << partial;
    };
    add("pointed at", listing("--> ", "%x,), kwargs = {})"), "a = f(x)", false);
    add("bound of a slice", listing("    ", "slice(None, x, None),), kwargs = {})"), "a = f(slice(None, x, None))",
        false);
    add("matrix", listing("    ", "%x, tensor([[1.],\n        [2.]])), kwargs = {})"), "a = f(x, tensor([[1.], [2.]]))",
        false);
    add("shortened listing", listing("    ", "%x, %x_1..."), "a = f(x, '...')", true);
    add("shortened call", code("a = f(x, x..."), "a = f(x, ...)", true);
    add("elided arguments", code("a = f(x, ...)"), "a = f(x, ...)", true);
    add("release that is cut", "    a: \"f32[2]\" = f(x);  a = N\n    return a\n", "a = f(x) -> f32[2]", true);
    add("remark", code("a = f(x)  <-- here"), "a = f(x)", true);
    add("shortened def", "def forward(self, x, ...):\n    a = f(x);  x = None\n    return a\n", "a = f(x)", true);
    add("first annotations", "def forward(self, x):\n    a: Tensor<f32>[2] = f(x)\n    return a\n",
        "a = f(x) -> f32[2]", false);
    add("traceback below",
        "def forward(self, x: \"f32[2]\"):\n    a = f(x)\nTraceback (most recent call last):\n"
        "  File \"m.py\", line 1, in g\n    return (g(y),)\n",
        "a = f(x)", true);
}

void TestPastes::readsOddRow()
{
    QFETCH(QString, text);
    const Document document = read(text.toUtf8());
    QCOMPARE(document.graphs.size(), 1U);
    QTEST(describe(document.graphs[0], "a"), "node");
    QTEST(document.graphs[0].info.partial, "partial");
    QTEST(!document.notices.empty(), "partial");
}

void TestPastes::readsLoweredGraph()
{
    const Document document = read("graph():\n  %m : [num_users=1] = get_attr[target=lowered_0]\n    backend_id: B\n"
                                   "    lowered graph():\n      %x : [num_users=1] = placeholder[target=x]\n"
                                   "      return x\n  return m\n");
    QCOMPARE(outline(document), (QStringList{"graph", "lowered_0 in 0"}));
    QCOMPARE(noticesOf(document), QStringList());
    QCOMPARE(describe(document.graphs[0], "output"), "output = output(m)");
}

void TestPastes::warnsOfMissingNestedGraph()
{
    const QByteArray outer = "class A(torch.nn.Module):\n    def forward(self, x):\n        body_0 = self.body_0\n"
                             "        a = torch.ops.higher_order.wrap(body_0, x);  x = None\n        return a\n";
    const QByteArray inner =
        "    class body_0(torch.nn.Module):\n        def forward(self, x):\n            return x\n";
    QVERIFY(!read(outer + inner).graphs.at(0).info.partial);
    const Document document = read(outer + inner.first(13));
    QCOMPARE(noticesOf(document), QStringList{"cut-off@3"});
    QVERIFY(document.graphs.at(0).info.partial);
}

void TestPastes::keepsExcerptOnlyIfAlone()
{
    const QByteArray comment =
        "# Graph fragment:\n#   %x : Tensor \"f16[2]\" = PlaceHolder[target=x]\n"
        "#   %a : [num_users=1] = call_function[target=f](args = (%x,), kwargs = {})\n#   return %a\n";
    QCOMPARE(describe(read(comment).graphs.at(0)),
             (QStringList{"x = placeholder -> f16[2]", "a = f(x)", "output = output([a])"}));
    const Document document = read(comment + ioFixture("gate.readable.txt"));
    QCOMPARE(outline(document), QStringList{"Gate"});
    QCOMPARE(noticesOf(document), QStringList());
}

void TestPastes::findsNoGraphIn_data()
{
    QTest::addColumn<QString>("text");
    QTest::newRow("message")
        << "While executing %a : [num_users=1] = call_function[target=f](args = (%x,), kwargs = {})\n";
    QTest::newRow("traceback") << "  File \"<eval_with_key>.0\", line 5, in forward\n    a = x + y;  x = y = None\n";
    QTest::newRow("function") << "def f(x):\n    y = torch.ops.aten.sin.default(x)\n    return y\n";
    QTest::newRow("model") << "def forward(self, x):\n    mask = None\n    if x:\n        x = f(x)\n    return x\n";
}

void TestPastes::findsNoGraphIn()
{
    QFETCH(QString, text);
    QVERIFY(!readError(text.toUtf8()).isEmpty());
}

QTEST_GUILESS_MAIN(TestPastes)
#include "TestPastes.moc"
