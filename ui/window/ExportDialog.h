#pragma once

#include "core/workspace/FileKind.h"
#include "ui/export/Sheet.h"
#include "ui/session/Job.h"

#include <QDialog>

class QCheckBox;
class QComboBox;
class QDoubleSpinBox;
class QFormLayout;
class QLabel;
class QLineEdit;
class QPushButton;

namespace fxlens {

class Canvas;
class PictureActions;
class Edits;
class OpenDocument;
class View;
class SheetPreview;

/// Chooses what an exported picture shows, with a preview. The choices are the view's, so a workspace keeps them.
class ExportDialog : public QDialog
{
public:
    ExportDialog(Canvas& canvas, PictureActions& pictures);

protected:
    void showEvent(QShowEvent* event) override;

private:
    [[nodiscard]] QWidget* makeForm();
    [[nodiscard]] QLayout* makeButtons();
    [[nodiscard]] FileKind format() const;
    void showChoices();
    void takeChoices();
    void updatePreview();
    void describe(const Sheet& sheet);
    void showStatus(const QString& text, bool isProblem);
    void chooseFile();

    OpenDocument& m_document;
    Edits& m_edits;
    View& m_view;
    PictureActions& m_pictures;
    Job m_previewJob;
    SheetPreview* m_preview;
    QFormLayout* m_form = nullptr;
    QLineEdit* m_title;
    QComboBox* m_scope;
    QComboBox* m_lens;
    QComboBox* m_background;
    QCheckBox* m_legend;
    QCheckBox* m_notes;
    QCheckBox* m_findings;
    QCheckBox* m_source;
    QComboBox* m_format;
    QDoubleSpinBox* m_scale;
    QLabel* m_status;
    QPushButton* m_save;
};

} // namespace fxlens
