#pragma once

#include "ui/session/Edits.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QMainWindow>
#include <memory>
#include <optional>

class QStackedWidget;

namespace fxlens {

class Canvas;
class FileActions;
class PictureActions;
class Search;
class TopBar;
class WorkspaceActions;
struct LensHost;

struct WindowOptions {
    bool remembers = true;    ///< Whether it reads and writes the user's preferences: size, theme, recent files.
    std::optional<bool> dark; ///< Overrides the preference.
};

/// Owns the edits, the open document and the view, and puts the widgets around them together. It holds no analysis and
/// no view state of its own.
class MainWindow : public QMainWindow
{
    Q_OBJECT

public:
    explicit MainWindow(const WindowOptions& options = {});
    ~MainWindow() override;

    [[nodiscard]] Edits& edits() { return m_edits; }
    [[nodiscard]] OpenDocument& document() { return m_document; }
    [[nodiscard]] View& view() { return m_view; }
    [[nodiscard]] LensHost lensHost();
    [[nodiscard]] Search& search() const { return *m_search; }
    [[nodiscard]] FileActions& files() const { return *m_files; }
    [[nodiscard]] WorkspaceActions& workspaces() const { return *m_workspaces; }
    [[nodiscard]] PictureActions& pictures() const { return *m_pictures; }
    [[nodiscard]] Canvas& canvas() const { return *m_canvas; }
    [[nodiscard]] TopBar& topBar() const { return *m_topBar; }

    /// Nullopt follows the desktop.
    [[nodiscard]] std::optional<bool> darkChoice() const { return m_dark; }
    void setDarkChoice(std::optional<bool> dark);

protected:
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;
    void closeEvent(QCloseEvent* event) override;

private:
    [[nodiscard]] QWidget* makeWorkPage();
    void addBanner();
    void addStatusBar();
    void showTitle();
    void applyTheme();
    void restorePreferences();

    bool m_remembers;
    std::optional<bool> m_dark;
    Edits m_edits;
    OpenDocument m_document{m_edits};
    View m_view{m_document, m_edits};
    std::unique_ptr<Search> m_search;
    Canvas* m_canvas;
    std::unique_ptr<WorkspaceActions> m_workspaces;
    std::unique_ptr<FileActions> m_files;
    std::unique_ptr<PictureActions> m_pictures;
    TopBar* m_topBar;
    QStackedWidget* m_pages;
};

} // namespace fxlens
