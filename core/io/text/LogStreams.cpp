#include "core/io/text/LogStreams.h"

#include "core/graph/Limits.h"

#include <algorithm>
#include <cstring>
#include <map>

namespace fxlens {
namespace {

/// A log prefix starts within this many bytes, which leaves room for what launchers and CI systems put before it.
constexpr std::size_t PrefixReach = 160;

struct Prefix {
    std::optional<std::int64_t> rank;
    std::string_view process;
    std::string_view compileId;
};

/// Whether `text` has `pattern` at `at`, where 0 stands for any digit.
bool hasPattern(std::string_view text, std::size_t at, std::string_view pattern)
{
    return at <= text.size() && text.size() - at >= pattern.size() &&
           std::equal(pattern.begin(), pattern.end(), text.begin() + at,
                      [](char wanted, char found) { return wanted == '0' ? isDigit(found) : wanted == found; });
}

/// Takes `[rank3]:` or torchrun's `[default3]:` from the front.
bool takeRank(std::string_view& line, Prefix& prefix)
{
    std::string_view rest = line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
    if (!consume(rest, "[rank") && !consume(rest, "[default"))
        return false;
    const std::size_t end = rest.substr(0, 12).find("]:");
    const auto rank = toInteger(rest.substr(0, end));
    if (end == std::string_view::npos || !rank)
        return false;
    prefix.rank = rank;
    line = rest.substr(end + 2);
    return true;
}

/// Takes `[0/1] ` from the front. It is `[0/1_2] ` on a later attempt, and `[!0/0/1] ` under compiled autograd.
void takeCompileId(std::string_view& line, Prefix& prefix)
{
    const std::size_t end = line.find_first_not_of("0123456789/_!-", 1);
    if (!line.starts_with('[') || end == std::string_view::npos || line[end] != ']' ||
        !contains(line.substr(0, end), "/"))
        return;
    prefix.compileId = line.substr(1, end - 1);
    line.remove_prefix(end + 1);
    consume(line, " ");
}

/// Takes everything up to the next `]` and one space after it.
bool takeThroughBracket(std::string_view& line)
{
    const std::size_t end = line.find(']');
    if (end == std::string_view::npos)
        return false;
    line.remove_prefix(end + 1);
    consume(line, " ");
    return true;
}

/// `V1225 09:36:26.825000 7865 torch/_dynamo/output_graph.py:2936] [0/0] [__graph_code] `, from torch 2.3 on.
bool takeGlogPrefix(std::string_view& line, Prefix& prefix)
{
    const std::size_t process = line.find_first_not_of(' ', line.find(' ', 6));
    if (process == std::string_view::npos)
        return false;
    prefix.process = line.substr(process, line.find(' ', process) - process);
    if (!takeThroughBracket(line))
        return false;
    takeCompileId(line, prefix);
    if (line.starts_with("[__"))
        takeThroughBracket(line);
    return true;
}

/// `[2026-12-25 10:20:07,925] [0/0] torch._dynamo.output_graph.__graph_code: [DEBUG] `, up to torch 2.2.
bool takeOldPrefix(std::string_view& line, Prefix& prefix)
{
    takeThroughBracket(line);
    takeCompileId(line, prefix);
    return line.starts_with("torch.") && takeThroughBracket(line);
}

/// Finds the time of day that both of PyTorch's prefixes hold, and takes the prefix with all that is before it.
Prefix takePrefix(std::string_view& line)
{
    Prefix prefix;
    while (takeRank(line, prefix)) {
    }
    const std::string_view head = line.substr(0, PrefixReach);
    for (std::size_t colon = head.find(':'); colon != std::string_view::npos; colon = head.find(':', colon + 1)) {
        const bool glog = colon >= 8 && hasPattern(line, colon - 7, "0000 00:00:00.");
        const bool old = colon >= 14 && hasPattern(line, colon - 14, "[0000-00-00 00:00:00,000]");
        if (!glog && !old)
            continue;
        std::string_view before = line.substr(0, colon - (glog ? 8 : 14));
        std::string_view rest = line.substr(before.size());
        Prefix found = prefix;
        if (before.find_first_of("\"'") != std::string_view::npos || contains(before, "# ") ||
            !(glog ? takeGlogPrefix(rest, found) : takeOldPrefix(rest, found)))
            continue;
        before.remove_prefix(std::min(before.find("[rank"), before.size()));
        takeRank(before, found);
        line = rest;
        return found;
    }
    return prefix;
}

/// The length of the escape sequence at the front of `text`.
std::size_t escapeLength(std::string_view text)
{
    std::size_t at = 2;
    if (text.starts_with("\x1B[")) { // colours and cursor moves: parameters, then a final letter
        while (at < text.size() && text[at] >= 0x20 && text[at] < 0x40)
            ++at;
        return at < text.size() && text[at] != '\n' ? at + 1 : at;
    }
    if (text.starts_with("\x1B]")) { // titles and links: up to a bell or the next escape
        at = std::min(text.find_first_of("\a\x1B\n", at), text.size());
        return text.substr(at).starts_with('\a') ? at + 1 : at;
    }
    if (text.starts_with("\x1B(B"))
        return 3;
    return text.starts_with("\x1B\\") ? 2 : 1;
}

} // namespace

void removeTerminalCodes(std::string& text, std::size_t start)
{
    std::size_t from = start == 0 && text.starts_with("\xEF\xBB\xBF") ? 3 : start;
    std::size_t to = start;
    while (from < text.size()) {
        const std::size_t escape = std::min(text.find('\x1B', from), text.size());
        if (to != from)
            std::char_traits<char>::move(text.data() + to, text.data() + from, escape - from);
        to += escape - from;
        from = escape + escapeLength(std::string_view(text).substr(escape));
    }
    text.resize(to);
    if (start == 0 && !contains(text, "\n"))
        std::replace(text.begin(), text.end(), '\r', '\n');
}

void replaceNoBreakSpaces(std::string& text, std::size_t start)
{
    constexpr std::string_view NoBreakSpace = "\u00A0";
    std::size_t to = std::min(text.find(NoBreakSpace, start), text.size());
    for (std::string_view rest = std::string_view(text).substr(to); !rest.empty(); ++to) {
        const bool replaced = consume(rest, NoBreakSpace);
        text[to] = replaced ? ' ' : rest[0];
        rest.remove_prefix(replaced ? 0 : 1);
    }
    text.resize(to);
}

std::vector<LogStream> splitIntoStreams(const Passage& passage)
{
    const std::string_view text = passage.text;
    std::vector<LogStream> streams;
    std::map<std::pair<std::optional<std::int64_t>, std::string_view>, std::size_t> streamIndices;
    auto number = static_cast<std::uint32_t>(passage.firstLine - 1);
    for (std::size_t start = 0; start < text.size();) {
        const std::size_t end = std::min(text.find('\n', start), text.size());
        std::string_view line = text.substr(start, end - start);
        start = end + 1;
        ++number;
        const Prefix prefix = takePrefix(line);
        while (!line.empty() && isBlank(line.back()))
            line.remove_suffix(1);
        if (line.empty())
            continue;

        const auto [entry, isNew] =
            streamIndices.try_emplace({prefix.rank, prefix.rank ? "" : prefix.process}, streams.size());
        if (isNew)
            streams.push_back({.rank = prefix.rank});
        limits::require(streams.size(), limits::Graphs, "processes in the log");
        LogStream& stream = streams[entry->second];
        if (stream.compileIds.empty() || stream.compileIds.back().second != prefix.compileId)
            stream.compileIds.emplace_back(stream.lines.size(), prefix.compileId);
        stream.lines.push_back({line.data(), static_cast<std::uint32_t>(line.size()), number});
        stream.endsMidLine = end == text.size();
    }
    std::stable_sort(streams.begin(), streams.end(), [](const auto& a, const auto& b) { return a.rank < b.rank; });
    return streams;
}

bool hasLogPrefix(std::string_view line)
{
    return !takePrefix(line).process.empty();
}

bool containsInLongText(std::string_view text, std::string_view part)
{
    return memmem(text.data(), text.size(), part.data(), part.size()) != nullptr;
}

} // namespace fxlens
