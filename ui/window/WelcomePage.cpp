#include "ui/window/WelcomePage.h"

#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"
#include "ui/window/FileActions.h"
#include "ui/window/Samples.h"

#include <QFileInfo>

namespace fxlens {
namespace {

constexpr int ColumnWidth = 660;

QPushButton* addButton(QBoxLayout* layout, QString text, const char* role, const std::function<void()>& act)
{
    auto* button = withRole(new QPushButton(text.replace('&', "&&")), role);
    button->setCursor(Qt::PointingHandCursor);
    QObject::connect(button, &QPushButton::clicked, button, act);
    layout->addWidget(button);
    return button;
}

void addRecipe(QBoxLayout* layout, const QString& heading, const QString& code)
{
    auto* label = withRole(new QLabel(code), "code");
    label->setTextFormat(Qt::PlainText);
    label->setFont(monoFont(12));
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    layout->addSpacing(10);
    layout->addWidget(makeHeading(heading));
    layout->addWidget(label);
}

QBoxLayout* makeLists(OpenDocument& document, FileActions& files)
{
    auto* samples = makeColumn(nullptr, {makeHeading("Samples"), fixedRoom(4)}, {}, 1);
    for (const Sample& sample : allSamples())
        addButton(samples, sample.title, "link", [&document, sample] {
            openSample(document, sample);
        })->setObjectName(sample.file);
    samples->addStretch();

    auto* recent = makeColumn(nullptr, {}, {}, 1);
    const QStringList paths = files.recentFiles().mid(0, 4);
    if (!paths.isEmpty())
        recent->addWidget(makeHeading("Recent"));
    recent->addSpacing(4);
    for (const QString& path : paths)
        addButton(recent, displayed(QFileInfo(path).fileName().toStdString(), 40), "link", [&files, path] {
            files.open({path});
        })->setToolTip(plainTooltip(path));
    recent->addStretch();

    return makeRow(nullptr, {grown(samples), grown(recent)});
}

} // namespace

QWidget* makeWelcomePage(OpenDocument& document, FileActions& files)
{
    auto* page = named(new QWidget, "welcome");
    auto* column = new QWidget;
    column->setFixedWidth(ColumnWidth);
    auto* title = withRole(new QLabel("Open a PyTorch graph"), "title");
    QLabel* hint = makeNote(
        "Drop or paste a printed FX graph, a log, a trace folder, a .pt2 archive, TorchScript IR, ONNX or DOT.");
    auto* layout = makeColumn(column, {title, hint, fixedRoom(6)});
    auto* buttons = new QHBoxLayout;
    addButton(buttons, "Open…", "primary", [&files] { files.chooseFiles(); });
    addButton(buttons, "Paste", "", [&files] { files.paste(); });
    buttons->addStretch();
    layout->addLayout(buttons);

    addRecipe(layout, "From a model",
              "gm = torch.export.export(model, example_inputs).graph_module\ngm.print_readable(include_device=True)");
    addRecipe(layout, "From torch.compile", "TORCH_LOGS=graph_code,aot_graphs python train.py 2> graphs.log");
    layout->addSpacing(14);
    layout->addLayout(makeLists(document, files));

    makeColumn(page, {spareRoom(2), {column, 0, Qt::AlignHCenter}, spareRoom(3)});
    return page;
}

} // namespace fxlens
