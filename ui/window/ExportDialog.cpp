#include "ui/window/ExportDialog.h"

#include "core/base/Error.h"
#include "core/workspace/FileKind.h"
#include "ui/canvas/Canvas.h"
#include "ui/export/Export.h"
#include "ui/export/Sheet.h"
#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"
#include "ui/session/Edits.h"
#include "ui/session/Job.h"
#include "ui/session/NoteEdits.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"
#include "ui/window/LensChoice.h"
#include "ui/window/PictureActions.h"
#include "ui/window/SheetPreview.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDialog>
#include <QDoubleSpinBox>
#include <QFileInfo>
#include <QFormLayout>
#include <QLineEdit>
#include <QStyle>

namespace fxlens {
namespace {

template <typename Widget>
Widget* exportField(Widget* widget, const QString& name)
{
    return named(widget, "export" + name, name);
}

QComboBox* makeChoice(const QString& name, const QStringList& items)
{
    auto* choice = exportField(new QComboBox, name);
    choice->addItems(items);
    return choice;
}

QStringList lensTitles()
{
    QStringList titles{"Structure"};
    for (const Lens& lens : allLenses())
        titles << toQt(lens.title);
    return titles;
}

class ExportDialog : public QDialog
{
public:
    ExportDialog(Canvas& canvas, PictureActions& pictures)
        : QDialog(canvas.window())
        , m_document(canvas.document())
        , m_edits(canvas.edits())
        , m_view(canvas.view())
        , m_pictures(pictures)
    {
        setObjectName("exportDialog");
        setWindowTitle("Export Diagram");
        resize(QSize(1000, 640).boundedTo(canvas.window()->size()));
        auto* columns = makeRow(nullptr, {grown(m_preview), makeForm()}, {}, 16);
        makeColumn(this, {grown(columns), makeButtons()}, QMargins(16, 16, 16, 14), 12);

        connect(m_title, &QLineEdit::textEdited, this,
                [this](const QString& title) { setDiagramTitle(m_edits, title.toStdString()); });
        connect(m_lens, &QComboBox::currentIndexChanged, this, [this](int index) { m_view.setLens(lensAt(index)); });
        for (QComboBox* choice : {m_scope, m_background, m_format})
            connect(choice, &QComboBox::currentIndexChanged, this, &ExportDialog::takeChoices);
        for (QCheckBox* box : {m_legend, m_notes, m_findings, m_source})
            connect(box, &QCheckBox::toggled, this, &ExportDialog::takeChoices);
        connect(m_scale, &QDoubleSpinBox::valueChanged, this, &ExportDialog::takeChoices);
        connect(&m_view, &View::sceneChanged, this, &ExportDialog::updatePreview);
        // After a file dialog on top of this one, some window managers give the keyboard to nobody.
        connect(this, &QDialog::finished, parentWidget(), &QWidget::activateWindow, Qt::QueuedConnection);
        m_preview->onResize = [this] { updatePreview(); };
        connect(&m_previewJob, &Job::failed, this, [this](const QString& message) {
            m_preview->setImage({});
            showStatus(message, true);
        });
    }

protected:
    void showEvent(QShowEvent* event) override
    {
        QDialog::showEvent(event);
        showChoices();
        updatePreview();
    }

private:
    [[nodiscard]] QWidget* makeForm()
    {
        m_title->setPlaceholderText("The graph's name");
        m_title->setFont(shaped(m_title->font()));
        m_scale->setRange(0, 20);
        m_scale->setDecimals(3);
        m_scale->setSingleStep(0.5);
        m_scale->setSpecialValueText("Automatic");
        m_scale->setKeyboardTracking(false);
        m_status->setObjectName("exportStatus");

        auto* panel = new QWidget;
        panel->setFixedWidth(290);
        m_form = new QFormLayout(panel);
        m_form->setContentsMargins({});
        m_form->setVerticalSpacing(9);
        m_form->addRow("&Title", m_title);
        m_form->addRow("&Draw", m_scope);
        m_form->addRow("L&ens", m_lens);
        m_form->addRow("&Background", m_background);
        m_form->addRow("With", m_legend);
        m_form->addRow("", m_notes);
        m_form->addRow("", m_findings);
        m_form->addRow("&Format", m_format);
        m_form->addRow("", m_source);
        m_form->addRow("Sc&ale", m_scale);
        m_form->addRow(m_status);
        return panel;
    }

    [[nodiscard]] QLayout* makeButtons()
    {
        auto* copy = exportField(new QPushButton("&Copy as Image"), "Copy");
        auto* close = new QPushButton("Close");
        m_save->setProperty("role", "primary");
        m_save->setDefault(true);
        connect(copy, &QPushButton::clicked, this, [this] {
            m_pictures.copyImage();
            accept();
        });
        connect(close, &QPushButton::clicked, this, &QDialog::reject);
        connect(m_save, &QPushButton::clicked, this, &ExportDialog::chooseFile);
        auto* buttons = makeRow(nullptr, {spareRoom()});
        for (QPushButton* button : {close, copy, m_save})
            buttons->addWidget(button);
        return buttons;
    }

    [[nodiscard]] FileKind format() const
    {
        const QString name = m_format->currentText();
        return name == "HTML" ? FileKind::Html : pictureKindOf("." + name.toStdString());
    }

