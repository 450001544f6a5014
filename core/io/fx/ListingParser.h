#pragma once

#include "core/graph/Document.h"
#include "core/graph/GraphBuilder.h"
#include "core/io/text/LineCursor.h"

namespace fxlens {

/// FX's two forms with one node to a line.
enum class Listing : std::uint8_t {
    Ir,    ///< `print(graph)`
    Table, ///< `graph.print_tabular()`
};

/// Reads a listing from its header, on which the cursor is, through its output node, and leaves the cursor after it.
/// If the text is cut off, keeps the nodes that are whole and adds a notice. Throws Error for a damaged line.
void parseListing(Listing form, LineCursor& cursor, GraphBuilder& builder, std::vector<Notice>& notices);

} // namespace fxlens
