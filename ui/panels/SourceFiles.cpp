#include "ui/panels/SourceFiles.h"

#include "ui/scene/QtText.h"

#include <QDir>
#include <QInputDialog>
#include <QMessageBox>
#include <QProcess>
#include <QSettings>
#include <QStandardPaths>

namespace fxlens {
namespace {

constexpr auto EditorKey = "editor";

QString editorCommand()
{
    if (QString chosen = QSettings().value(EditorKey).toString(); !chosen.isEmpty())
        return chosen;
    for (QString command :
         {"code --goto {file}:{line}", "codium --goto {file}:{line}", "zed {file}:{line}", "subl {file}:{line}",
          "pycharm --line {line} {file}", "kate --line {line} {file}", "gedit +{line} {file}"}) {
        if (!QStandardPaths::findExecutable(command.section(' ', 0, 0)).isEmpty())
            return command;
    }
    return {};
}

} // namespace

QString sourcePathOf(const Frame& frame, const GraphInfo& graph)
{
    const QFileInfo file(QFileInfo(toQt(graph.file)).absoluteDir(), toQt(frame.file));
    return file.isFile() && file.isNativePath() ? file.absoluteFilePath() : QString();
}

QList<std::pair<qint64, QString>> linesAround(const QString& path, qint64 line, int reach)
{
    constexpr qint64 LargestFile = 8 << 20;
    QFile file(path);
    // Files under /proc claim to be empty, and reading some of them never ends.
    if (line < 1 || line > LargestFile || file.size() == 0 || file.size() > LargestFile ||
        !file.open(QIODevice::ReadOnly | QIODevice::Text))
        return {};
    QList<std::pair<qint64, QString>> lines;
    for (qint64 number = 1; number <= line + reach && !file.atEnd(); ++number) {
        const QString text = QString::fromUtf8(file.readLine());
        if (number >= line - reach)
            lines.emplaceBack(number, text.endsWith('\n') ? text.chopped(1) : text);
    }
    return lines.isEmpty() || lines.back().first < line ? decltype(lines)() : lines;
}

QStringList editorArguments(const QString& command, const QString& path, qint64 line)
{
    QStringList arguments = QProcess::splitCommand(command.contains("{file}") ? command : command + " {file}");
    return arguments.replaceInStrings("{line}", QString::number(std::max<qint64>(line, 1)))
        .replaceInStrings("{file}", path);
}

void openInEditor(const QString& path, qint64 line, QWidget* parent)
{
    if (editorCommand().isEmpty() && (!chooseEditor(parent) || editorCommand().isEmpty()))
        return;
    const QStringList arguments = editorArguments(editorCommand(), path, line);
    if (QProcess::startDetached(arguments.front(), arguments.mid(1)))
        return;
    QMessageBox message(QMessageBox::Warning, "Editor",
                        "Could not start " + arguments.front() + ". Choose another under Edit ▸ Source Editor.",
                        QMessageBox::Ok, parent);
    message.setTextFormat(Qt::PlainText);
    message.exec();
}

bool chooseEditor(QWidget* parent)
{
    bool accepted = false;
    const QString command = QInputDialog::getText(
        parent, "Source Editor", "The command that opens a source line, such as:  code --goto {file}:{line}",
        QLineEdit::Normal, editorCommand(), &accepted);
    if (accepted)
        QSettings().setValue(EditorKey, command.trimmed());
    return accepted;
}

} // namespace fxlens
