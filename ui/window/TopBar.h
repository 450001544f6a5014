#pragma once

#include <QFrame>

class QLineEdit;

namespace fxlens {

class OpenDocument;
class Search;
class View;

/// The graph picker, the lens tabs, the search box and the export button.
class TopBar : public QFrame
{
    Q_OBJECT

public:
    TopBar(OpenDocument& document, View& view, Search& search);

    void focusSearch();

signals:
    void exportRequested();
    /// The user pressed Escape in the search box.
    void searchLeft();

private:
    [[nodiscard]] QWidget* makeTabs(OpenDocument& document, View& view);
    void connectSearch(Search& search);

    QLineEdit* m_searchBox;
};

} // namespace fxlens
