#include "ui/window/WelcomePage.h"

#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"
#include "ui/window/FileActions.h"
#include "ui/window/Samples.h"

#include <QFileInfo>
#include <QLabel>
#include <QPushButton>
#include <QVBoxLayout>

namespace fxlens {
namespace {

constexpr int ColumnWidth = 660;

QPushButton* addButton(QBoxLayout* layout, QString text, const char* role, const std::function<void()>& act)
{
    auto* button = new QPushButton(text.replace('&', "&&"));
    button->setProperty("role", role);
    button->setCursor(Qt::PointingHandCursor);
    QObject::connect(button, &QPushButton::clicked, button, act);
    layout->addWidget(button);
    return button;
}

void addRecipe(QBoxLayout* layout, const QString& heading, const QString& code)
{
    auto* label = new QLabel(code);
    label->setTextFormat(Qt::PlainText);
    label->setProperty("role", "code");
    label->setFont(monoFont(12));
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    layout->addSpacing(10);
    layout->addWidget(makeHeading(heading));
    layout->addWidget(label);
}

QBoxLayout* makeLists(OpenDocument& document, FileActions& files)
{
    auto* samples = new QVBoxLayout;
    samples->setSpacing(1);
    samples->addWidget(makeHeading("Samples"));
    samples->addSpacing(4);
    for (const Sample& sample : allSamples())
        addButton(samples, sample.title, "link", [&document, sample] {
            openSample(document, sample);
        })->setObjectName(sample.file);
    samples->addStretch();

    auto* recent = new QVBoxLayout;
    recent->setSpacing(1);
    const QStringList paths = files.recentFiles().mid(0, 4);
    if (!paths.isEmpty())
        recent->addWidget(makeHeading("Recent"));
    recent->addSpacing(4);
    for (const QString& path : paths)
        addButton(recent, displayed(QFileInfo(path).fileName().toStdString(), 40), "link", [&files, path] {
            files.open({path});
        })->setToolTip(plainTooltip(path));
    recent->addStretch();

    auto* lists = new QHBoxLayout;
    lists->addLayout(samples, 1);
    lists->addLayout(recent, 1);
    return lists;
}

} // namespace

WelcomePage::WelcomePage(OpenDocument& document, FileActions& files)
{
    setObjectName("welcome");
    auto* column = new QWidget;
    column->setFixedWidth(ColumnWidth);
    auto* layout = new QVBoxLayout(column);
    auto* title = new QLabel("Open a PyTorch graph");
    title->setProperty("role", "title");
    layout->addWidget(title);
    layout->addWidget(makeNote(
        "Drop or paste a printed FX graph, a log, a trace folder, a .pt2 archive, TorchScript IR, ONNX or DOT."));
    layout->addSpacing(6);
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

    auto* page = new QVBoxLayout(this);
    page->addStretch(2);
    page->addWidget(column, 0, Qt::AlignHCenter);
    page->addStretch(3);
}

} // namespace fxlens
