#pragma once

#include <QWidget>

class QTreeView;

namespace fxlens {

class OutlineModel;
class OpenDocument;
class View;

/// The tree of groups. Opening, closing and selecting here does the same on the canvas, and the other way round.
class OutlinePanel : public QWidget
{
public:
    explicit OutlinePanel(OpenDocument& document, View& view);

private:
    void followView(const QModelIndex& parent);
    void followSelection();
    void setOpen(const QModelIndex& index, bool open);

    OpenDocument& m_document;
    View& m_view;
    OutlineModel* m_model;
    QTreeView* m_tree;
    bool m_following = false; ///< The tree is being changed to match the view, and not by the user.
};

} // namespace fxlens
