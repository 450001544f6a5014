#include "core/io/text/LineCursor.h"

#include "core/base/Error.h"

#include <algorithm>

namespace fxlens {
namespace {

template <typename Predicate>
std::size_t skipWhile(std::string_view text, std::size_t at, Predicate holds)
{
    while (at < text.size() && holds(text[at]))
        ++at;
    return at;
}

} // namespace

std::size_t indentOf(std::string_view line)
{
    return skipWhile(line, 0, isBlank);
}

LineCursor::LineCursor(const LogStream& stream, const ReadJob& job)
    : m_stream(stream)
    , m_job(job)
{
    seek(0);
}

std::string_view LineCursor::withoutMargin(std::string_view line) const
{
    if (m_margin.empty())
        return line;
    std::size_t at = indentOf(line);
    for (std::size_t wanted = 0; wanted < m_margin.size();) {
        const auto run = isDigit(m_margin[wanted]) ? isDigit : isBlank(m_margin[wanted]) ? isBlank : nullptr;
        if (at == line.size() || (run ? !run(line[at]) : line[at] != m_margin[wanted]))
            return line;
        at = run ? skipWhile(line, at, run) : at + 1;
        wanted = run ? skipWhile(m_margin, wanted, run) : wanted + 1;
    }
    const bool splitsWord = at < line.size() && isWordChar(line[at]) && isWordChar(m_margin.back());
    return splitsWord ? line : line.substr(at);
}

std::string_view LineCursor::peek(std::size_t distance) const
{
    return m_index + distance < m_stream.lines.size() ? withoutMargin(m_stream.lines[m_index + distance].text()) : "";
}

std::size_t LineCursor::number() const
{
    return m_stream.lines.empty() ? 0 : m_stream.lines[std::min(m_index, m_stream.lines.size() - 1)].number;
}

std::string_view LineCursor::compileId() const
{
    const std::string_view id = idWithAttempt();
    return id.substr(0, id.find('_'));
}

std::int64_t LineCursor::attempt() const
{
    return toInteger(afterLast(idWithAttempt(), '_')).value_or(0);
}

std::string_view LineCursor::idWithAttempt() const
{
    const auto& ids = m_stream.compileIds;
    const auto after =
        std::partition_point(ids.begin(), ids.end(), [&](const auto& id) { return id.first <= m_index; });
    return after == ids.begin() ? "" : std::prev(after)->second;
}

void LineCursor::seek(std::size_t position)
{
    m_index = std::min(position, m_stream.lines.size());
    m_text = peek(0);
}

void LineCursor::advance()
{
    constexpr std::size_t LinesPerReport = 4096;
    do {
        seek(m_index + 1);
        if (m_index % LinesPerReport == 0) {
            throwIfStopped(m_job.stop);
            if (m_job.progress && !atEnd())
                m_job.progress(static_cast<double>(m_index) / static_cast<double>(m_stream.lines.size()));
        }
    } while (!atEnd() && !m_margin.empty() && trimmed(m_text).empty());
}

void LineCursor::setMargin(std::size_t column)
{
    constexpr std::size_t LongestMargin = 1000;
    const char* start = m_stream.lines[m_index].start;
    m_margin = trimmed({start, m_text.data() + column});
    m_text = peek(0);
    if (m_margin.size() > LongestMargin) // it is something that came before, on this line only
        m_margin = {};
}

} // namespace fxlens
