#include "ui/window/WelcomePage.h"

#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"
#include "ui/window/FileActions.h"
#include "ui/window/Samples.h"

#include <QFileInfo>
#include <QMenu>

namespace fxlens {
namespace {

constexpr int ColumnWidth = 880;

QPushButton* addButton(QBoxLayout* layout, QString text, const char* role, const std::function<void()>& act)
{
    auto* button = withRole(new QPushButton(text.replace('&', "&&")), role);
    button->setCursor(Qt::PointingHandCursor);
    button->setAutoDefault(true); // so that Enter presses it
    QObject::connect(button, &QPushButton::clicked, button, act);
    layout->addWidget(button);
    return button;
}

void addQuestion(QBoxLayout* layout, OpenDocument& document, const Sample& sample)
{
    QPushButton* card = addButton(layout, {}, "card", [&document, &sample] { openSample(document, sample); });
    named(card, sample.file, sample.title)->setAccessibleDescription(sample.story);
    makeColumn(card, {withRole(new QLabel(sample.title), "headline"), makeNote(sample.story)}, QMargins(14, 8, 8, 8),
               0);
    for (QLabel* label : card->findChildren<QLabel*>()) {
        label->setFocusPolicy(Qt::NoFocus);
        label->setAttribute(Qt::WA_TransparentForMouseEvents);
    }
    card->setFixedHeight(58);
}

QBoxLayout* makeQuestions(OpenDocument& document)
{
    auto* layout = makeColumn(nullptr, {makeHeading("Try a question on a sample")}, {}, 8);
    for (const Sample& sample : questionSamples())
        addQuestion(layout, document, sample);
    QPushButton* more = addButton(layout, "More Samples", "", [] {});
    auto* menu = new QMenu(more);
    for (const Sample& sample : otherSamples())
        menu->addAction(sample.title, menu, [&document, &sample] { openSample(document, sample); });
    named(more, "moreSamples")->setMenu(menu);
    layout->setAlignment(more, Qt::AlignLeft);
    layout->addStretch();
    return layout;
}

QBoxLayout* makeOwnFiles(FileActions& files)
{
    auto* buttons = makeRow(nullptr, {}, {}, 8);
    addButton(buttons, "Open…", "primary", [&files] { files.chooseFiles(); });
    addButton(buttons, "Open Folder…", "", [&files] { files.chooseFolder(); });
    addButton(buttons, "Paste", "", [&files] { files.paste(); });
    buttons->addStretch();

    auto* recipes = withRole(new QLabel("# What it compiles, and its collectives\n"
                                        "fxlens record -- python train.py\n\n"
                                        "# Or PyTorch's own log\n"
                                        "TORCH_TRACE=traces python train.py\n\n"
                                        "# A model, which may be on the meta device\n"
                                        "fxlens.save(model, \"model.json\", args=inputs)"),
                             "code");
    recipes->setFont(monoFont(12));
    recipes->setTextInteractionFlags(Qt::TextSelectableByMouse);
    QLabel* hint = makeNote("Or drop a trace, a log, a profile, dumps, a printed FX graph, a .pt2 archive, "
                            "TorchScript IR, ONNX or DOT here.");
    auto* layout = makeColumn(nullptr, {makeHeading("Open your own"), buttons, hint, recipes}, {}, 8);

    auto* recent = makeColumn(nullptr, {}, {}, 0);
    const QStringList paths = files.recentFiles().mid(0, 4);
    if (!paths.isEmpty()) {
        layout->addSpacing(6);
        layout->addWidget(makeHeading("Recent"));
    }
    for (const QString& path : paths)
        addButton(recent, displayed(QFileInfo(path).fileName().toStdString(), 40), "link", [&files, path] {
            files.open({path});
        })->setToolTip(plainTooltip(path));
    layout->addLayout(recent);
    layout->addStretch();
    return layout;
}

} // namespace

QWidget* makeWelcomePage(OpenDocument& document, FileActions& files)
{
    auto* page = named(new QWidget, "welcome");
    auto* column = new QWidget;
    column->setMaximumWidth(ColumnWidth);
    makeColumn(column, {withRole(new QLabel("See what your PyTorch program does"), "title"), fixedRoom(14),
                        makeRow(nullptr, {grown(makeQuestions(document)), grown(makeOwnFiles(files))}, {}, 40)});
    makeColumn(page, {spareRoom(2), makeRow(nullptr, {spareRoom(), grown(column), spareRoom()}), spareRoom(3)});
    return page;
}

} // namespace fxlens
