#include "ui/canvas/NoteDialog.h"

#include "core/layout/view/Anchors.h"
#include "ui/canvas/Canvas.h"
#include "ui/scene/QtText.h"
#include "ui/session/Edits.h"
#include "ui/session/NoteEdits.h"

#include <QDialog>
#include <QKeyEvent>
#include <QLabel>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QVBoxLayout>

namespace fxlens {
namespace {

/// Enter accepts, and Shift+Enter starts a line.
class TextField : public QPlainTextEdit
{
public:
    explicit TextField(QDialog& dialog)
        : m_dialog(dialog)
    {
        setObjectName("noteText");
        setFont(shaped(font()));
        setTabChangesFocus(true);
    }

protected:
    void keyPressEvent(QKeyEvent* event) override
    {
        if (event->key() != Qt::Key_Return && event->key() != Qt::Key_Enter)
            QPlainTextEdit::keyPressEvent(event);
        else if (event->modifiers() & Qt::ShiftModifier)
            insertPlainText("\n");
        else
            m_dialog.accept();
    }

private:
    QDialog& m_dialog;
};

void askForText(Canvas& canvas, const QString& title, const QString& prompt, const std::string& text,
                const std::function<void(const std::string&)>& use)
{
    auto* dialog = new QDialog(canvas.window());
    dialog->setObjectName("noteDialog");
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(title);
    dialog->resize(420, 190);

    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(prompt);
    auto* field = new TextField(*dialog);
    field->setAccessibleName(prompt);
    field->setPlainText(toQt(text));
    field->selectAll();
    auto* hint = new QLabel("Shift+Enter starts a new line.");
    hint->setProperty("role", "note");
    auto* cancel = new QPushButton("Cancel");
    auto* done = new QPushButton("Done");
    done->setProperty("role", "primary");
    done->setDefault(true);

    auto* buttons = new QHBoxLayout;
    buttons->addWidget(hint, 1);
    buttons->addWidget(cancel);
    buttons->addWidget(done);
    auto* layout = new QVBoxLayout(dialog);
    layout->addWidget(label);
    layout->addWidget(field);
    layout->addLayout(buttons);

    QObject::connect(cancel, &QPushButton::clicked, dialog, &QDialog::reject);
    QObject::connect(done, &QPushButton::clicked, dialog, &QDialog::accept);
    QObject::connect(dialog, &QDialog::accepted, &canvas,
                     [field, use] { use(field->toPlainText().trimmed().toStdString()); });
    dialog->open();
}

QString promptFor(const Anchor& anchor)
{
    return "Note on " + displayed(describeAnchor(anchor), 56);
}

} // namespace

void askForNewNote(Canvas& canvas, const Anchor& anchor)
{
    askForText(canvas, "Add Note", promptFor(anchor), {},
               [&document = canvas.document(), &edits = canvas.edits(), &view = canvas.view(),
                anchor](const std::string& text) {
                   if (!text.empty())
                       addNote(document, edits, view, anchor, text);
               });
}

void askToEditNote(Canvas& canvas, std::size_t index)
{
    Edits& edits = canvas.edits();
    const Note& note = edits.settings().annotations.notes.at(index);
    askForText(canvas, "Edit Note", promptFor(note.anchor), note.text, [&edits, index](const std::string& text) {
        if (text.empty())
            removeNote(edits, index);
        else
            setNoteText(edits, index, text);
    });
}

void askForTitle(Canvas& canvas)
{
    Edits& edits = canvas.edits();
    askForText(canvas, "Title", "Title of the diagram", edits.settings().annotations.title,
               [&edits](const std::string& title) { setDiagramTitle(edits, title); });
}

} // namespace fxlens
