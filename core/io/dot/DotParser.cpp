#include "core/io/dot/DotParser.h"

#include "core/base/Error.h"
#include "core/graph/Limits.h"

#include <algorithm>
#include <cgraph.h>
#include <memory>
#include <mutex>
#include <new>
#include <sys/mman.h>

namespace fxlens {
namespace {

/// cgraph gives every object a slot for every name, and visits them all for each new one.
constexpr std::size_t AttributeNames = 256;

/// What cgraph's callbacks share.
struct Progress {
    std::string messages;
    Agraph_t* graph = nullptr; ///< The one that is being read.
    std::size_t objects = 0;
    std::size_t work = 0;       ///< Bytes and objects since the last check.
    std::size_t tokenBytes = 0; ///< Bytes since the last object, which may all be one string.
    std::exception_ptr failure;
};

std::mutex cgraphMutex;
Progress progress;

void requireFewAttributeNames(Agraph_t* graph, std::size_t line)
{
    std::size_t names = 0;
    for (const int kind : {AGRAPH, AGNODE, AGEDGE}) {
        for (Agsym_t* name = agnxtattr(graph, kind, nullptr); name; name = agnxtattr(graph, kind, name))
            limits::require(++names, AttributeNames, "names of attributes in the DOT graph", line);
    }
}

/// cgraph crashes when an allocation fails. So it goes on only while there is room for all that it can make of
/// `WorkPerCheck` more bytes and objects.
constexpr std::size_t WorkPerCheck = 256;

void requireRoom()
{
    const std::size_t bytes = (std::size_t{16} << 20) + 6 * progress.tokenBytes;
    void* room = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        throw std::bad_alloc();
    munmap(room, bytes);
}

/// Whether a check is due after this much more work. The first one always is.
bool spend(std::size_t work)
{
    const bool due = progress.work == 0 || progress.work + work > WorkPerCheck;
    progress.work = due ? work : progress.work + work;
    return due;
}

/// cgraph asks for an id before it makes an object. After a failure it gets none for edges, of which one statement
/// can make any number, and the feed stops.
template <typename Result, typename IdType>
Result countObject(void* state, int type, char* name, IdType* id, int create)
{
    if (create != 0) {
        progress.tokenBytes = 0;
        try {
            if (!progress.failure && spend(1))
                requireRoom();
        } catch (...) { // it must not unwind through C
            progress.failure = std::current_exception();
        }
        if ((++progress.objects > limits::DotObjects || progress.failure) && type == AGEDGE)
            return 0;
    }
    return AgIdDisc.map(state, type, name, id, create);
}

void* openGraph(Agraph_t* graph, Agdisc_t* discipline)
{
    progress.graph = graph;
    return AgIdDisc.open(graph, discipline);
}

void closeGraph(void* state)
{
    progress.graph = nullptr;
    AgIdDisc.close(state);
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
            progress.failure = std::current_exception();
            feed.closed = true;
            return 0;
        }
    }

    bool closed = false;
    bool ranOut = false;
    bool endsOpen = false; ///< The text ends in the middle of the line that was handed over, and of the graph.
    std::size_t line = 0;

private:
    int fill(char* buffer, std::size_t size)
    {
        if (progress.failure)
            return 0;
        limits::require(progress.objects, limits::DotObjects, "nodes and edges in the DOT graph", line);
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
        const std::size_t count = m_pending.copy(buffer, std::min(size - 1, WorkPerCheck), m_sent);
        m_sent += count;
        progress.tokenBytes += count;
        if (spend(count)) {
            requireRoom();
            if (progress.graph)
                requireFewAttributeNames(progress.graph, line);
        }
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
    if (progress.messages.size() < 10000) // it may warn about every line
        progress.messages += text;
    return 0;
}

/// cgraph's scanner stays inside a string or a comment that a text left open. This closes each kind, in lines that
/// are comments otherwise, until the scanner sees the `=` at the end and so there is an error.
void resetScanner()
{
    for (std::size_t bracket = 0; bracket < limits::TextBytes; ++bracket) { // each round closes one `<`
        agreseterrors();
        agmemread("// */\n// \"\n// >\n=");
        if (agerrors() != 0)
            return;
    }
}

Error syntaxError(const Feed& feed)
{
    if (feed.ranOut || feed.endsOpen)
        return Error("the DOT graph is cut off: it ends before its closing '}'", feed.line);
    const std::size_t near = progress.messages.find(" near '");
    const std::string_view rest = near == std::string::npos ? "" : std::string_view(progress.messages).substr(near);
    return Error(concat("DOT syntax error", elided(rest.substr(0, rest.find('\n')), 60)), feed.line);
}

} // namespace

void parseDot(LineCursor& cursor, const std::function<void(Agraph_s*)>& use)
{
    const std::scoped_lock lock(cgraphMutex);
    Agiodisc_t io = AgIoDisc;
    io.afread = Feed::read;
    Agdisc_t discipline = AgDefaultDisc;
    discipline.io = &io;
    Agiddisc_t ids = AgIdDisc;
    ids.open = openGraph;
    ids.map = countObject;
    ids.close = closeGraph;
    discipline.id = &ids;
    agseterrf(collectMessage);
    resetScanner();
    progress = {};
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

    if (progress.failure)
        std::rethrow_exception(progress.failure);
    limits::require(progress.objects, limits::DotObjects, "nodes and edges in the DOT graph", feed.line);
    if (failed)
        throw syntaxError(feed);
    for (const auto& graph : graphs) {
        requireFewAttributeNames(graph.get(), feed.line);
        use(graph.get());
    }
}

} // namespace fxlens
