#include "ui/panels/sharding/MeshEditor.h"

#include "core/torch/dtensor/plan/Plan.h"
#include "ui/panels/Parts.h"
#include "ui/panels/sharding/PlanEdits.h"
#include "ui/scene/QtText.h"
#include "ui/session/MenuText.h"

#include <QGridLayout>
#include <QInputDialog>
#include <QMenu>
#include <QSpinBox>

namespace fxlens {
namespace {

using namespace sharding;

constexpr int FieldsInRow = 2;

/// Meshes come in powers of two, so a step doubles or halves.
class SizeField : public QSpinBox
{
public:
    void stepBy(int steps) override { setValue(steps > 0 ? std::max(value(), 1) * 2 : std::max(value() / 2, 1)); }
};

} // namespace

MeshEditor::MeshEditor(OpenDocument& document, Edits& edits, View& view, std::function<void(const QString&)> report)
    : m_document(document)
    , m_edits(edits)
    , m_view(view)
    , m_report(std::move(report))
    , m_grid(new QGridLayout)
{
    auto* button = named(new QPushButton("Mesh"), "meshMenu", "Add, rename or remove a mesh dimension");
    auto* menu = new QMenu(button);
    button->setMenu(menu);
    connect(menu, &QMenu::aboutToShow, this, [this, menu] { fillMenu(*menu); });
    makeRow(this, {{button, 0, Qt::AlignTop}, grown(m_grid)}, QMargins());

    for (std::size_t index = 0; index < dtensor::Mesh::MaxDimensions; ++index) {
        auto* field = m_sizes.emplace_back(new SizeField);
        field->setObjectName(QString("meshSize%1").arg(index));
        field->setMaximum(static_cast<int>(dtensor::Mesh::MaxRanks / 2));
        field->setKeyboardTracking(false);
        field->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        field->setMinimumHeight(28);
        m_grid->addWidget(field, static_cast<int>(index) / FieldsInRow, static_cast<int>(index) % FieldsInRow);
        m_grid->setColumnStretch(static_cast<int>(index) % FieldsInRow, 1);
        connect(field, &QSpinBox::valueChanged, this, [this, index](int size) {
            edit("Resize Mesh", [&](std::vector<MeshDimension>& mesh) {
                if (index < mesh.size())
                    mesh[index].size = size;
            });
        });
    }
    setMesh({});
}

template <typename Change>
void MeshEditor::edit(const QString& description, const Change& change)
{
    ShardingPlan plan = currentPlan(m_document, m_edits);
    for (std::size_t index = 0; index < plan.mesh.size(); ++index) // placements follow names
        plan.mesh[index].name = dimensionName(plan.mesh, index);
    std::vector<MeshDimension> mesh = plan.mesh;
    change(mesh);
    const std::string cause = mesh.empty() ? "" : meshError(mesh);
    m_report(cause.empty() ? editPlan(m_edits, m_view, description, withMesh(plan, mesh))
                           : displayed(concat("Not changed: ", cause, ".")));
    if (!cause.empty())
        setMesh(m_shown);
}

void MeshEditor::setMesh(const std::vector<MeshDimension>& mesh)
{
    m_shown = mesh;
    for (std::size_t index = 0; index < m_sizes.size(); ++index) {
        QSpinBox& field = *m_sizes[index];
        field.setVisible(index < mesh.size());
        if (index >= mesh.size())
            continue;
        const QSignalBlocker quiet(field);
        const QString name = displayed(dimensionName(mesh, index), 12);
        field.setAccessibleName("Size of mesh dimension " + name);
        field.setPrefix(name + "   ");
        field.setMinimum(mesh[index].size > 0 ? 1 : 0);
        field.setSpecialValueText(mesh[index].size > 0 ? QString() : name + "   ?");
        field.setValue(static_cast<int>(mesh[index].size));
    }
}

void MeshEditor::fillMenu(QMenu& menu)
{
    menu.clear();
    const std::vector<MeshDimension> mesh = currentPlan(m_document, m_edits).mesh;
    for (const std::string name : {"dp", "tp", "cp", "ep"}) {
        if (std::ranges::count(mesh, name, &MeshDimension::name) == 0 && mesh.size() < m_sizes.size()) {
            menu.addAction("Add " + toQt(name), this, [this, name] {
                m_report(editPlan(m_edits, m_view, "Add Mesh Dimension",
                                  withDimension(currentPlan(m_document, m_edits), name)));
            });
        }
    }
    for (std::size_t index = 0; index < mesh.size(); ++index) {
        const QString name = menuText(dimensionName(mesh, index), 24);
        menu.addSeparator();
        menu.addAction("Rename " + name + "…", this, [this, index, old = toQt(mesh[index].name)] {
            const QString text =
                QInputDialog::getText(this, "Rename Mesh Dimension", "Name", QLineEdit::Normal, old).trimmed();
            edit("Rename Mesh Dimension", [&](std::vector<MeshDimension>& changed) {
                if (!text.isEmpty() && index < changed.size())
                    changed[index].name = text.toStdString();
            });
        });
        menu.addAction("Remove " + name, this, [this, index] {
            edit("Remove Mesh Dimension", [&](std::vector<MeshDimension>& changed) {
                if (index < changed.size())
                    changed.erase(changed.begin() + static_cast<std::ptrdiff_t>(index));
            });
        });
    }
    menu.addSeparator();
    menu.addAction("Devices per Host…", this,
                   [this] {
                       ShardingPlan plan = currentPlan(m_document, m_edits);
                       plan.devicesPerHost = QInputDialog::getInt(
                           this, "Devices per Host", "DTensor avoids traffic that leaves a host.",
                           static_cast<int>(std::min<std::int64_t>(plan.devicesPerHost, INT_MAX)), 1);
                       if (plan != currentPlan(m_document, m_edits))
                           m_report(editPlan(m_edits, m_view, "Set Devices per Host", plan));
                   })
        ->setEnabled(!mesh.empty());
}

} // namespace fxlens
