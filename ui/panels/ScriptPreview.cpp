#include "ui/panels/ScriptPreview.h"

#include "core/base/Error.h"
#include "core/workspace/OutputFile.h"
#include "core/workspace/Script.h"
#include "ui/panels/LensPanel.h"
#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QPlainTextEdit>

namespace fxlens {
namespace {

/// A window with the Python that applies the settings. It follows each edit, and can be copied or saved.
class ScriptPreview : public LensPanel
{
public:
    ScriptPreview(OpenDocument& document, QWidget* parent)
        : LensPanel(document)
    {
        setObjectName("scriptPreview");
        floatAbove(*this, parent, "Python Script", {720, 420});
        m_text->setReadOnly(true);
        m_text->setFont(monoFont(12));
        m_text->setLineWrapMode(QPlainTextEdit::NoWrap);
        auto* copy = withRole(named(new QPushButton("Copy"), "copyScript"), "primary");
        m_outcome->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        makeColumn(this, {grown(m_text), makeRow(nullptr, {grown(m_outcome), m_save, copy})});
        m_save->setShortcut(QKeySequence::Save);
        connect(m_save, &QPushButton::clicked, this, &ScriptPreview::save);
        connect(copy, &QPushButton::clicked, this, [this, copy] {
            QGuiApplication::clipboard()->setText(m_text->toPlainText());
            copy->setText("Copied");
        });
        connect(m_text, &QPlainTextEdit::textChanged, this, [this, copy] {
            copy->setText("Copy");
            m_outcome->clear();
        });
    }

protected:
    void refresh() override
    {
        try {
            const Loaded& own = m_document.ownGraph();
            m_text->setPlainText(toQt(pythonScript(*own.analysis, own.model->graph.info)));
            m_save->setEnabled(true);
        } catch (const Error& error) {
            m_text->setPlainText("# " + displayed(error.what()));
            m_save->setEnabled(false);
        }
    }

private:
    void save()
    {
        const QString path = askWhereToSave(this, "Save Python Script", "Python", "py", {}, "fxlens_settings.py");
        if (path.isEmpty())
            return;
        try {
            const Loaded& own = m_document.ownGraph();
            writeFile({path.toStdString(), FileKind::Script, m_document.inputs()},
                      pythonScript(*own.analysis, own.model->graph.info));
            m_outcome->setText("Saved " + path);
        } catch (const Error& error) {
            m_outcome->setText("Not saved. " + displayed(error.describe()));
        }
    }

    QPushButton* m_save = named(new QPushButton("Save…"), "saveScript");
    QLabel* m_outcome = named(makeNote(), "scriptOutcome");
    QPlainTextEdit* m_text = named(new QPlainTextEdit, "script", "Python script");
};

} // namespace

void showScriptPreview(OpenDocument& document, QWidget& widget)
{
    QWidget* preview = widget.window()->findChild<QWidget*>("scriptPreview");
    if (!preview)
        preview = new ScriptPreview(document, widget.window());
    preview->show();
    preview->raise();
}

QPushButton* makeScriptLink(OpenDocument& document)
{
    auto* link = withRole(new QPushButton("Python Script…"), "link");
    QObject::connect(link, &QPushButton::clicked, link, [&document, link] { showScriptPreview(document, *link); });
    return link;
}

} // namespace fxlens
