#include "tests/core/io/Describe.h"

#include "core/io/Open.h"

#include <QRegularExpression>

namespace fxlens::test {

Document read(const QByteArray& text)
{
    return openText(text.toStdString(), "text");
}

QByteArray ioFixture(const QString& name)
{
    return contentsOf(fixturePath("io/" + name));
}

QString describe(const Value& value)
{
    std::string text = value.typeText() + (value.stride ? extentsText(*value.stride) : "") + value.device;
    for (const std::string& placement : value.placements)
        text += ' ' + placement;
    return text.empty() ? "?" : qt(text);
}

QString describe(const Graph& graph, NodeId node)
{
    QStringList arguments;
    for (const Argument argument : graph.args(node))
        arguments.append(qt(argumentText(graph, argument)));
    const auto kwargs = graph.kwargs(node);
    for (std::size_t at = 0; at < kwargs.size(); at += 2)
        arguments.append(qt(graph.string(kwargs[at])) + '=' + qt(argumentText(graph, kwargs[at + 1])));
    QStringList results;
    for (const ValueId value : graph.outputs(node))
        results.append(describe(graph.value(value)));

    QStringList head;
    if (graph.op(node) != Op::CallFunction)
        head.append(qt(opName(graph.op(node))));
    if (isCall(graph.op(node)) || graph.target(node) != graph.name(node))
        head.append(qt(graph.target(node)));
    return qt(graph.name(node)) + " = " + head.join(' ') +
           (arguments.isEmpty() ? QString() : '(' + arguments.join(", ") + ')') +
           (results.isEmpty() ? QString() : " -> " + results.join(", "));
}

QString describe(const Graph& graph, std::string_view name)
{
    const NodeId node = graph.find(name);
    return node.valid() ? describe(graph, node) : "no node " + qt(name);
}

QStringList describe(const Graph& graph)
{
    QStringList lines;
    for (const NodeId node : graph.nodes())
        lines.append(describe(graph, node));
    return lines;
}

QStringList outline(const Document& document)
{
    QStringList lines;
    for (const Graph& graph : document.graphs)
        lines.append(qt(graph.info.name + (graph.info.parent ? " in " + std::to_string(*graph.info.parent) : "")));
    return lines;
}

QStringList noticesOf(const Document& document)
{
    QStringList lines;
    for (const Notice& notice : document.notices)
        lines.append(qt(notice.code) + '@' + QString::number(notice.line));
    return lines;
}

bool matches(const QString& text, const QString& pattern)
{
    const QString expression = QRegularExpression::escape(pattern).replace("\\*", ".*");
    return QRegularExpression(QRegularExpression::anchoredPattern(expression)).match(text).hasMatch();
}

} // namespace fxlens::test
