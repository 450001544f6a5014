#include "ui/panels/NodeField.h"

#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"

#include <QCompleter>
#include <QStringListModel>

namespace fxlens {

NodeField::NodeField(OpenDocument& document, const QString& name)
    : m_document(document)
{
    setObjectName(name);
    setAccessibleName(name);
    setPlaceholderText("node name");
    // The list is filled as the user types, since a graph may have a million names.
    auto* names = new QStringListModel(this);
    setCompleter(new QCompleter(names, this));
    connect(this, &QLineEdit::textEdited, this,
            [this, names](const QString& text) { names->setStringList(namesLike(text)); });
    connect(&document, &OpenDocument::modelChanged, this, &QLineEdit::clear);
}

NodeId NodeField::node() const
{
    return m_document.model() ? m_document.model()->graph.find(text().trimmed().toStdString()) : NodeId();
}

QStringList NodeField::namesLike(const QString& start) const
{
    constexpr qsizetype MostNames = 50;
    const Graph& graph = m_document.model()->graph;
    const std::string wanted = start.toStdString();
    QStringList names;
    for (const NodeId node : graph.nodes()) {
        if (names.size() < MostNames && graph.name(node).starts_with(wanted))
            names << toQt(graph.name(node));
    }
    return names == QStringList{start} ? QStringList() : names;
}

} // namespace fxlens
