#include "ui/panels/fusion/FuserControls.h"

#include "core/lenses/fusion/FusionLens.h"
#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"
#include "ui/session/Edits.h"
#include "ui/session/OpenDocument.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QLabel>
#include <QPushButton>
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

/// A switch that is put back to the preset's value is no longer an edit.
void setSwitch(Edits& edits, std::string_view name, std::string_view value, Edits::Merge merge = Edits::Merge::No)
{
    FusionSettings fusion = edits.settings().fusion;
    fusion.switches.erase(std::string(name));
    edit(edits, "Set " + toQt(name), switchValue(fusion, name) == value ? fusion : withSwitch(fusion, name, value),
         merge);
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

QVBoxLayout* makeColumn(QWidget* owner)
{
    auto* layout = new QVBoxLayout(owner);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    return layout;
}

void addExplanation(QVBoxLayout& layout, QWidget& control, std::string_view text, int indent)
{
    QLabel* note = makeNote(toQt(text));
    note->setContentsMargins(indent, 0, 0, 6);
    control.setAccessibleDescription(note->text());
    layout.addWidget(note);
}

} // namespace

void choosePreset(Edits& edits, std::string_view name)
{
    edit(edits, "Choose Fuser", withPreset(edits.settings().fusion, name));
}

FuserPicker::FuserPicker(OpenDocument& document, Edits& edits)
    : LensPanel(document)
    , m_edits(edits)
    , m_preset(makeChoice("fuserPreset", "Fuser preset"))
    , m_device(makeChoice("fuserDevice", "Device to predict for"))
    , m_compared(makeChoice("comparedPreset", "Preset to mark the differences from"))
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
    connect(m_device, &QComboBox::activated, this,
            [this](int index) { setSwitch(m_edits, DeviceSwitch, DeviceNames.at(static_cast<std::size_t>(index))); });
    connect(m_compared, &QComboBox::activated, this, [this] {
        FusionSettings fusion = m_edits.settings().fusion;
        fusion.comparedPreset = chosenIn(*m_compared);
        edit(m_edits, "Compare Fusers", std::move(fusion));
    });
}

void FuserPicker::refresh()
{
    const FusionSettings& settings = m_edits.settings().fusion;
    const auto& result = m_document.analysis()->result<FusionResult>();
    m_preset->setItemText(0, result.isDefault ? toQt(concat("Default · ", result.preset)) : "Default");
    showPreset(*m_preset, settings.preset);
    showPreset(*m_compared, settings.comparedPreset);
    m_device->setCurrentIndex(static_cast<int>(Switches(settings).device));
}

FuserSwitches::FuserSwitches(OpenDocument& document, Edits& edits)
    : LensPanel(document)
    , m_edits(edits)
    , m_ofJit(new QWidget)
    , m_ofInductor(new QWidget)
    , m_reset(new QPushButton("Reset"))
{
    constexpr int CheckBoxIndent = 21;
    QVBoxLayout* jit = makeColumn(m_ofJit);
    for (const JitSwitchInfo& entry : jitSwitches())
        addExplanation(*jit, *addCheckBox(*jit, entry.name, entry.title), entry.explanation, CheckBoxIndent);
    QVBoxLayout* compiler = makeColumn(m_ofInductor);
    for (const inductor::Switch& entry : inductor::switches()) {
        if (entry.type == inductor::Switch::Type::Bool)
            addExplanation(*compiler, *addCheckBox(*compiler, entry.name, entry.name), entry.explanation,
                           CheckBoxIndent);
        else
            addExplanation(*compiler, *addSpinBox(*compiler, entry), entry.explanation, 0);
    }
    m_reset->setObjectName("resetSwitches");
    m_reset->setAccessibleName("Reset the switches to the preset's");
    m_reset->setProperty("role", "link");

    QVBoxLayout* layout = makeColumn(this);
    auto* title = new QHBoxLayout;
    title->addWidget(makeHeading("Switches"), 1);
    title->addWidget(m_reset);
    title->addStrut(m_reset->sizeHint().height());
    layout->addLayout(title);
    layout->addWidget(m_ofJit);
    layout->addWidget(m_ofInductor);
    connect(m_reset, &QPushButton::clicked, this, [this] {
        FusionSettings fusion = m_edits.settings().fusion;
        std::erase_if(fusion.switches, [](const auto& entry) { return entry.first != DeviceSwitch; });
        edit(m_edits, "Reset Switches", std::move(fusion));
    });
}

QCheckBox* FuserSwitches::addCheckBox(QVBoxLayout& layout, std::string_view name, std::string_view title)
{
    QCheckBox* box = m_checkBoxes[name] = new QCheckBox(toQt(title));
    box->setObjectName(toQt(name));
    box->setToolTip("--set " + toQt(name) + "=true");
    layout.addWidget(box);
    connect(box, &QCheckBox::clicked, this, [this, name](bool on) { setSwitch(m_edits, name, on ? "true" : "false"); });
    return box;
}

/// Where the switch may be `none`, that is the value below its minimum.
QSpinBox* FuserSwitches::addSpinBox(QVBoxLayout& layout, const inductor::Switch& entry)
{
    const bool mayBeNone = entry.type == inductor::Switch::Type::OptionalCount;
    QSpinBox* box = m_spinBoxes[entry.name] = new QSpinBox;
    box->setObjectName(toQt(entry.name));
    box->setAccessibleName(toQt(entry.name));
    box->setRange(static_cast<int>(entry.minimum) - (mayBeNone ? 1 : 0), 99'999);
    box->setSpecialValueText(mayBeNone ? "None" : "");
    box->setKeyboardTracking(false);
    auto* row = new QHBoxLayout;
    row->addWidget(new QLabel(toQt(entry.name)), 1);
    row->addWidget(box);
    layout.addLayout(row);
    connect(box, &QSpinBox::valueChanged, this, [this, &entry](int value) {
        setSwitch(m_edits, entry.name, value < entry.minimum ? "none" : std::to_string(value), Edits::Merge::Yes);
    });
    return box;
}

void FuserSwitches::refresh()
{
    const FusionSettings& settings = m_edits.settings().fusion;
    const bool compiles = m_document.analysis()->result<FusionResult>().preset == InductorPreset;
    (compiles ? m_ofJit : m_ofInductor)->hide();
    (compiles ? m_ofInductor : m_ofJit)->show();
    m_reset->setVisible(settings.switches.size() > settings.switches.count(std::string(DeviceSwitch)));
    for (const auto& [name, box] : m_checkBoxes)
        box->setChecked(switchValue(settings, name) == "true");
    for (const auto& [name, box] : m_spinBoxes) {
        const QSignalBlocker quiet(box);
        const std::int64_t value = toInteger(switchValue(settings, name)).value_or(box->minimum());
        box->setValue(static_cast<int>(std::min<std::int64_t>(value, box->maximum())));
    }
}

} // namespace fxlens
