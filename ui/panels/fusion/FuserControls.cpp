#include "core/lenses/fusion/FusionLens.h"
#include "core/lenses/fusion/Switches.h"
#include "ui/panels/LensPanel.h"
#include "ui/panels/Parts.h"
#include "ui/panels/fusion/FuserSections.h"
#include "ui/scene/QtText.h"
#include "ui/session/Edits.h"
#include "ui/session/OpenDocument.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QSpinBox>

namespace fxlens {
namespace {

using namespace fusion;

void edit(Edits& edits, const QString& description, FusionSettings fusion, Edits::Merge merge = Edits::Merge::No)
{
    Settings settings = edits.settings();
    settings.fusion = std::move(fusion);
    edits.edit(description, std::move(settings), merge);
}

FusionSettings onTopOf(const SwitchValues& own, FusionSettings fusion)
{
    fusion.switches.insert(own.begin(), own.end());
    return fusion;
}

/// A switch that is put back to the preset's value, or to the one that the file was compiled with, is no longer an
/// edit.
FusionSettings withEdit(FusionSettings fusion, std::string_view name, std::string_view value, const SwitchValues& own)
{
    fusion.switches.erase(std::string(name));
    return switchValue(onTopOf(own, fusion), name) == value ? fusion : withSwitch(fusion, name, value);
}

void setSwitch(Edits& edits, std::string_view name, std::string_view value, const SwitchValues& own = {},
               Edits::Merge merge = Edits::Merge::No)
{
    edit(edits, "Set " + toQt(name), withEdit(edits.settings().fusion, name, value, own), merge);
}

QComboBox* makeChoice(const char* name, const char* accessibleName)
{
    auto* box = new QComboBox;
    box->setObjectName(name);
    box->setAccessibleName(accessibleName);
    box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    return box;
}

std::string chosenIn(const QComboBox& box)
{
    return box.currentData().toString().toStdString();
}

void showPreset(QComboBox& box, const std::string& name)
{
    box.setCurrentIndex(name.empty() ? 0 : box.findData(toQt(presetNamed(name).name)));
}

void addExplanation(QBoxLayout& layout, QWidget& control, std::string_view text, int indent)
{
    QLabel* note = makeNote(toQt(text));
    note->setContentsMargins(indent, 0, 0, 6);
    control.setAccessibleDescription(note->text());
    layout.addWidget(note);
}

class FuserPicker : public LensPanel
{
public:
    FuserPicker(OpenDocument& document, Edits& edits)
        : LensPanel(document)
        , m_edits(edits)
    {
        m_preset->addItem("Default");
        m_compared->addItem("Nothing");
        for (const Preset& preset : presets()) {
            for (QComboBox* box : {m_preset, m_compared})
                box->addItem(toQt(concat(preset.name, " · ", preset.title)), toQt(preset.name));
        }
        m_device->addItems({"As in the file", "All on the CPU", "All on a GPU"}); // in the order of DeviceNames
        m_compared->setToolTip("Marks the nodes that another preset groups otherwise.");

        auto* form = new QFormLayout(this);
        form->setContentsMargins({});
        form->addRow("Preset", m_preset);
        form->addRow("Device", m_device);
        form->addRow("Against", m_compared);
        connect(m_preset, &QComboBox::activated, this, [this] { choosePreset(m_edits, chosenIn(*m_preset)); });
        connect(m_device, &QComboBox::activated, this, [this](int index) {
            setSwitch(m_edits, DeviceSwitch, DeviceNames.at(static_cast<std::size_t>(index)));
        });
        connect(m_compared, &QComboBox::activated, this, [this] {
            FusionSettings fusion = m_edits.settings().fusion;
            fusion.comparedPreset = chosenIn(*m_compared);
            edit(m_edits, "Compare Fusers", std::move(fusion));
        });
    }

protected:
    void refresh() override
    {
        const FusionSettings& settings = m_edits.settings().fusion;
        const auto& result = m_document.analysis()->result<FusionResult>();
        m_preset->setItemText(0, result.isDefault ? toQt(concat("Default · ", result.preset)) : "Default");
        showPreset(*m_preset, settings.preset);
        showPreset(*m_compared, settings.comparedPreset);
        m_device->setCurrentIndex(static_cast<int>(Switches(settings).device));
    }

private:
    Edits& m_edits;
    QComboBox* m_preset = makeChoice("fuserPreset", "Fuser preset");
    QComboBox* m_device = makeChoice("fuserDevice", "Device to predict for");
    QComboBox* m_compared = makeChoice("comparedPreset", "Preset to mark the differences from");
};

class FuserSwitches : public LensPanel
{
public:
    FuserSwitches(OpenDocument& document, Edits& edits)
        : LensPanel(document)
        , m_edits(edits)
    {
        constexpr int CheckBoxIndent = 21;
        QBoxLayout* jit = makeColumn(m_ofJit, {}, QMargins(), 0);
        for (const JitSwitchInfo& entry : jitSwitches())
            addExplanation(*jit, *addCheckBox(*jit, entry.name, entry.title), entry.explanation, CheckBoxIndent);
        QBoxLayout* compiler = makeColumn(m_ofInductor, {}, QMargins(), 0);
        for (const inductor::Switch& entry : inductor::switches()) {
            if (entry.type == inductor::Switch::Type::Bool)
                addExplanation(*compiler, *addCheckBox(*compiler, entry.name, entry.name), entry.explanation,
                               CheckBoxIndent);
            else
                addExplanation(*compiler, *addSpinBox(*compiler, entry), entry.explanation, 0);
        }

        auto* title = makeRow(nullptr, {grown(makeHeading("Switches")), m_reset});
        title->addStrut(m_reset->sizeHint().height());
        makeColumn(this, {title, m_ofJit, m_ofInductor}, QMargins(), 0);
        connect(m_reset, &QPushButton::clicked, this, [this] {
            FusionSettings fusion = m_edits.settings().fusion;
            std::erase_if(fusion.switches, [](const auto& entry) { return entry.first != DeviceSwitch; });
            edit(m_edits, "Reset Switches", std::move(fusion));
        });
    }

protected:
    void refresh() override
    {
        const FusionSettings& settings = m_edits.settings().fusion;
        m_own = m_document.analysis()->result<FusionResult>().ownSwitches;
        const FusionSettings effective = onTopOf(m_own, settings);
        const bool compiles = m_document.analysis()->result<FusionResult>().preset == InductorPreset;
        (compiles ? m_ofJit : m_ofInductor)->hide();
        (compiles ? m_ofInductor : m_ofJit)->show();
        m_reset->setVisible(settings.switches.size() > settings.switches.count(std::string(DeviceSwitch)));
        for (const auto& [name, box] : m_checkBoxes)
            box->setChecked(switchValue(effective, name) == "true");
        for (const auto& [name, box] : m_spinBoxes) {
            const QSignalBlocker quiet(box);
            const std::int64_t value = toInteger(switchValue(effective, name)).value_or(box->minimum());
            box->setValue(static_cast<int>(std::min<std::int64_t>(value, box->maximum())));
        }
    }

private:
    QCheckBox* addCheckBox(QBoxLayout& layout, std::string_view name, std::string_view title)
    {
        QCheckBox* box = m_checkBoxes[name] = new QCheckBox(toQt(title));
        box->setObjectName(toQt(name));
        box->setToolTip("--set " + toQt(name) + "=true");
        layout.addWidget(box);
        connect(box, &QCheckBox::clicked, this,
                [this, name](bool on) { setSwitch(m_edits, name, on ? "true" : "false", m_own); });
        return box;
    }