    void showChoices()
    {
        const PictureOptions options = m_view.picture();
        m_title->setText(toQt(m_edits.settings().annotations.title));
        m_lens->setCurrentIndex(positionOf(m_view.lens()));
        m_lens->setEnabled(!m_document.comparison());
        m_scope->setCurrentIndex(static_cast<int>(options.scope));
        m_background->setCurrentIndex(static_cast<int>(options.background));
        m_legend->setChecked(options.legend);
        m_notes->setChecked(options.notes);
        m_findings->setChecked(options.findings);
        m_source->setChecked(options.source);
        m_scale->setValue(options.scale.value_or(0));
        takeChoices();
    }

    void takeChoices()
    {
        m_form->setRowVisible(m_scale, format() == FileKind::Png);
        const bool isPage = format() == FileKind::Html;
        m_form->setRowVisible(m_source, isPage || format() == FileKind::Svg);
        m_source->setText(isPage ? "Source c&ode in details" : "Source code in t&ooltips");
        m_scope->setEnabled(!isPage);
        if (isPage)
            m_scope->setCurrentIndex(0);
        m_view.setPicture({static_cast<PictureOptions::Scope>(m_scope->currentIndex()),
                           static_cast<PictureOptions::Background>(m_background->currentIndex()), m_legend->isChecked(),
                           m_notes->isChecked(), m_findings->isChecked(),
                           m_scale->value() > 0 ? std::optional(m_scale->value()) : std::nullopt, std::nullopt,
                           m_source->isChecked()});
        updatePreview();
    }

    void updatePreview()
    {
        if (!isVisible() || !m_view.scene())
            return;
        m_previewJob.start([this, makeSheet = m_pictures.sheetMaker(), room = m_preview->room(),
                            ratio = devicePixelRatio()](const std::stop_token& stop) {
            const auto sheet = makeSheet(stop);
            const double scale =
                std::min({1.0, room.width() / sheet->size().width(), room.height() / sheet->size().height()});
            QImage image = imageOf(*sheet, scale * ratio, sheet->scene().layout().view.boxes.size() < 300);
            image.setDevicePixelRatio(ratio);
            return [this, sheet, image] {
                m_preview->setImage(image);
                describe(*sheet);
            };
        });
    }

    void describe(const Sheet& sheet)
    {
        const auto pixels = [&](double scale) {
            return toQt(concat(withCommas(std::lround(sheet.size().width() * scale)), " × ",
                               withCommas(std::lround(sheet.size().height() * scale)), " pixels"));
        };
        try {
            switch (format()) {
            case FileKind::Svg:
                return showStatus(pixels(1) + ", with text and tooltips.", false);
            case FileKind::Png:
                return showStatus(pixels(pngScale(sheet)) + '.', false);
            case FileKind::Pdf:
                return showStatus(toQt(counted(pdfPages(sheet).size(), "page")) + ", with text that can be selected.",
                                  false);
            case FileKind::Html:
                if (m_document.comparison())
                    return showStatus("a comparison can be exported only as a picture", true);
                return showStatus("One page about the whole program, for any browser: the Overview, the findings, "
                                  "the notes, and every graph in every lens.",
                                  false);
            default:
                return showStatus("Graphviz will lay it out anew, so it will differ from this preview.", false);
            }
        } catch (const Error& error) {
            showStatus(QString(error.what()).remove("--"), true);
        }
    }

    void showStatus(const QString& text, bool isProblem)
    {
        m_status->setText(isProblem ? text.left(1).toUpper() + text.mid(1) + '.' : text);
        m_status->setProperty("role", isProblem ? "problem" : "note");
        m_status->style()->polish(m_status);
        m_save->setEnabled(!isProblem);
    }

    void chooseFile()
    {
        const QString suffix = m_format->currentText().toLower();
        const QFileInfo source(m_document.paths().empty() ? "graph" : toQt(m_document.paths().front()));
        const QString path =
            askWhereToSave(this, "Export Diagram", m_format->currentText(), suffix, source.absolutePath(),
                           source.baseName() + (suffix == "html" ? "-report." : "-diagram.") + suffix);
        if (path.isEmpty())
            return;
        m_pictures.exportTo(path);
        accept();
    }

    OpenDocument& m_document;
    Edits& m_edits;
    View& m_view;
    PictureActions& m_pictures;
    Job m_previewJob;
    SheetPreview* m_preview = new SheetPreview;
    QFormLayout* m_form = nullptr;
    QLineEdit* m_title = exportField(new QLineEdit, "Title");
    QComboBox* m_scope = makeChoice("Scope", {"The whole graph", "What the window shows", "The selection"});
    QComboBox* m_lens = makeChoice("Lens", lensTitles());
    QComboBox* m_background = makeChoice("Background", {"Light", "Dark", "Transparent"});
    QCheckBox* m_legend = exportField(new QCheckBox("&Legend"), "Legend");
    QCheckBox* m_notes = exportField(new QCheckBox("&Notes and highlights"), "Notes");
    QCheckBox* m_findings = exportField(new QCheckBox("F&indings"), "Findings");
    QCheckBox* m_source = exportField(new QCheckBox("Source code in t&ooltips"), "Source");
    QComboBox* m_format = makeChoice("Format", {"SVG", "PNG", "PDF", "DOT", "HTML"});
    QDoubleSpinBox* m_scale = exportField(new QDoubleSpinBox, "Scale");
    QLabel* m_status = makeNote();
    QPushButton* m_save = exportField(new QPushButton("&Save…"), "Save");
};

} // namespace

QDialog* makeExportDialog(Canvas& canvas, PictureActions& pictures)
{
    return new ExportDialog(canvas, pictures);
}

} // namespace fxlens
