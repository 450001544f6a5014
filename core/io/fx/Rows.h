#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace fxlens {

/// The ways in which FX prints a graph. Each gives a node one *row*.
enum class Form : std::uint8_t {
    Code,  ///< `print_readable()` and `gm.code`
    Ir,    ///< `print(graph)`
    Table, ///< `graph.print_tabular()`
};

struct RowStart {
    Form form;
    std::size_t column;
    bool sure = true; ///< False for a plain call of an operator's overload, which people write too.
};

[[nodiscard]] std::string_view firstWord(std::string_view text);

/// Where a row starts, behind whatever margin. Nullopt unless the line has a mark of FX's printing.
[[nodiscard]] std::optional<RowStart> findRow(std::string_view line);

/// Where `opcode  name  target  args  kwargs` starts, or npos.
[[nodiscard]] std::size_t findTableHeader(std::string_view line);

/// Whether a line heads a graph or a part of a traceback, so that no earlier graph goes on past it.
[[nodiscard]] bool isBoundary(std::string_view line);

/// The line without its indentation, and without a `-->`, or the `+` of a diff, that points at it.
[[nodiscard]] std::string_view bareRow(std::string_view line);

/// Whether a bare row starts as one of FX's assignments does.
[[nodiscard]] bool isAssignment(std::string_view row);

/// Whether a bare row is a `return` as FX prints it.
[[nodiscard]] bool isReturn(std::string_view row);

/// Whether text starts with `...`, perhaps in brackets or a comment.
[[nodiscard]] bool isElision(std::string_view text);

/// A row that was shortened or has a remark after it, up to its last whole argument and with its brackets closed.
[[nodiscard]] std::optional<std::string> mended(std::string_view row);

/// Opening brackets less closing ones.
[[nodiscard]] std::ptrdiff_t bracketBalance(std::string_view text);

} // namespace fxlens
