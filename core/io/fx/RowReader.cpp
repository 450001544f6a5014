#include "core/io/fx/RowReader.h"

#include "core/graph/Limits.h"
#include "core/io/text/CutOff.h"

namespace fxlens {
namespace {

constexpr std::string_view Shortened = "the graph is shortened here";

} // namespace

RowReader::RowReader(Form form, LineCursor& cursor, GraphBuilder& builder, std::vector<Notice>& notices)
    : m_form(form)
    , m_cursor(cursor)
    , m_builder(builder)
    , m_notices(notices)
    , m_tokens(cursor)
    , m_values(m_tokens, builder)
    , m_lastLine(cursor.number())
    , m_looksGenerated(form != Form::Code)
{
}

void RowReader::readRows()
{
    while (!m_done && !m_cursor.atEnd() && readLine())
        m_cursor.advance();
    if (m_done)
        return;
    endEarly();
    m_notices.push_back(cutOffNotice(m_builder, m_lastLine));
}

/// False if the line is not the graph's.
bool RowReader::readLine()
{
    const std::string_view row = bareRow(m_cursor.text());
    const bool wasPartial = m_builder.info().partial;
    if (!atRow()) {
        if (isBoundary(row) || isSureRow(row) || !m_looksGenerated || !rowsResume()) {
            m_lastLine = m_cursor.mayBeCut() && m_form != Form::Code ? m_cursor.number() : m_lastLine;
            return false;
        }
        noteGap(isElision(row) ? Shortened : "this line is inside a graph but not part of it; skipped");
        return true;
    }

    const std::optional<Error> error = tryRow(row);
    if (!error) {
        m_afterGap = false;
        m_lastLine = m_cursor.number();
        if (!wasPartial && m_builder.info().partial)
            noteGap(Shortened);
        return true;
    }
    if (!m_looksGenerated || (m_nameRepeats && !wasPartial))
        throw Error(*error);
    if (m_nameRepeats || isBoundary(row)) // another graph has begun
        return false;

    m_lastLine = m_cursor.number();
    const bool shortened = contains(row, "...") || contains(row, "…");
    const bool resumes = rowsResume();
    std::optional<std::string> rest = shortened || resumes ? mended(row) : std::nullopt;
    const bool salvaged = rest && !tryRow(kept(std::move(*rest)));
    m_nameRepeats = false;
    if (salvaged || resumes)
        noteGap(shortened ? Shortened : concat("this line is not read in full: ", error->what()));
    else
        m_cursor.advance();
    return salvaged || resumes;
}

/// After a failure the cursor is where it was.
std::optional<Error> RowReader::tryRow(std::string_view row)
{
    const std::size_t start = m_cursor.position();
    try {
        parseRow(row);
        return std::nullopt;
    } catch (const limits::Exceeded& error) {
        throw limits::Exceeded(error.what(), m_cursor.number());
    } catch (const Error& error) {
        m_cursor.seek(start);
        return Error(error.what(), m_cursor.number());
    }
}

bool RowReader::isSureRow(std::string_view line) const
{
    const std::optional<RowStart> start = findRow(bareRow(line));
    return start && start->form == m_form && start->column == 0 && start->sure;
}

bool RowReader::rowsResume() const
{
    for (std::size_t distance = 1; distance < StrayLineReach; ++distance) {
        const std::string_view line = m_cursor.peek(distance);
        if (isBoundary(line))
            return false;
        if (isSureRow(line))
            return true;
        if (m_form != Form::Table && isReturn(bareRow(line)))
            return m_looksGenerated;
    }
    return false;
}

void RowReader::noteGap(std::string_view cause)
{
    m_builder.info().partial = true;
    if (std::exchange(m_afterGap, true))
        return;
    addStrayLine(m_notices, m_cursor.number());
    m_notices.back().message = cause;
}

NodeId RowReader::addNode(std::string_view name, Op op, std::string_view target, std::size_t line)
{
    try {
        const NodeId node = m_builder.addNode(name, op, target, line);
        m_done = op == Op::Output;
        return node;
    } catch (const Error&) {
        m_nameRepeats = true;
        throw;
    }
}

} // namespace fxlens
