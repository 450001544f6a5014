#include "core/io/trace/TraceEvents.h"

#include "core/base/Error.h"
#include "core/graph/Limits.h"
#include "core/io/fx/Tokenizer.h"

#include <algorithm>

namespace fxlens {
namespace {

class EventReader
{
public:
    /// In the traces of torch 2.5 no record reports a graph break, so `inferBreaks` finds them in the others.
    EventReader(bool inferBreaks, const ReadJob& job)
        : m_inferBreaks(inferBreaks)
        , m_job{job.stop}
    {
    }

    void read(const Record& record)
    {
        throwIfStopped(m_job.stop);
        try {
            if (record.kind == "str")
                fileName(record);
            else if (record.kind == "dynamo_graph_break_reason")
                graphBreak(record);
            else if (record.kind == "recompile_reasons")
                recompile(record);
            else if (record.kind == "dynamo_start" && (m_inferBreaks || m_recompile))
                start(record);
            else if (record.kind == "compilation_metrics" && m_inferBreaks)
                restarts(record);
            else if (record.kind == "torch_version")
                version(record);
        } catch (const Error& error) {
            events.notices.push_back({.code = "unreadable",
                                      .message = concat("skipped this ", record.kind, " record: ", error.what()),
                                      .line = record.line});
        }
        limits::require(events.notices.size(), limits::Graphs, "notices", record.line);
    }

    TraceEvents events;

private:
    /// The latest compilation of a function, or of the code that resumes it.
    struct Latest {
        Compilation compilation;
        std::optional<std::size_t> graphBreak; ///< In the notices.
    };

    /// Calls `use` on a cursor at each line of the payload, until it returns true.
    template <typename Use>
    void forEachLine(const Record& record, Use use) const
    {
        for (const LogStream& stream : splitIntoStreams(record.payload)) {
            for (LineCursor cursor(stream, m_job); !cursor.atEnd(); cursor.advance()) {
                if (use(cursor))
                    return;
            }
        }
    }

    void fileName(const Record& record)
    {
        const JsonTree tree(record.json);
        std::string_view name;
        for (const JsonItem item : tree.root()["str"]) { // [NAME, NUMBER]
            if (item.isString())
                name = item.string();
            else
                m_fileNames[item.integer()] = name;
        }
    }

    void version(const Record& record)
    {
        constexpr std::string_view Mark = "\"pytorch_version\": \"";
        if (const std::size_t at = record.payload.text.find(Mark); at != std::string_view::npos) {
            const std::string_view rest = record.payload.text.substr(at + Mark.size(), 100);
            events.torchVersion = rest.substr(0, rest.find_first_of("\"\n"));
        }
    }

    void graphBreak(const Record& record)
    {
        const Compilation compilation = compilationOf(JsonTree(record.json).root());
        Notice notice = graphBreakNotice(compilation, "", record.line);
        forEachLine(record, [&](LineCursor& cursor) {
            const bool found = startsEvent(cursor);
            if (found)
                notice = readEvent(cursor, compilation);
            return found;
        });
        events.notices.push_back(std::move(notice));
    }

    /// The payload has one reason to a line, which older versions write as a JSON list.
    void recompile(const Record& record)
    {
        constexpr std::size_t MostReasons = 100;
        std::vector<std::string> reasons;
        bool isList = false;
        forEachLine(record, [&](LineCursor& cursor) {
            std::string_view line = trimmed(afterLast(cursor.text(), '\t'));
            if (reasons.empty() && line.ends_with('[')) {
                isList = true;
            } else if (isList) {
                const std::size_t open = line.find('"');
                if (const std::size_t close = line.rfind('"'); close != open)
                    reasons.push_back(unquoted(line.substr(open, close - open + 1)));
            } else if (!line.empty()) {
                reasons.emplace_back(line);
            }
            return reasons.size() == MostReasons;
        });
        events.notices.push_back(recompileNotice(compilationOf(JsonTree(record.json).root()), reasons, record.line));
        m_recompile = events.notices.size() - 1;
    }

    /// The last frame of the stack is the function that is about to be compiled.
    void start(const Record& record)
    {
        const std::optional<std::size_t> recompile = std::exchange(m_recompile, std::nullopt);
        const JsonTree tree(record.json);
        JsonItem last;
        for (const JsonItem frame : tree.root()["dynamo_start"]["stack"])
            last = frame;
        if (!last)
            return;
        const JsonItem file = last["filename"];
        const Frame function{std::string(file.isString() ? file.string() : m_fileNames[file.integer()]),
                             std::max<std::int64_t>(last["line"].integer(), 0), std::string(last["name"].string())};
        if (recompile)
            events.notices[*recompile].source = function;
        if (m_inferBreaks)
            inferBreak(function, compilationOf(tree.root()), record.line);
    }

    /// After a break in line 7 of `f`, Dynamo compiles `torch_dynamo_resume_in_f_at_7`.
    void inferBreak(Frame frame, const Compilation& compilation, std::size_t line)
    {
        std::string_view name = frame.function;
        const bool resumes = consume(name, "torch_dynamo_resume_in_");
        if (resumes) {
            frame.line = std::max<std::int64_t>(toInteger(afterLast(name, '_')).value_or(0), 0);
            frame.function = std::string(name.substr(0, name.rfind("_at_")));
        }
        const auto [entry, isNew] = m_latest.try_emplace({frame.file, frame.function});
        Latest& latest = entry->second;
        if (resumes && !isNew) {
            if (!latest.graphBreak) {
                latest.graphBreak = events.notices.size();
                events.notices.push_back(graphBreakNotice(latest.compilation, "", line));
            }
            events.notices[*latest.graphBreak].source = frame;
        }
        latest = {compilation};
        m_current = &latest;
        m_currentFunction = {.file = frame.file, .function = frame.function};
    }

    /// Dynamo starts again from the top of a function when it meets a break.
    void restarts(const Record& record)
    {
        constexpr std::string_view Key = "\"restart_reasons\": ";
        const std::size_t at = record.json.find(Key);
        if (at == std::string_view::npos)
            return;
        const JsonTree tree(record.json.substr(at + Key.size())); // the rest of the record is long
        const JsonItem reason = tree.root().first();
        if (!reason || !m_current || contains(reason.string(), "Restart"))
            return;
        const std::string_view text = reason.string();
        m_current->graphBreak = events.notices.size();
        events.notices.push_back(
            graphBreakNotice(m_current->compilation, text.substr(0, text.find('\n')), record.line));
        events.notices.back().source = m_currentFunction;
    }

    bool m_inferBreaks;
    ReadJob m_job;
    std::map<std::int64_t, std::string> m_fileNames;
    std::optional<std::size_t> m_recompile;                         ///< The notice that waits for its function.
    std::map<std::pair<std::string, std::string>, Latest> m_latest; ///< By file and function.
    Latest* m_current = nullptr;
    Frame m_currentFunction;
};

} // namespace

TraceEvents readTraceEvents(const std::vector<Record>& records, const ReadJob& job)
{
    const bool reportsBreaks = std::any_of(records.begin(), records.end(), [](const Record& record) {
        return record.kind == "dynamo_graph_break_reason" || record.kind == "torch_version";
    });
    EventReader reader(!reportsBreaks, job);
    for (const Record& record : records)
        reader.read(record);
    return std::move(reader.events);
}

} // namespace fxlens
