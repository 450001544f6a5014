#pragma once

#include "core/base/Error.h"

/// Input past these limits is refused. docs/formats.md states them.
namespace fxlens::limits {

/// Bytes of text in one file, after decompression.
constexpr std::size_t TextBytes = std::size_t{1} << 30;
/// Bytes in an ONNX file, and in an archive that is gzipped or piped.
constexpr std::size_t BinaryBytes = (std::size_t{1} << 31) - 1;
/// Lines in one file.
constexpr std::size_t Lines = 30'000'000;
/// Graphs in one file. Its notices, and the processes that wrote it, are held to the same number.
constexpr std::size_t Graphs = 200'000;
/// Nodes in one graph.
constexpr std::size_t Nodes = 4'000'000;
/// Nodes, edges and subgraphs together in one DOT graph. cgraph needs a few hundred bytes for each.
constexpr std::size_t DotObjects = 3'000'000;
/// Arguments in one graph, tokens in one statement, and JSON values or ONNX fields that are held at once.
constexpr std::size_t Items = 20'000'000;
/// Sizes in one shape.
constexpr std::size_t Dimensions = 10'000;
/// Brackets within brackets, graphs within graphs, and clusters within clusters.
constexpr std::size_t Nesting = 200;

/// The Error for input past a limit. Readers that pass over damage let it through.
class Exceeded : public Error
{
public:
    using Error::Error;
};

/// Throws Exceeded, with `line`: "there are more than LIMIT WHAT, which is the limit".
[[noreturn]] void refuse(std::size_t limit, const char* what, std::size_t line);

/// Refuses the input if `count` is past `limit`. `what` is in the plural.
inline void require(std::size_t count, std::size_t limit, const char* what, std::size_t line = 0)
{
    if (count > limit)
        refuse(limit, what, line);
}

} // namespace fxlens::limits
