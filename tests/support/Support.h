#pragma once

#include "core/graph/Document.h"

#include <QStringList>

namespace fxlens::test {

/// The path of a file of the source tree.
[[nodiscard]] QString sourcePath(const QString& relative);
/// The path of a file under tests/fixtures.
[[nodiscard]] QString fixturePath(const QString& name);
/// The path of a file in the folder of real PyTorch output, `../shared` or $FXLENS_SHARED. It may not exist.
[[nodiscard]] QString sharedPath(const QString& relative);

/// A file's bytes; none if it cannot be read.
[[nodiscard]] QByteArray contentsOf(const QString& path);
[[nodiscard]] Document open(const QString& path);
/// The graph file for a document, which holds all that was read.
[[nodiscard]] QByteArray graphFileOf(const Document& document);
/// `LINE: cause` of the Error that reading `text` throws; empty if it reads.
[[nodiscard]] QString readError(const QByteArray& text);

[[nodiscard]] QString qt(std::string_view text);
[[nodiscard]] QStringList namesOf(const Graph& graph, std::span<const NodeId> nodes);

} // namespace fxlens::test
