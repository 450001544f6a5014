#include "tests/app/RunProgram.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>

namespace fxlens::test {

QJsonValue Outcome::json() const
{
    return QJsonDocument::fromJson(out).object();
}

Outcome runProgram(const QString& program, const QStringList& arguments, const QByteArray& input)
{
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"})
        environment.remove(name);
    environment.insert("CUDA_VISIBLE_DEVICES", "");
    QProcess process;
    process.setProcessEnvironment(environment);
    process.start(program, arguments);
    process.write(input);
    process.closeWriteChannel();
    const bool exited = process.waitForFinished(120000) && process.exitStatus() == QProcess::NormalExit;
    return {exited ? process.exitCode() : -1, process.readAllStandardOutput(), process.readAllStandardError()};
}

QString programPath()
{
    return FXLENS_PROGRAM;
}

Outcome run(const QStringList& arguments, const QByteArray& input)
{
    return runProgram(programPath(), arguments, input);
}

QByteArray textOf(const QJsonValue& value)
{
    return QJsonDocument(QJsonArray{value}).toJson(QJsonDocument::Compact).mid(1).chopped(1);
}

} // namespace fxlens::test
