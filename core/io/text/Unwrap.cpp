#include "core/io/text/Unwrap.h"

#include "core/base/Text.h"
#include "core/io/fx/Rows.h"
#include "core/io/text/LineCursor.h"
#include "core/io/torchscript/ScriptLine.h"

#include <algorithm>
#include <map>

// A *piece* is a line of the text, and a *line* is what was printed. A *gutter* is what was put before every piece
// after the wrapping, such as `> `. The first pass joins all pieces that could belong together, to learn the width from
// the rows of graphs. The second joins only after pieces that fill this width.

namespace fxlens {
namespace {

using Pieces = std::vector<std::string_view>;

/// The most blanks in a row outside tables, which a terminal may drop from the end of a piece.
constexpr std::size_t Slack = 2;

struct Wrap {
    std::size_t width = 0;
    bool atBlanks = false;
};

/// The length of the start that two texts share, if all digits are alike.
std::size_t sharedStart(std::string_view a, std::string_view b)
{
    const auto alike = [](char x, char y) { return x == y || (isDigit(x) && isDigit(y)); };
    return static_cast<std::size_t>(std::mismatch(a.begin(), a.end(), b.begin(), b.end(), alike).first - a.begin());
}

bool hasAny(std::string_view text, std::initializer_list<std::string_view> parts)
{
    return std::any_of(parts.begin(), parts.end(), [&](std::string_view part) { return contains(text, part); });
}

std::string_view gutterOf(const Pieces& pieces)
{
    std::optional<std::string_view> shared;
    for (const std::string_view piece : pieces) {
        if (!hasAny(piece, {" = ", "[target=", "{", "}", ": \"", "# File: ", "call_", "placeholder  "}))
            continue;
        const std::size_t row = isAssignment(trimmed(piece)) ? indentOf(piece) : piece.find_first_of("%{}=");
        shared = shared ? shared->substr(0, sharedStart(*shared, piece.substr(0, row))) : piece.substr(0, row);
    }
    std::string_view gutter = shared.value_or("");
    gutter = {gutter.begin(), std::find_if_not(gutter.rbegin(), gutter.rend(), isWordChar).base()};
    const std::size_t last = gutter.find_last_not_of(' '); // further blanks are the rows' indentation
    return last == std::string_view::npos ? gutter : gutter.substr(0, last + 2);
}

/// Whether a line starts with a rank or a time of day.
bool isLogged(std::string_view line)
{
    const std::string_view head = line.substr(0, 24);
    const std::size_t colon = std::max<std::size_t>(head.find(':'), 2) - 2;
    return line.starts_with("[rank") || line.starts_with("[default") ||
           (colon < head.size() && sharedStart("00:00:0", line.substr(colon)) == 7 && !isBlank(line[0]));
}

bool startsTableRow(std::string_view text)
{
    return std::ranges::any_of(std::initializer_list<std::string_view>{"opcode  ", "placeholder  ", "get_attr  ",
                                                                       "call_function  ", "call_method  ",
                                                                       "call_module  ", "output       "},
                               [&](std::string_view start) { return text.starts_with(start); });
}

/// Whether a line is all or the start of a node of TorchScript, as opposed to an input or a row of FX's listing.
bool isScriptNode(std::string_view line)
{
    const std::string_view head = line.substr(0, 400);
    return line.starts_with('%') && !hasAny(head, {"users=", "[target=", " = ^"}) &&
           (contains(head, "::") || !(line.ends_with(',') || line.ends_with("):"))) && contains(head, " : ") &&
           !contains(head, " : [");
}

/// The rest of a list of values may start with `%` too, but has no type.
bool startsScriptRow(std::string_view line)
{
    return script::isRow(line) &&
           (line[0] != '%' || line.substr(std::min(line.find(' '), line.size())).starts_with(" :"));
}

/// A line, as far as its pieces have been joined.
class JoinedLine
{
public:
    JoinedLine(std::string_view piece, std::string_view gutter)
        : m_gutter(gutter)
    {
        append(piece);
    }

    [[nodiscard]] const std::string& text() const { return m_text; }
    [[nodiscard]] bool isComment() const { return hasAny(head(), {"# File: ", "# No stack", "# Annotation"}); }
    [[nodiscard]] bool isTable() const { return m_table; }

    [[nodiscard]] std::string_view withoutGutter(std::string_view piece) const
    {
        return hasGutter(piece) ? piece.substr(m_gutter.size()) : piece;
    }

