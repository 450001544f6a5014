#include "ui/panels/ScriptPreview.h"

#include "core/base/Error.h"
#include "core/workspace/Script.h"
#include "ui/scene/QtText.h"
#include "ui/scene/Theme.h"
#include "ui/session/OpenDocument.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QShortcut>
#include <QVBoxLayout>

namespace fxlens {

ScriptPreview::ScriptPreview(OpenDocument& document, QWidget* parent)
    : LensPanel(document)
    , m_text(new QPlainTextEdit)
{
    setParent(parent, Qt::Dialog);
    setObjectName("scriptPreview");
    setWindowTitle("Python Script");
    resize(720, 420);
    new QShortcut(Qt::Key_Escape, this, this, &QWidget::close);
    m_text->setObjectName("script");
    m_text->setAccessibleName("Python script");
    m_text->setReadOnly(true);
    m_text->setFont(monoFont(12));
    m_text->setLineWrapMode(QPlainTextEdit::NoWrap);
    auto* copy = new QPushButton("Copy");
    copy->setObjectName("copyScript");
    copy->setProperty("role", "primary");
    auto* layout = new QVBoxLayout(this);
    layout->addWidget(m_text);
    layout->addWidget(copy, 0, Qt::AlignRight);
    connect(copy, &QPushButton::clicked, this, [this, copy] {
        QGuiApplication::clipboard()->setText(m_text->toPlainText());
        copy->setText("Copied");
    });
    connect(m_text, &QPlainTextEdit::textChanged, copy, [copy] { copy->setText("Copy"); });
}

void ScriptPreview::refresh()
{
    try {
        const Loaded& own = m_document.ownGraph();
        m_text->setPlainText(toQt(pythonScript(*own.analysis, own.model->graph.info)));
    } catch (const Error& error) {
        m_text->setPlainText("# " + displayed(error.what()));
    }
}

void showScriptPreview(OpenDocument& document, QWidget& widget)
{
    QWidget* preview = widget.window()->findChild<QWidget*>("scriptPreview");
    if (!preview)
        preview = new ScriptPreview(document, widget.window());
    preview->show();
    preview->raise();
}

} // namespace fxlens
