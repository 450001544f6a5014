#pragma once

#include "core/io/ValueGraph.h"

/// Takes single lines of printed TorchScript IR apart. Failures throw Error without a line.
namespace fxlens::script {

/// `%a : T, %b : T = kind[attributes](%x, %y), scope: S # file.py:1:2`. The views point into the line.
struct NodeLine {
    std::vector<ValueGraph::Result> results;
    std::string_view firstType;
    std::string_view kind; ///< `aten::add`, or `^Name` for a Python function.
    std::string_view attributes;
    std::string_view scalars; ///< The arguments of a Python function that are no tensors, with their parentheses.
    std::vector<std::string_view> inputs;
    std::string_view scope;
    std::string_view place;
};

/// `block0(%i : int):`, without the indentation.
[[nodiscard]] bool isBlockHeader(std::string_view line);
/// Whether a line starts as those inside a graph do.
[[nodiscard]] bool isRow(std::string_view line);
/// Whether a line stands for others that were left out.
[[nodiscard]] bool isElision(std::string_view line);

[[nodiscard]] NodeLine parseNodeLine(std::string_view line);

/// `%a : T, %b : T`
[[nodiscard]] std::vector<ValueGraph::Result> parseDeclarations(std::string_view text);
/// Takes `(%a, %b)` from the front of `text`.
std::vector<std::string_view> takeUses(std::string_view& text);

/// Appends the node's attributes to its keyword arguments. A constant's `value` gets the type of its result.
void addAttributes(const NodeLine& line, GraphBuilder& builder, std::vector<Argument>& kwargs);
[[nodiscard]] std::string moduleOfScope(std::string_view scope);

} // namespace fxlens::script