    void append(std::string_view text)
    {
        const bool headGrows = m_text.size() < HeadSize;
        m_text += text;
        m_frees = m_frees || contains(text, ";");
        for (const char& c : text) // a log prefix closes a bracket that it never opened
            m_open = std::max<std::ptrdiff_t>(m_open + bracketBalance({&c, 1}), 0);
        m_quoted = m_quoted != (std::count(text.begin(), text.end(), '"') % 2 == 1);
        for (std::size_t at = 0; headGrows && !m_table && at < head().size(); ++at) {
            const bool startsWord = isWordChar(head()[at]) && (at == 0 || !isWordChar(head()[at - 1]));
            m_table = startsWord && startsTableRow(head().substr(at));
        }
    }

    /// Whether `piece` may be the next part of this line.
    [[nodiscard]] bool goesOnIn(std::string_view piece) const
    {
        const std::string_view line = hasGutter(piece) ? withoutGutter(m_text) : m_text;
        const std::string_view next = withoutGutter(piece);
        const std::string_view row = bareRow(next);
        if (trimmed(line).empty() || row.starts_with("```") || isElision(next) || isLogged(next) ||
            startsAlike(line, next))
            return false;
        if (isScriptNode(trimmed(line)))
            return !trimmed(next).empty() && (!contains(line.substr(0, 4000), "::") || !startsScriptRow(trimmed(next)));
        if (m_table) {
            const bool endsRow = m_open <= 0 && (trimmed(line).ends_with('}') || trimmed(line).ends_with(" kwargs"));
            // The columns after the kind also say `output`.
            return !endsRow && (!startsTableRow(next) || (next.starts_with("output") && contains(head(), "output  ")));
        }
        if (trimmed(next).empty())
            return false;
        if (isLogged(line)) // its prefix has brackets too
            return trimmed(line).ends_with(']') || !endsBefore(trimmed(next));
        if (endsBefore(trimmed(next)))
            return false;
        const std::string_view afterName = row.substr(std::min(row.find(' '), row.size()));
        if ((row.starts_with('%') && afterName.starts_with(" :")) || row.starts_with("graph():") ||
            row.starts_with("def forward(") || row.starts_with("class ") || startsTableRow(row))
            return false;
        if (indentOf(next) <= Slack && indentOf(line) > Slack)
            return true;
        if (isComment())
            return indentOf(next) <= Slack && !isAssignment(row) && !isReturn(row);
        if (isOpen())
            return indentOf(next) <= Slack || bracketBalance(row) < 0 || !isAssignment(row);
        if (m_frees && !hasAny(row, {";", "(", ":", "#"}))
            return !row.starts_with("return "); // the names that it frees
        return indentOf(next) <= Slack && !row.starts_with('#') && !row.starts_with("return ") && !isAssignment(row);
    }

private:
    static constexpr std::size_t HeadSize = 400;

    [[nodiscard]] std::string_view head() const { return std::string_view(m_text).substr(0, HeadSize); }
    [[nodiscard]] bool isOpen() const { return m_open > 0 || m_quoted; }
    [[nodiscard]] bool hasGutter(std::string_view piece) const
    {
        return sharedStart(m_gutter, piece) == m_gutter.size();
    }

    /// Whether both have the same first word and what follows it, as lines with one prefix do.
    [[nodiscard]] static bool startsAlike(std::string_view line, std::string_view next)
    {
        const std::size_t shared = sharedStart(line, next);
        return shared > 3 && !isBlank(line[0]) && line[0] != '-' && !line.starts_with("output") &&
               !std::all_of(line.begin() + 3, line.begin() + static_cast<std::ptrdiff_t>(shared), isWordChar);
    }

    /// Whether the line ends as a row does, and `next` is nothing that could follow in one.
    [[nodiscard]] bool endsBefore(std::string_view next) const
    {
        const std::string_view line = trimmed(m_text);
        const bool closed = contains(")]}", line.substr(line.size() - 1)) || line.ends_with("):");
        return !isOpen() && !isComment() &&
               (line.ends_with(" = None") || (closed && !contains(";:,([=#", next.substr(0, 1))));
    }

