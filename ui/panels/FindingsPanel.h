#pragma once

#include <QWidget>

class QTreeView;

namespace fxlens {

class FindingsModel;
class Session;

/// Lists the findings. Choosing one switches to its lens and goes to its node; choosing it again goes to its next.
class FindingsPanel : public QWidget
{
    Q_OBJECT

public:
    explicit FindingsPanel(Session& session);

    /// Makes a note of the finding that was chosen last, or else of the first.
    void noteCurrent();

private:
    void goTo(const QModelIndex& index);

    Session& m_session;
    FindingsModel* m_model;
    QTreeView* m_list;
};

} // namespace fxlens
