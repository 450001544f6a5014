#pragma once

#include "tests/support/Support.h"

namespace fxlens::test {

[[nodiscard]] Document read(const QByteArray& text);
[[nodiscard]] QByteArray ioFixture(const QString& name);

/// `f32[2, s0][s0, 1]cuda:0 S(0)`: all that is known of a value.
[[nodiscard]] QString describe(const Value& value);
/// `name = op target(args, key=value) -> results`, without the parts that are empty or follow from the others.
[[nodiscard]] QString describe(const Graph& graph, NodeId node);
/// The same for the node with this name.
[[nodiscard]] QString describe(const Graph& graph, std::string_view name);
[[nodiscard]] QStringList describe(const Graph& graph);
/// `name`, or `name in PARENT-INDEX`, for each graph.
[[nodiscard]] QStringList outline(const Document& document);
/// `code@line` for each notice.
[[nodiscard]] QStringList noticesOf(const Document& document);
/// Whether all of `text` fits `pattern`, in which `*` stands for anything.
[[nodiscard]] bool matches(const QString& text, const QString& pattern);

} // namespace fxlens::test
