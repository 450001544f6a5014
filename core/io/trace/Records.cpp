#include "core/io/trace/Records.h"

#include "core/base/Error.h"
#include "core/base/Text.h"
#include "core/graph/Limits.h"

#include <algorithm>
#include <array>

namespace fxlens {
namespace {

/// The JSON of a record's first line; empty for any other line.
std::string_view recordJson(std::string_view line)
{
    constexpr std::size_t Reach = 500;
    const std::size_t bracket = line.substr(0, Reach).find("] {\"");
    if (bracket == npos || !hasLogPrefix(line.substr(0, bracket + 1)))
        return {};
    return trimmed(line.substr(bracket + 2));
}

std::string_view kindOf(std::string_view json)
{
    if (!consume(json, R"({"artifact": {"name": ")") && !consume(json, R"({"graph_dump": {"name": ")"))
        json.remove_prefix(2);
    return json.substr(0, json.find('"'));
}

bool tellsOfEvents(std::string_view kind)
{
    return kind == "str" || kind == "dynamo_start" || kind == "compilation_metrics" || kind == "torch_version" ||
           kind == "dynamo_graph_break_reason" || kind == "recompile_reasons";
}

class Splitter
{
public:
    explicit Splitter(std::string_view text)
        : m_passage{text, 1}
    {
    }

    void addLine(std::string_view line, std::size_t number)
    {
        if (m_inRecord && line.starts_with('\t')) {
            m_tabbed = true;
            return;
        }
        if (const std::string_view json = recordJson(line); !json.empty()) {
            closeBefore(line.data());
            m_record = {.kind = kindOf(json), .json = json, .line = number, .prefix = {line.data(), json.data()}};
            m_inRecord = m_trace.found = true;
            m_tabbed = false;
            m_passage = {{line.data() + line.size(), 0}, number};
        } else if (m_inRecord && m_tabbed && !trimmed(line).empty()) {
            // Where the tabs are gone or behind a margin, a payload runs up to the next record.
            closeBefore(line.data());
            m_inRecord = false;
            m_passage = {line, number};
        }
    }

    Trace finish(const char* end)
    {
        closeBefore(end);
        const bool lacksPayload = contains(m_record.json, "\"has_payload\"") && !contains(m_passage.text, "\t") &&
                                  trimmed(m_passage.text).empty();
        if (m_inRecord && (lacksPayload || !m_record.json.ends_with('}')))
            m_trace.cutOffLine = m_record.line;
        return std::move(m_trace);
    }

private:
    void closeBefore(const char* end)
    {
        m_passage.text = {m_passage.text.data(), end};
        m_record.payload = m_passage;
        if (!m_inRecord && !m_passage.text.empty())
            m_trace.otherText.push_back(m_passage);
        else if (m_inRecord && (tellsOfEvents(m_record.kind) || holdsGraph(m_record)))
            m_trace.records.push_back(m_record);
        limits::require(m_trace.records.size() + m_trace.otherText.size(), 10 * limits::Graphs, "records");
    }

    Trace m_trace;
    Record m_record;
    Passage m_passage;
    bool m_inRecord = false;
    bool m_tabbed = false;
};

} // namespace

Trace splitIntoRecords(std::string_view text, const ReadJob& job)
{
    if (!containsInLongText(text, "\"has_payload\": "))
        return {.otherText = {{text, 1}}};
    Splitter splitter(text);
    std::size_t number = 0;
    for (std::size_t start = 0; start < text.size();) {
        const std::size_t end = std::min(text.find('\n', start), text.size());
        limits::require(++number, limits::Lines, "lines");
        if (number % 65536 == 0)
            throwIfStopped(job.stop);
        splitter.addLine(text.substr(start, end - start), number);
        start = end + 1;
    }
    return splitter.finish(text.data() + text.size());
}

bool holdsGraph(const Record& record)
{
    // Up to three lines of title may come first, as lazy_format_graph_code writes them.
    constexpr std::size_t Reach = 1000;
    std::string_view text = record.payload.text.substr(0, Reach);
    for (int titles = 0; titles <= 3 && !text.empty(); ++titles) {
        text = trimmed(text);
        const std::string_view line = trimmed(text.substr(0, text.find('\n')));
        if (line.ends_with("(torch.nn.Module):") || line.ends_with("graph():") || contains(line, "def forward("))
            return !contains(record.kind, "cache");
        if (contains(line, "import "))
            return false;
        text.remove_prefix(line.size());
    }
    return false;
}

std::optional<std::int64_t> timeOf(const Record& record)
{
    constexpr std::array DaysBefore{0, 31, 60, 91, 121, 152, 182, 213, 244, 274, 305, 335};
    constexpr std::string_view Pattern = "0000 00:00:00.000";
    const auto stamp =
        std::search(record.prefix.rbegin(), record.prefix.rend(), Pattern.rbegin(), Pattern.rend(),
                    [](char found, char wanted) { return wanted == '0' ? isDigit(found) : found == wanted; });
    if (stamp == record.prefix.rend())
        return std::nullopt;
    const std::string_view text(stamp.base() - Pattern.size(), stamp.base());
    const auto field = [&](std::size_t at, std::size_t length = 2) {
        return toInteger(text.substr(at, length)).value_or(0);
    };
    const std::int64_t day =
        DaysBefore[static_cast<std::size_t>(std::clamp<std::int64_t>(field(0), 1, 12) - 1)] + field(2);
    return (((day * 24 + field(5)) * 60 + field(8)) * 60 + field(11)) * 1000 + field(14, 3);
}

Compilation compilationOf(JsonItem record)
{
    const auto number = [&](const char* key) { return std::to_string(record[key].integer()); };
    std::vector<std::string> parts;
    if (record["compiled_autograd_id"])
        parts.push_back("!" + number("compiled_autograd_id"));
    if (record["frame_id"] && record["frame_compile_id"])
        parts.push_back(concat(number("frame_id"), "/", number("frame_compile_id")));
    return {join(parts, "/"), record["rank"] ? std::optional(record["rank"].integer()) : std::nullopt};
}

} // namespace fxlens
