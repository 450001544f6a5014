#include "core/graph/Call.h"
#include "core/io/Open.h"
#include "tests/support/Support.h"

#include <QTest>

using namespace fxlens;
using namespace fxlens::test;

namespace {

/// The call that makes `r`.
struct Bound {
    explicit Bound(const QString& text)
        : document(openText(text.toStdString(), "test"))
    {
    }

    Document document;
    const Graph& graph = document.graphs.front();
    NodeId node = graph.find("r");
    Operator op = lookUpOperator(graph.op(node), graph.target(node));
    Call call{graph, node, op};

    [[nodiscard]] QString text(const std::vector<Argument>& arguments) const
    {
        QStringList parts;
        for (const Argument argument : arguments)
            parts << qt(argumentText(graph, argument));
        return parts.join(' ');
    }
};

QString function(const QString& call)
{
    return QString("def forward(self, x: \"f32[2, 3]\", y: \"f32[2, 3]\", n: \"Sym(s0)\"):\n    r = %1\n    return r\n")
        .arg(call);
}

} // namespace

class TestCall : public QObject
{
    Q_OBJECT

private slots:
    void binds_data()
    {
        QTest::addColumn<QString>("call");
        QTest::addColumn<QString>("schema");
        QTest::addColumn<QString>("parameter");
        QTest::addColumn<QString>("given");
        QTest::newRow("named overload") << "torch.ops.aten.sum.dim_IntList(x, [1], True)"
                                        << "aten.sum.dim_IntList"
                                        << "keepdim"
                                        << "True";
        QTest::newRow("unknown overload") << "torch.ops.aten.sum.later(x, [1])"
                                          << "aten.sum.dim_IntList"
                                          << "dim"
                                          << "1";
        QTest::newRow("by a number") << "x.max(1)"
                                     << "aten.max.dim"
                                     << "dim"
                                     << "1";
        QTest::newRow("by a tensor") << "torch.max(x, y)"
                                     << "aten.max.other"
                                     << "other"
                                     << "y";
        QTest::newRow("by a symbol") << "torch.max(x, n)"
                                     << "aten.max.dim"
                                     << "dim"
                                     << "n";
        QTest::newRow("by a flag") << "x.std(False)"
                                   << "aten.std.default"
                                   << "unbiased"
                                   << "False";
        QTest::newRow("NumPy's name") << "torch.sum(input = x, axis = 1)"
                                      << "aten.sum.dim_IntList"
                                      << "dim"
                                      << "1";
        QTest::newRow("spread") << "x.view(3, n)"
                                << "aten.view.default"
                                << "size"
                                << "3 n";
        QTest::newRow("spread tensors") << "torch.functional.einsum('ij,ij', x, y)"
                                        << "aten.einsum.default"
                                        << "tensors"
                                        << "x y";
        QTest::newRow("self is second") << "x.where(y, 0.5)"
                                        << "aten.where.ScalarOther"
                                        << "condition"
                                        << "y";
        QTest::newRow("Python's order") << "torch.nn.functional.embedding(x, y)"
                                        << "F.embedding.default"
                                        << "weight"
                                        << "y";
        QTest::newRow("ATen's order") << "torch.embedding(x, y)"
                                      << "aten.embedding.default"
                                      << "weight"
                                      << "x";
        QTest::newRow("bound by hand") << "x.to('cuda', torch.float16, True)"
                                       << "Tensor.to.device"
                                       << "non_blocking"
                                       << "True";
        QTest::newRow("collective") << "torch.ops._c10d_functional.all_reduce.default(x, 'sum', '0')"
                                    << "_c10d_functional.all_reduce.default"
                                    << "self"
                                    << "x";
        QTest::newRow("either name") << "torch.baddbmm(x, y, x)"
                                     << "aten.baddbmm.default"
                                     << "mat1|batch1"
                                     << "y";
        QTest::newRow("subscript") << "x[(n, 1)]"
                                   << "python.getitem.default"
                                   << "index"
                                   << "n 1";
        QTest::newRow("Inductor's own") << "torch.ops.prims.prepare_softmax_online.default(x, -1)"
                                        << "prims.prepare_softmax_online.default"
                                        << "dim"
                                        << "-1";
        QTest::newRow("no schema, keyword") << "torch.ops.mine.sum(x, 1, dim = 2)"
                                            << ""
                                            << "dim"
                                            << "2";
        QTest::newRow("no schema, position") << "torch.ops.mine.sum(x, 1)"
                                             << ""
                                             << "dim"
                                             << "";
        QTest::newRow("no schema, self") << "torch.ops.mine.sum.default(x, 1)"
                                         << ""
                                         << "self"
                                         << "x";
    }

    void binds()
    {
        QFETCH(QString, call);
        QFETCH(QString, parameter);
        const Bound bound(function(call));
        QTEST(qt(bound.call.schema() ? bound.call.schema()->key : ""), "schema");
        QTEST(bound.text(bound.call.list(parameter.toStdString())), "given");
    }

    void defaults()
    {
        const Bound dropout(function("torch.nn.functional.dropout(x, inplace = n)"));
        QCOMPARE(dropout.call.real("p"), 0.5);
        QVERIFY(dropout.call.flag("training"));
        QVERIFY(!dropout.call.has("training"));
        QVERIFY(!dropout.call.integer("inplace"));
        QCOMPARE(Bound(function("torch.conv2d(x, y)")).call.integers("stride"), (std::vector<std::int64_t>{1, 1}));
        QCOMPARE(Bound(function("torch._C._nn.gelu(x)")).call.text("approximate"), "none");
    }

    void outs()
    {
        for (const char* call :
             {"torch.topk(x, 1, out = (x, y))", "torch.ops.aten.topk.values(x, 1, values = x, indices = y)"}) {
            const Bound bound(function(call));
            QCOMPARE(bound.text(bound.call.outs()), "x y");
        }
        QVERIFY(Bound(function("torch.ops.aten._scaled_dot_product_flash_attention_backward.default(x, x, x, x, y)"))
                    .call.outs()
                    .empty());
    }

    void torchScript()
    {
        const Bound bound("graph(%x : Float(2, 3)):\n"
                          "  %one : int = prim::Constant[value=1]()\n"
                          "  %keep : bool = prim::Constant[value=1]()\n"
                          "  %type : int = prim::Constant[value=7]()\n"
                          "  %dims : int[] = prim::ListConstruct(%one)\n"
                          "  %r : Tensor = aten::sum(%x, %dims, %keep, %type)\n"
                          "  return (%r)\n");
        QCOMPARE(bound.call.integers("dim"), std::vector<std::int64_t>{1});
        QVERIFY(bound.call.flag("keepdim"));
        QCOMPARE(bound.call.integer("dtype"), 7);
    }
};

QTEST_APPLESS_MAIN(TestCall)
#include "TestCall.moc"
