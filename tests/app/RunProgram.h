#pragma once

#include <QJsonValue>
#include <QStringList>

namespace fxlens::test {

struct Outcome {
    int status = -1; ///< -1 if it crashed or did not start.
    QByteArray out;
    QByteArray err;

    [[nodiscard]] QJsonValue json() const;
    [[nodiscard]] QJsonValue graph(int index = 0) const { return json()["graphs"][index]; }
};

[[nodiscard]] QString programPath();

/// Runs a program without a display.
Outcome runProgram(const QString& program, const QStringList& arguments, const QByteArray& input = {});
/// The same for fxlens.
Outcome run(const QStringList& arguments, const QByteArray& input = {});

/// Compact JSON, to compare with.
[[nodiscard]] QByteArray textOf(const QJsonValue& value);

} // namespace fxlens::test
