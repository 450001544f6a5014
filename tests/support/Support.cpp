#include "tests/support/Support.h"

#include "core/base/Error.h"
#include "core/io/Open.h"
#include "core/io/json/JsonWriter.h"

#include <QFile>

namespace fxlens::test {

QString sourcePath(const QString& relative)
{
    return FXLENS_SOURCE_DIR "/" + relative;
}

QString fixturePath(const QString& name)
{
    return sourcePath("tests/fixtures/" + name);
}

QString sharedPath(const QString& relative)
{
    return qEnvironmentVariable("FXLENS_SHARED", sourcePath("../shared")) + '/' + relative;
}

QByteArray contentsOf(const QString& path)
{
    QFile file(path);
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

Document open(const QString& path)
{
    return openFiles({path.toStdString()});
}

QByteArray graphFileOf(const Document& document)
{
    QByteArray text;
    writeGraphFile(document, [&](std::string_view piece) { text.append(piece.data(), std::ssize(piece)); });
    return text;
}

QString readError(const QByteArray& text)
{
    try {
        static_cast<void>(openText(text.toStdString(), "text"));
        return {};
    } catch (const Error& error) {
        return QString::number(error.line()) + ": " + error.what();
    }
}

QString qt(std::string_view text)
{
    return QString::fromUtf8(text.data(), std::ssize(text));
}

QStringList namesOf(const Graph& graph, std::span<const NodeId> nodes)
{
    QStringList names;
    for (const NodeId node : nodes)
        names.append(qt(graph.name(node)));
    return names;
}

} // namespace fxlens::test
