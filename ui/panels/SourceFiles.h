#pragma once

#include "core/graph/Graph.h"

#include <QStringList>

class QWidget;

/// The model's source files on this machine. Their paths come from the opened file, so they are only ever read as
/// text or handed to the user's editor as one argument.
namespace fxlens {

/// The absolute path of a frame's file, taking a relative one from the folder of the opened file.
/// Empty unless it is an ordinary file.
[[nodiscard]] QString sourcePathOf(const Frame& frame, const GraphInfo& graph);

/// The lines within `reach` of `line`, with their numbers. Empty if the file is unreadable, too short or huge.
[[nodiscard]] QList<std::pair<qint64, QString>> linesAround(const QString& path, qint64 line, int reach);

/// The program and arguments for a command such as `code --goto {file}:{line}`. The command is split before the
/// path is put in, so a path never adds arguments. Without `{file}`, the path comes last.
[[nodiscard]] QStringList editorArguments(const QString& command, const QString& path, qint64 line);

/// Starts the user's editor, without a shell. Asks for its command if none is set and no common one is installed.
void openInEditor(const QString& path, qint64 line, QWidget* parent);
/// Asks for the editor's command and stores it. False if the user cancels.
bool chooseEditor(QWidget* parent);

} // namespace fxlens
