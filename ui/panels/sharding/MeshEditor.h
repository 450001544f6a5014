#pragma once

#include "core/settings/ShardingSettings.h"

#include <QWidget>

class QGridLayout;
class QMenu;
class QSpinBox;

namespace fxlens {

class Edits;
class OpenDocument;
class View;

/// A number field for each dimension of the mesh, and a menu that adds, renames and removes them.
class MeshEditor : public QWidget
{
public:
    /// `report` is told after each edit why it was refused, or nothing.
    MeshEditor(OpenDocument& document, Edits& edits, View& view, std::function<void(const QString&)> report);

    /// A size of 0 is not known.
    void setMesh(const std::vector<MeshDimension>& mesh);

private:
    void fillMenu(QMenu& menu);
    template <typename Change>
    void edit(const QString& description, const Change& change);

    OpenDocument& m_document;
    Edits& m_edits;
    View& m_view;
    std::function<void(const QString&)> m_report;
    QGridLayout* m_grid;
    std::vector<QSpinBox*> m_sizes;
    std::vector<MeshDimension> m_shown;
};

} // namespace fxlens
