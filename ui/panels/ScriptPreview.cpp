#include "ui/panels/ScriptPreview.h"

#include "core/base/Error.h"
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

/// A window with the Python that applies the settings. It follows each edit, and has a Copy button.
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
        makeColumn(this, {m_text, {copy, 0, Qt::AlignRight}});
        connect(copy, &QPushButton::clicked, this, [this, copy] {
            QGuiApplication::clipboard()->setText(m_text->toPlainText());
            copy->setText("Copied");
        });
        connect(m_text, &QPlainTextEdit::textChanged, copy, [copy] { copy->setText("Copy"); });
    }

protected:
    void refresh() override
    {
        try {
            const Loaded& own = m_document.ownGraph();
            m_text->setPlainText(toQt(pythonScript(*own.analysis, own.model->graph.info)));
        } catch (const Error& error) {
            m_text->setPlainText("# " + displayed(error.what()));
        }
    }

private:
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
