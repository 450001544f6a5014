#pragma once

#include <QWidget>

class QTreeView;

namespace fxlens {

class Edits;
class FindingsModel;
class OpenDocument;
class View;

/// Lists the findings. Choosing one switches to its lens and goes to its node; choosing it again goes to its next.
class FindingsPanel : public QWidget
{
    Q_OBJECT

public:
    FindingsPanel(OpenDocument& document, Edits& edits, View& view);

    /// Makes a note of the finding that was chosen last, or else of the first.
    void noteCurrent();

private:
    void goTo(const QModelIndex& index);

    OpenDocument& m_document;
    Edits& m_edits;
    View& m_view;
    FindingsModel* m_model;
    QTreeView* m_list;
};

} // namespace fxlens
