#include "core/io/trace/Events.h"

#include "core/base/Text.h"
#include "core/io/text/Traceback.h"

#include <algorithm>

namespace fxlens {
namespace {

constexpr std::size_t LongestReason = 400;
constexpr std::string_view RecompileMark = "Recompiling function ";

/// Where a report starts in a line.
std::size_t findEvent(std::string_view line)
{
    if (const std::size_t at = line.find("Graph break"); at != npos) {
        const bool report = contains(line, " in user code at ") ||
                            (line.substr(at).starts_with("Graph break: ") && contains(line, "from user code at"));
        return report ? at : npos;
    }
    const std::size_t at = line.find(RecompileMark);
    return at != npos && contains(line.substr(at), " in ") && contains(line.substr(at), ":") ? at : npos;
}

/// The lines of the report. Nothing marks its end, so there may be a few that follow it.
std::vector<std::string_view> linesOfEvent(const LineCursor& cursor)
{
    constexpr std::size_t Reach = 200;
    std::vector<std::string_view> lines{trimmed(cursor.text())};
    for (std::size_t distance = 1; distance < Reach; ++distance) {
        const std::string_view line = trimmed(cursor.peek(distance));
        if (findEvent(line) != npos || line.starts_with("TRACED GRAPH") || line.starts_with("class "))
            break;
        if (!line.empty())
            lines.push_back(line);
    }
    return lines;
}

/// `model.py:12`, up to any quote that follows.
std::optional<Frame> placeBeforeQuote(std::string_view text)
{
    return parsePlace(text.substr(0, text.find("', ")));
}

/// The innermost frame of the user's stack, which comes before Dynamo's own.
std::optional<Frame> userFrame(const std::vector<std::string_view>& lines, const std::optional<Frame>& place)
{
    std::optional<Frame> result = place;
    for (std::size_t at = 0; at < lines.size() && !lines[at].starts_with("Traceback "); ++at) {
        std::optional<Frame> frame =
            at == 0 || lines[at].starts_with("File ") ? parseFrameLine(lines[at]) : std::nullopt;
        if (!frame || (place && (frame->file != place->file || frame->line != place->line)))
            continue;
        if (at + 1 < lines.size() && !lines[at + 1].starts_with("File ") && !lines[at + 1].starts_with("Traceback "))
            frame->code = lines[at + 1];
        result = std::move(frame);
    }
    return result;
}

std::string breakReason(const std::vector<std::string_view>& lines)
{
    if (std::string_view first = lines[0]; consume(first, "Graph break: ") && !first.starts_with("from user code"))
        return std::string(first.substr(0, first.find(" from user code at")));
    std::string reason;
    std::string_view previous;
    for (std::string_view line : lines) {
        if (consume(line, "Explanation: ")) // a title stands above it
            return concat(previous, ": ", line);
        if (line.starts_with("User code traceback"))
            break;
        const bool stated = consume(line, "Graph Break Reason: ") || consume(line, "Reason: ") ||
                            consume(line, "torch._dynamo.exc.Unsupported: ");
        if (stated && reason.empty())
            reason = line;
        previous = line;
    }
    return reason;
}

std::vector<std::string> guardFailures(const std::vector<std::string_view>& lines)
{
    constexpr std::string_view OldMark = "guard failure: ";
    if (const std::size_t at = lines[0].find(OldMark); at != npos) { // torch 2.1 logs a tuple
        const std::string_view reason = lines[0].substr(at + OldMark.size());
        return {std::string(reason.substr(0, reason.ends_with(')') ? reason.size() - 2 : npos))};
    }
    std::vector<std::string> reasons;
    for (std::string_view line : lines) {
        if (consume(line, "- "))
            reasons.emplace_back(line);
    }
    return reasons;
}

std::string message(std::string_view what, std::string_view preposition, const Compilation& compilation,
                    std::string_view reason)
{
    return concat(what, compilation.id.empty() ? "" : preposition, compilation.id,
                  compilation.rank ? " on rank " + std::to_string(*compilation.rank) : "", ": ",
                  reason.empty() ? "the log gives no reason" : elided(reason, LongestReason));
}

} // namespace

Notice graphBreakNotice(const Compilation& compilation, std::string_view reason, std::size_t line)
{
    return {.code = "graph-break", .message = message("graph break", " in ", compilation, reason), .line = line};
}

Notice recompileNotice(const Compilation& compilation, const std::vector<std::string>& reasons, std::size_t line)
{
    return {.code = "recompile",
            .severity = Severity::Note,
            .message = message("recompiled", " as ", compilation, join(reasons, "; ")),
            .line = line};
}

bool startsEvent(LineCursor& cursor)
{
    const std::size_t column = findEvent(cursor.text());
    if (column == npos || contains(cursor.text().substr(0, column), "# File: "))
        return false;
    cursor.setMargin(column);
    return true;
}

Notice readEvent(const LineCursor& cursor, const Compilation& compilation)
{
    const std::vector<std::string_view> lines = linesOfEvent(cursor);
    std::string_view first = lines[0];
    if (consume(first, RecompileMark)) { // NAME in FILE:LINE
        Notice notice = recompileNotice(compilation, guardFailures(lines), cursor.number());
        const std::size_t in = first.find(" in ");
        if ((notice.source = in == npos ? std::nullopt : placeBeforeQuote(first.substr(in + 4))))
            notice.source->function = first.substr(0, in);
        return notice;
    }
    constexpr std::string_view PlaceMark = " in user code at ";
    const std::size_t place = first.find(PlaceMark);
    Notice notice = graphBreakNotice(compilation, breakReason(lines), cursor.number());
    notice.source =
        userFrame(lines, place == npos ? std::nullopt : placeBeforeQuote(first.substr(place + PlaceMark.size())));
    return notice;
}

} // namespace fxlens