    /// Where the switch may be `none`, that is the value below its minimum.
    QSpinBox* addSpinBox(QBoxLayout& layout, const inductor::Switch& entry)
    {
        const bool mayBeNone = entry.type == inductor::Switch::Type::OptionalCount;
        QSpinBox* box = m_spinBoxes[entry.name] = new QSpinBox;
        box->setObjectName(toQt(entry.name));
        box->setAccessibleName(toQt(entry.name));
        box->setRange(static_cast<int>(entry.minimum) - (mayBeNone ? 1 : 0), 99'999);
        box->setSpecialValueText(mayBeNone ? "None" : "");
        box->setKeyboardTracking(false);
        box->setFixedWidth(72);
        auto* label = new QLabel(toQt(entry.name));
        label->setMinimumWidth(1); // a long name must not widen the panel
        auto* row = makeRow(nullptr, {grown(label), box});
        layout.addLayout(row);
        connect(box, &QSpinBox::valueChanged, this, [this, &entry](int value) {
            setSwitch(m_edits, entry.name, value < entry.minimum ? "none" : std::to_string(value), m_own,
                      Edits::Merge::Yes);
        });
        return box;
    }

    Edits& m_edits;
    SwitchValues m_own;
    QWidget* m_ofJit = new QWidget;
    QWidget* m_ofInductor = new QWidget;
    QPushButton* m_reset =
        withRole(named(new QPushButton("Reset"), "resetSwitches", "Reset the switches to the preset's"), "link");
    std::map<std::string_view, QCheckBox*> m_checkBoxes;
    std::map<std::string_view, QSpinBox*> m_spinBoxes;
};

} // namespace

QWidget* makeFuserPicker(OpenDocument& document, Edits& edits)
{
    return new FuserPicker(document, edits);
}

QWidget* makeFuserSwitches(OpenDocument& document, Edits& edits)
{
    return new FuserSwitches(document, edits);
}

void applySwitches(Edits& edits, const SwitchValues& switches, const SwitchValues& own)
{
    FusionSettings fusion = edits.settings().fusion;
    for (const auto& [name, value] : switches)
        fusion = withEdit(fusion, name, value, own);
    edit(edits, "Apply Suggestion", std::move(fusion));
}

void choosePreset(Edits& edits, std::string_view name)
{
    edit(edits, "Choose Fuser", withPreset(edits.settings().fusion, name));
}

} // namespace fxlens
