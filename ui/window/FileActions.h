#pragma once

#include <QObject>
#include <QStringList>

class QMimeData;
class QWidget;

namespace fxlens {

class OpenDocument;
class WorkspaceActions;

/// The ways in which graphs get into the window: dialogs, the clipboard, drops and recent files.
class FileActions : public QObject
{
    Q_OBJECT

public:
    /// Unless it `remembers`, it neither reads nor writes the list of recent files.
    FileActions(OpenDocument& document, WorkspaceActions& workspaces, QWidget& window, bool remembers);

    void open(const QStringList& paths);
    void chooseFiles();
    void chooseFolder();
    void paste();
    /// Opens the files or the text of a paste or a drop. False if it has neither.
    bool openData(const QMimeData& data, const std::string& name);

    /// Newest first, without those that are gone.
    [[nodiscard]] QStringList recentFiles() const;

signals:
    void failed(const QString& message);

private:
    void remember(const std::vector<std::string>& files);
    [[nodiscard]] QString startFolder() const;

    OpenDocument& m_document;
    WorkspaceActions& m_workspaces;
    QWidget& m_window;
    bool m_remembers;
};

} // namespace fxlens
