#pragma once

#include "core/io/fx/RowReader.h"

namespace fxlens {

/// Parses the rows of `print(graph)` or of `graph.print_tabular()` into nodes.
class ListingParser : public RowReader
{
public:
    /// Graphs that are listed under a row, as ExecuTorch lists what it has lowered, are added to `nested` if given.
    ListingParser(Form form, LineCursor& cursor, GraphBuilder& builder, std::vector<Notice>& notices,
                  std::vector<GraphBuilder>* nested)
        : RowReader(form, cursor, builder, notices)
        , m_nested(nested)
    {
    }

private:
    [[nodiscard]] bool atRow() const override;
    void parseRow(std::string_view row) override;

    void irRow(std::string_view row);
    void irReturn(std::string_view result);
    void tableRow(std::string_view row);
    void nestedGraph(std::string_view name);
    std::string_view withLaterLines(std::string_view row);
    std::string_view takeUntil(std::string_view& text, std::string_view mark) const;
    [[nodiscard]] Op opNamed(std::string_view name) const;
    NodeId addRow(std::string_view name, Op op, std::string_view target, Argument args, Argument kwargs = {});
    Argument listOf(Argument item) { return m_builder.makeItems(Argument::Kind::List, {&item, 1}); }

    std::vector<GraphBuilder>* m_nested;
    std::size_t m_leastIndent = 0;
    std::size_t m_line = 0; ///< Where the current row starts.
};

} // namespace fxlens
