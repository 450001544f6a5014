#pragma once

#include "core/lenses/fusion/Switches.h"
#include "ui/panels/LensPanel.h"

class QCheckBox;
class QComboBox;
class QPushButton;
class QSpinBox;
class QVBoxLayout;

namespace fxlens {

/// The preset, the device, and the preset to compare with.
class FuserPicker : public LensPanel
{
public:
    explicit FuserPicker(OpenDocument& document, Edits& edits);

protected:
    void refresh() override;

private:
    Edits& m_edits;
    QComboBox* m_preset;
    QComboBox* m_device;
    QComboBox* m_compared;
};

/// A control and an explanation for each switch of the fuser in use.
class FuserSwitches : public LensPanel
{
public:
    explicit FuserSwitches(OpenDocument& document, Edits& edits);

protected:
    void refresh() override;

private:
    QCheckBox* addCheckBox(QVBoxLayout& layout, std::string_view name, std::string_view title);
    QSpinBox* addSpinBox(QVBoxLayout& layout, const inductor::Switch& entry);

    Edits& m_edits;
    QWidget* m_ofJit;
    QWidget* m_ofInductor;
    QPushButton* m_reset;
    std::map<std::string_view, QCheckBox*> m_checkBoxes;
    std::map<std::string_view, QSpinBox*> m_spinBoxes;
};

/// One undoable step. An empty name chooses the default.
void choosePreset(Edits& edits, std::string_view name);

} // namespace fxlens
