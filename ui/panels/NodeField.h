#pragma once

#include "core/graph/Graph.h"

#include <QLineEdit>

namespace fxlens {

class OpenDocument;

/// A field for the name of a node of the open graph, with completion.
class NodeField : public QLineEdit
{
public:
    NodeField(OpenDocument& document, const QString& name);

    /// Invalid if no node has the name.
    [[nodiscard]] NodeId node() const;

private:
    [[nodiscard]] QStringList namesLike(const QString& start) const;

    OpenDocument& m_document;
};

} // namespace fxlens
