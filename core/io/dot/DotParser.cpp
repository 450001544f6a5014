#include "core/io/dot/DotParser.h"

#include "core/base/Error.h"
#include "core/graph/Limits.h"

#include <algorithm>
#include <cgraph.h>
#include <memory>
#include <mutex>
#include <strings.h>

namespace fxlens {
namespace {

bool takeKeyword(std::string_view& text, std::string_view keyword)
{
    if (text.size() < keyword.size() || strncasecmp(text.data(), keyword.data(), keyword.size()) != 0 ||
        (text.size() > keyword.size() && isWordChar(text[keyword.size()])))
        return false;
    text = trimmed(text.substr(keyword.size()));
    return true;
}

/// `[strict] graph|digraph [NAME] {`, where the brace may be on the next line.
bool isHeader(std::string_view text, std::string_view nextLine)
{
    takeKeyword(text, "strict");
    if (!takeKeyword(text, "digraph") && !takeKeyword(text, "graph"))
        return false;
    std::size_t end = 0;
    if (text.starts_with('"')) {
        for (end = 1; end < text.size() && text[end] != '"'; ++end)
            end += text[end] == '\\';
        ++end;
    } else {
        while (end < text.size() && (isWordChar(text[end]) || text[end] == '.'))
            ++end;
    }
    text = trimmed(text.substr(std::min(end, text.size())));
    const bool lineEnds = text.empty() || text.starts_with("//") || text.starts_with("/*");
    return text.starts_with('{') || (lineEnds && (contains(text, "{") || trimmed(nextLine).starts_with('{')));
}

std::mutex cgraphMutex;
std::string cgraphMessages;
std::size_t cgraphObjects = 0;

/// cgraph asks for an id before it makes an object. Past the limit it gets none for edges, of which one statement
/// can make any number, and the feed stops.
template <typename Result, typename IdType>
Result countObject(void* state, int type, char* name, IdType* id, int create)
{
    if (create != 0 && ++cgraphObjects > limits::DotObjects && type == AGEDGE)
        return 0;
    return AgIdDisc.map(state, type, name, id, create);
}

/// Hands cgraph one line at a time, so that it takes nothing that follows the graph.
class Feed
{
public:
    explicit Feed(LineCursor& cursor)
        : m_cursor(cursor)
    {
    }

    static int read(void* channel, char* buffer, int size) noexcept
    {
        auto& feed = *static_cast<Feed*>(channel);
        try {
            return feed.fill(buffer, static_cast<std::size_t>(size));
        } catch (...) { // it must not unwind through C
            feed.failure = std::current_exception();
            feed.closed = true;
            return 0;
        }
    }

    bool closed = false;
    bool ranOut = false;
    bool endsOpen = false; ///< The text ends in the middle of the line that was handed over, and of the graph.
    std::size_t line = 0;
    std::exception_ptr failure;

private:
    int fill(char* buffer, std::size_t size)
    {
        if (failure)
            return 0;
        limits::require(cgraphObjects, limits::DotObjects, "nodes and edges in the DOT graph", line);
        if (m_sent == m_pending.size()) {
            ranOut = ranOut || (!closed && m_cursor.atEnd());
            if (closed || ranOut)
                return 0;
            line = m_cursor.number();
            m_pending = concat(m_cursor.text(), "\n");
            m_sent = 0;
            checkNesting();
            endsOpen = m_cursor.mayBeCut() && m_depth > 0;
            m_cursor.advance();
        }
        const std::size_t count = m_pending.copy(buffer, size - 1, m_sent);
        m_sent += count;
        return static_cast<int>(count);
    }

    /// cgraph recurses over subgraphs, and adds each node to every one around it.
    void checkNesting()
    {
        for (std::size_t at = 0; at + 1 < m_pending.size(); ++at) {
            const std::string_view next = std::string_view(m_pending).substr(at, 2);
            if (m_inComment)
                m_inComment = next != "*/";
            else if (m_inString && next[0] == '\\')
                ++at;
            else if (next[0] == '"')
                m_inString = !m_inString;
            else if (m_inString)
                continue;
            else if (next == "//")
                return;
            else if (next == "/*")
                m_inComment = true;
            else if (next[0] == '}' && m_depth > 0)
                --m_depth;
            else if (next[0] == '{')
                limits::require(++m_depth, limits::Nesting, "subgraphs within each other", line);
        }
    }

    LineCursor& m_cursor;
    std::string m_pending;
    std::size_t m_sent = 0;
    std::size_t m_depth = 0;
    bool m_inString = false;
    bool m_inComment = false;
};

int collectMessage(char* text)
{
    if (cgraphMessages.size() < 10000) // it may warn about every line
        cgraphMessages += text;
    return 0;
}

Error syntaxError(const Feed& feed)
{
    if (feed.ranOut || feed.endsOpen)
        return Error("the DOT graph is cut off: it ends before its closing '}'", feed.line);
    const std::size_t near = cgraphMessages.find(" near '");
    const std::string_view rest = near == std::string::npos ? "" : std::string_view(cgraphMessages).substr(near);
    return Error(concat("DOT syntax error", elided(rest.substr(0, rest.find('\n')), 60)), feed.line);
}

} // namespace

bool startsDotGraph(LineCursor& cursor)
{
    // A margin is short, and ends in a digit or punctuation where prose would end in a word.
    const std::string_view head = cursor.text().substr(0, indentOf(cursor.text()) + 200);
    if (!contains(head, "raph") && !contains(head, "RAPH"))
        return false;
    for (std::size_t column = 0; column < head.size(); ++column) {
        if ((column > 0 && isWordChar(head[column - 1])) || !isHeader(cursor.text().substr(column), cursor.peek(1)))
            continue;
        const std::string_view margin = trimmed(head.substr(0, column));
        const bool comment = contains(margin, "//") || margin.starts_with('#') || margin.starts_with('*') ||
                             (contains(margin, "/*") && !margin.ends_with("*/"));
        const bool prose = !margin.empty() && isWordChar(margin.back()) && !isDigit(margin.back()) &&
                           std::none_of(margin.begin(), margin.end(), isDigit);
        if (comment || prose)
            return false;
        cursor.setMargin(column);
        return true;
    }
    return false;
}

void parseDot(LineCursor& cursor, const std::function<void(Agraph_s*)>& use)
{
    const std::scoped_lock lock(cgraphMutex);
    Agiodisc_t io = AgIoDisc;
    io.afread = Feed::read;
    Agdisc_t discipline = AgDefaultDisc;
    discipline.io = &io;
    Agiddisc_t ids = AgIdDisc;
    ids.map = countObject;
    discipline.id = &ids;
    cgraphObjects = 0;
    agseterrf(collectMessage);
    cgraphMessages.clear();
    agreseterrors();

    // Reading until there is no graph also empties the scanner's buffer, which the next file would inherit.
    Feed feed(cursor);
    std::vector<std::unique_ptr<Agraph_t, int (*)(Agraph_t*)>> graphs;
    bool failed = false;
    do {
        graphs.emplace_back(agread(&feed, &discipline), agclose);
        if (graphs.size() == 1)
            failed = !graphs.back() || agerrors() >= AGERR;
        feed.closed = true;
    } while (graphs.back());
    graphs.pop_back();

    if (feed.failure)
        std::rethrow_exception(feed.failure);
    limits::require(cgraphObjects, limits::DotObjects, "nodes and edges in the DOT graph", feed.line);
    if (failed)
        throw syntaxError(feed);
    for (const auto& graph : graphs)
        use(graph.get());
}

} // namespace fxlens
