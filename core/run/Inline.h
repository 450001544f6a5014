#pragma once

#include "core/graph/Document.h"

namespace fxlens {

/// The `inline` pass: puts each nested graph where it is called. The graphs keep their indices, and the nested ones
/// stay in the document too.
///
/// Every node keeps its name. Those of a nested graph stand before their caller, named `caller/node`, and take its
/// operands in place of their placeholders. The caller then only hands their results on. Both branches of a `cond`
/// stand before it, and it stays what it was. Loops and the functions of flex attention stay calls, as does a graph
/// that is partial or cyclic, or does not fit its call.
///
/// Linear in the size of the result, which is kept within a multiple of that of the document and limits::Nodes.
[[nodiscard]] Document inlineGraphs(Document document);

} // namespace fxlens
