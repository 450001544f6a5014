#pragma once

#include "core/graph/Document.h"
#include "core/io/fx/Annotation.h"
#include "core/io/fx/ExpressionParser.h"
#include "core/io/fx/Rows.h"

#include <deque>

namespace fxlens {

/// Reads the rows of one printed graph, in any form, and holds what is done about text that is not whole.
///
/// A line that is no row, or does not parse, is skipped if rows go on within a few lines, and otherwise ends the
/// graph. A shortened row gives its node with the arguments that are whole. Each makes the graph partial.
class RowReader
{
public:
    RowReader(const RowReader&) = delete;
    RowReader& operator=(const RowReader&) = delete;
    virtual ~RowReader() = default;

    /// Reads from the cursor's line through the output, and leaves the cursor after the last row.
    /// Throws Error for a name that is given twice, and for a damaged row unless the text is sure to be FX's.
    void readRows();

    /// Whether the text has shown a mark of FX's printing, as opposed to a model's own `forward`.
    [[nodiscard]] bool looksGenerated() const { return m_looksGenerated; }

protected:
    RowReader(Form form, LineCursor& cursor, GraphBuilder& builder, std::vector<Notice>& notices);

    /// Whether to try the cursor's line as a row.
    [[nodiscard]] virtual bool atRow() const = 0;
    /// Throws Error if the row is damaged. It may go on over further lines, and leave the cursor on the last.
    virtual void parseRow(std::string_view row) = 0;
    /// The rows end before the output.
    virtual void endEarly() {}

    /// Whether the line can only be a row of this form.
    [[nodiscard]] bool isSureRow(std::string_view line) const;
    /// Whether a row or the output comes within a few lines after the cursor's.
    [[nodiscard]] bool rowsResume() const;
    /// Whether lines were skipped since the last row.
    [[nodiscard]] bool afterGap() const { return m_afterGap; }
    /// Notes that the cursor's line was not read whole.
    void noteGap(std::string_view cause);
    NodeId addNode(std::string_view name, Op op, std::string_view target, std::size_t line);
    /// Keeps text for as long as the reader, whose caches point into the rows.
    std::string_view kept(std::string text) { return m_texts.emplace_back(std::move(text)); }

    Form m_form;
    LineCursor& m_cursor;
    GraphBuilder& m_builder;
    std::vector<Notice>& m_notices;
    Tokenizer m_tokens;
    ExpressionParser m_values;
    AnnotationCache m_annotations;
    std::size_t m_lastLine; ///< Of the last row, or else of the header.
    bool m_looksGenerated;

private:
    [[nodiscard]] std::optional<Error> tryRow(std::string_view row);
    [[nodiscard]] bool readLine();

    std::deque<std::string> m_texts;
    bool m_afterGap = false;
    bool m_nameRepeats = false;
    bool m_done = false;
};

} // namespace fxlens