    std::string_view m_gutter;
    std::string m_text;
    std::ptrdiff_t m_open = 0;
    bool m_quoted = false;
    bool m_frees = false;
    bool m_table = false;
};

bool isOfGraph(const JoinedLine& line)
{
    return line.isTable() || line.isComment() || findRow(line.text()) ||
           hasAny(line.text(), {"def forward(self", " = aten::", " = prim::", " = torch.", "return ("});
}

std::optional<Wrap> findWrap(const Pieces& pieces, std::string_view gutter)
{
    std::map<std::size_t, std::size_t> breaksByWidth;
    std::vector<std::size_t> outsideTables;
    std::vector<std::size_t> lastPieces;
    std::size_t breaks = 0;
    bool onlyComments = true;
    for (std::size_t first = 0, last = 0; first < pieces.size(); first = ++last) {
        JoinedLine line(pieces[first], gutter);
        while (last + 1 < pieces.size() && line.goesOnIn(pieces[last + 1]))
            line.append(line.withoutGutter(pieces[++last]));
        if (!isOfGraph(line))
            continue;
        lastPieces.push_back(characterCount(pieces[last]));
        for (std::size_t at = first; at < last; ++at, ++breaks) {
            ++breaksByWidth[characterCount(pieces[at])];
            if (!line.isTable())
                outsideTables.push_back(characterCount(pieces[at]));
            onlyComments = onlyComments && line.isComment();
        }
    }
    // One comment with other output after it is no sign of wrapping.
    if (breaks < (onlyComments ? 2 : 1))
        return std::nullopt;

    // Prose that quotes a row may be wider than the width at which most rows break.
    std::size_t width = breaksByWidth.rbegin()->first;
    for (const auto& [length, count] : breaksByWidth) {
        if (count >= 3 && 2 * count > breaks)
            width = std::prev(breaksByWidth.upper_bound(length + Slack))->first;
    }
    const auto wider = std::ranges::count_if(lastPieces, [&](std::size_t length) { return length > width + Slack; });
    const auto narrower =
        std::ranges::count_if(outsideTables, [&](std::size_t length) { return length + Slack < width; });
    if (static_cast<std::size_t>(wider) >= breaks)
        return std::nullopt;
    return Wrap{width, 4 * static_cast<std::size_t>(narrower) > outsideTables.size()};
}

/// The number of blanks that were lost between two pieces, or nullopt if `piece` had room for the start of `next`.
std::optional<std::size_t> lostBlanks(std::string_view piece, std::string_view next, bool inTable, Wrap wrap)
{
    const std::size_t length = characterCount(piece);
    if (length > wrap.width)
        return std::nullopt;
    const std::size_t room = wrap.width - length;
    if (wrap.atBlanks) {
        const std::string_view word = trimmed(next).substr(0, trimmed(next).find(' '));
        if (!inTable && characterCount(word) + Slack <= room)
            return std::nullopt;
        const bool splitsWord = room == 0 && afterLast(piece, ' ').size() + word.size() > wrap.width;
        return splitsWord || piece.ends_with(' ') ? 0 : piece.ends_with(';') || inTable ? 2 : 1;
    }
    if (room > Slack && !inTable)
        return std::nullopt;
    const bool blankIsDue = (next.starts_with("= ") && !piece.empty() && isWordChar(piece.back())) ||
                            (piece.ends_with(" =") && !next.starts_with(' ') && !next.starts_with('='));
    return room == 0 && blankIsDue ? 1 : room;
}

} // namespace

std::optional<std::string> unwrapped(std::string_view text)
{
    Pieces pieces = split(text, '\n');
    for (std::string_view& piece : pieces)
        piece.remove_suffix(piece.ends_with('\r') ? 1 : 0);
    const std::string_view gutter = gutterOf(pieces);
    const std::optional<Wrap> wrap = findWrap(pieces, gutter);
    constexpr std::size_t Widest = 1000;
    if (!wrap || wrap->width == 0 || wrap->width > Widest)
        return std::nullopt;

    std::string result;
    for (std::size_t first = 0, last = 0; first < pieces.size(); first = ++last) {
        JoinedLine line(pieces[first], gutter);
        for (; last + 1 < pieces.size() && line.goesOnIn(pieces[last + 1]); ++last) {
            const std::string_view next = line.withoutGutter(pieces[last + 1]);
            const std::optional<std::size_t> blanks = lostBlanks(pieces[last], next, line.isTable(), *wrap);
            if (!blanks)
                break;
            line.append(std::string(std::min(*blanks, std::size_t{8}), ' ')
                            .append(wrap->atBlanks ? next.substr(indentOf(next)) : next));
        }
        result += line.text();
        if (last + 1 < pieces.size())
            result.append(last - first + 1, '\n');
    }
    return result;
}

} // namespace fxlens
