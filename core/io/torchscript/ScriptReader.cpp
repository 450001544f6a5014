#include "core/io/torchscript/ScriptReader.h"

#include "core/base/Error.h"
#include "core/base/Text.h"
#include "core/graph/Limits.h"
#include "core/io/text/Brackets.h"
#include "core/io/text/CutOff.h"
#include "core/io/text/Traceback.h"
#include "core/io/torchscript/ScriptLine.h"

#include <array>

namespace fxlens {
namespace {

using Kind = Argument::Kind;
using script::isRow;

constexpr std::string_view Header = "graph(";

bool isShortened(std::string_view line)
{
    return contains(line, "...") || contains(line, "\u2026");
}

/// `%x : Tensor,` or `%x : Tensor):`
bool isInput(std::string_view line)
{
    line = trimmed(line);
    return line.starts_with('%') && (line.ends_with(',') || line.ends_with("):")) && !contains(line, " = ");
}

/// Where the rows start, if the cursor is on the first of several that have no header. A message may quote just one.
std::size_t findFragment(const LineCursor& cursor)
{
    const std::string_view line = cursor.text();
    const std::size_t column = line.find('%');
    if (column == npos || (column > 0 && !isBlank(line[column - 1])) || !contains(line, "::"))
        return npos;
    LineCursor rows = cursor;
    rows.setMargin(column);
    const std::string_view margin = trimmed(line.substr(0, column));
    if (margin.ends_with('-') || margin.ends_with('+') || !(isRow(rows.peek(1)) || script::isElision(rows.peek(1))))
        return npos;
    try {
        return script::parseNodeLine(line.substr(column)).results.empty() ? npos : column;
    } catch (const Error&) {
        return npos;
    }
}

/// A node with a subgraph has the subgraph's number after its kind: `prim::TensorExprGroup_0`.
bool isGroup(std::string_view kind)
{
    return (kind.starts_with("prim::") || contains(kind, "Group")) && toInteger(afterLast(kind, '_'));
}

/// Recurses over blocks and groups, whose depth ValueGraph bounds.
class ScriptParser
{
public:
    ScriptParser(LineCursor& cursor, Document& document)
        : m_cursor(cursor)
        , m_document(document)
    {
    }

    /// `header` is the rest of the cursor's line after `graph(`, or nothing if the text starts in the graph's middle.
    void graph(std::string_view name, std::optional<std::string_view> header, ValueGraph* parent)
    {
        ValueGraph graph(m_document, infoFor(name), parent);
        std::vector<std::string_view> groups;
        if (header)
            parameters(graph, *header);
        else
            noteGap(graph, "the text of a graph starts here, in its middle");
        body(graph, "return ", groups);
        for (const std::string_view group : groups) {
            std::string_view text = trimmed(m_cursor.text());
            if (!m_cut && consume(text, concat("with ", group, " = ", Header)))
                this->graph(group, text, &graph);
            else
                cutOff(graph);
        }
        graph.finish();
    }

    /// The line that a failure is to be blamed on.
    [[nodiscard]] std::size_t line() const { return m_line; }

private:
    [[nodiscard]] GraphInfo infoFor(std::string_view name) const
    {
        return {.name = std::string(name), .format = "torchscript"};
    }

    void cutOff(ValueGraph& graph)
    {
        graph.markPartial();
        if (!std::exchange(m_cut, true))
            m_document.notices.push_back(cutOffNotice(graph.builder(), m_line));
    }

    void noteGap(ValueGraph& graph, const char* message)
    {
        graph.markPartial();
        limits::require(m_document.notices.size(), limits::Graphs, "gaps in one graph");
        m_document.notices.push_back({.code = "cut-off", .message = message, .line = m_cursor.number()});
    }

    void skipElision(ValueGraph& graph)
    {
        noteGap(graph, "a part of the graph was left out here");
        m_cursor.advance();
    }

    /// Whether another row of this graph comes within a few lines.
    [[nodiscard]] bool rowsResume() const
    {
        for (std::size_t distance = 0; distance < StrayLineReach; ++distance) {
            const std::string_view line = m_cursor.peek(distance);
            if (distance > 0 && isRow(line))
                return true;
            if (contains(line, "graph(%") || contains(line, "graph():") || contains(line, "def forward("))
                return false;
        }
        return false;
    }

    /// Parses the cursor's line. One that does not parse is a gap if it was shortened, a cut if the graph ends there,
    /// and an error otherwise.
    template <typename Parse>
    bool parseUnlessCut(ValueGraph& graph, Parse parse)
    {
        m_line = m_cursor.number();
        try {
            parse();
        } catch (const limits::Exceeded&) {
            throw;
        } catch (const Error&) {
            if (isShortened(m_cursor.text())) {
                skipElision(graph);
                return false;
            }
            if (rowsResume())
                throw;
            cutOff(graph);
        }
        m_cursor.advance();
        return !m_cut;
    }

    /// Reads `%a : T, %b : T):`, which may go on in the next line after each comma.
    void parameters(ValueGraph& graph, std::string_view text)
    {
        for (bool closed = false; !closed; text = m_cursor.text()) {
            std::vector<ValueGraph::Result> inputs;
            if (m_cursor.atEnd())
                return cutOff(graph);
            if (graph.isPartial() && !isInput(text) && isRow(text)) // the gap took the end of the inputs
                return;
            parseUnlessCut(graph, [&] {
                const std::size_t end = findOutsideBrackets(text, ')');
                closed = text.substr(end).starts_with("):");
                if (!closed && !trimmed(text).ends_with(','))
                    throw Error("expected '):' after the inputs");
                inputs = script::parseDeclarations(text.substr(0, end));
            });
            if (m_cut)
                return;
            for (const ValueGraph::Result& input : inputs)
                graph.addPlaceholder(input, m_line);
        }
    }

    /// Reads nodes through the line that starts with `ending`.
    void body(ValueGraph& graph, std::string_view ending, std::vector<std::string_view>& groups)
    {
        while (!m_cut) {
            std::string_view text = trimmed(m_cursor.text());
            if (consume(text, ending))
                return output(graph, text);
            // A gap may have taken the start or the end of a block.
            const bool isEdgeOfBlock = text.starts_with("-> (") || script::isBlockHeader(text);
            if (graph.isPartial() && ending == "-> " && (isEdgeOfBlock || text.starts_with("return (")))
                return;
            if (script::isElision(text) && !text.starts_with('#')) {
                skipElision(graph);
            } else if ((graph.isPartial() && (isEdgeOfBlock || isInput(text))) ||
                       (text.starts_with('#') && !isRow(text))) {
                m_cursor.advance();
            } else if (isRow(text)) {
                node(graph, text, groups);
            } else if (rowsResume()) {
                addStrayLine(m_document.notices, m_cursor.number());
                m_cursor.advance();
            } else {
                m_line = m_cursor.mayBeCut() ? m_cursor.number() : m_line;
                cutOff(graph);
            }
        }
    }

    void output(ValueGraph& graph, std::string_view text)
    {
        std::vector<std::string_view> names;
        if (parseUnlessCut(graph, [&] { names = script::takeUses(text); }))
            graph.addOutput(uses(graph, names), m_line);
    }

    std::vector<Argument> uses(ValueGraph& graph, const std::vector<std::string_view>& names) const
    {
        std::vector<Argument> values;
        values.reserve(names.size());
        for (const std::string_view name : names)
            values.push_back(graph.use(name, m_line));
        return values;
    }

    void node(ValueGraph& graph, std::string_view text, std::vector<std::string_view>& groups)
    {
        script::NodeLine parts;
        const bool whole = parseUnlessCut(graph, [&] {
            // Its scope or its place may be short. A paste, though, seldom ends with a line break.
            if (m_cursor.mayBeCut() && !graph.isPartial())
                throw Error("expected a line break");
            parts = script::parseNodeLine(text);
            if (m_cursor.mayBeCut())
                parts.scope = parts.place = {};
        });
        if (!whole)
            return;

        const std::size_t line = m_line;
        GraphBuilder& builder = graph.builder();
        const std::vector<Argument> args = uses(graph, parts.inputs);
        std::vector<Argument> kwargs;
        script::addAttributes(parts, builder, kwargs);
        std::string_view target = parts.kind.starts_with('^') ? "prim::PythonOp" : parts.kind;
        if (isGroup(target)) {
            groups.push_back(target);
            addKeyword(builder, kwargs, "Subgraph", builder.makeString(Kind::Text, target));
            target = target.substr(0, target.rfind('_'));
        }
        const std::string name =
            builder.uniqueName(parts.results.empty() ? afterLast(target, ':') : parts.results[0].name);
        blocks(graph, name, kwargs, groups);

        const NodeId node = graph.addNode(name, Op::CallFunction, target, parts.results, line);
        builder.setArguments(node, args, kwargs);
        builder.setModule(node, script::moduleOfScope(parts.scope));
        if (const auto frame = parsePlace(parts.place.substr(0, parts.place.rfind(':')))) // `file.py:12:8`
            builder.setStack(node, builder.intern(std::vector{*frame}));
    }

    void blocks(ValueGraph& graph, std::string_view owner, std::vector<Argument>& kwargs,
                std::vector<std::string_view>& groups)
    {
        GraphBuilder& builder = graph.builder();
        std::vector<Argument> captured;
        for (std::size_t index = 0; !m_cut; ++index) {
            const std::string label = "block" + std::to_string(index);
            std::string_view text = trimmed(m_cursor.text());
            if (!consume(text, label + "("))
                break;
            const std::string name = concat(elided(owner, 200), ".", label);
            ValueGraph block(m_document, infoFor(name), &graph, ValueGraph::Scope::SeesParent);
            parameters(block, text);
            body(block, "-> ", groups);
            const std::vector<Argument> taken = block.finish();
            captured.insert(captured.end(), taken.begin(), taken.end());
            addKeyword(builder, kwargs, label, builder.makeString(Kind::Text, name));
        }
        addCaptured(builder, kwargs, std::move(captured));
    }

    LineCursor& m_cursor;
    Document& m_document;
    std::size_t m_line = 0;
    bool m_cut = false;
};

/// Up to torch 1.0 no commas part the inputs, and a brace follows them.
bool hasBraces(const LineCursor& cursor)
{
    for (std::size_t distance = 0;; ++distance) {
        const std::string_view line = cursor.peek(distance);
        if (!contains(line, "%") || contains(line, " = ") || (distance > 0 && contains(line, Header)))
            return false;
        if (line.ends_with(") {"))
            return true;
    }
}

/// What stands before the header is a margin, then perhaps a title that the next line does not have.
void setMarginOfRows(LineCursor& cursor, std::size_t column)
{
    constexpr std::size_t LongestTitle = 200;
    const std::string_view line = cursor.text();
    for (std::size_t end = column; column - end < LongestTitle; --end) {
        LineCursor trial = cursor;
        trial.setMargin(end);
        if ((end == column || isBlank(line[end])) && isRow(trial.peek(1)))
            return cursor.setMargin(end);
        if (end == 0)
            break;
    }
    if (!isRow(cursor.peek(1)))
        cursor.setMargin(column);
}

/// If the graph whose header is at `column` of the cursor's line is a diff of two, as in the error of
/// `torch.jit.trace`, takes it. The first stream has the common lines and those marked `-`, the second the common ones
/// and those marked `+`.
std::optional<std::array<LogStream, 2>> takeDiff(LineCursor& cursor, std::size_t column)
{
    const std::string_view before = cursor.text().substr(0, column);
    const std::size_t last = before.find_last_not_of(" \t");
    const bool headerMarked = last != std::string_view::npos && (before[last] == '-' || before[last] == '+');
    LineCursor ahead = cursor;
    ahead.setMargin(headerMarked ? last : column);

    std::array<LogStream, 2> sides;
    bool differ = false;
    for (; !ahead.atEnd(); ahead.advance()) {
        std::string_view text = trimmed(ahead.text());
        if (text.starts_with('?')) // ndiff points at the characters that changed
            continue;
        const bool minus = !text.starts_with("->") && consume(text, "-");
        const bool plus = !minus && consume(text, "+");
        text = trimmed(text);
        const bool first = (!plus && sides[0].lines.empty()) || (!minus && sides[1].lines.empty());
        if (first ? !text.starts_with("graph(")
                  : !isRow(text) && !text.starts_with("with ") && !script::isElision(text))
            break;
        differ = differ || minus || plus;
        for (const std::size_t side : {0, 1}) {
            if (side == 0 ? plus : minus)
                continue;
            sides[side].lines.push_back(
                {text.data(), static_cast<std::uint32_t>(text.size()), static_cast<std::uint32_t>(ahead.number())});
            sides[side].endsMidLine = ahead.mayBeCut();
        }
    }
    if (!differ || sides[0].lines.empty() || sides[1].lines.empty())
        return std::nullopt;
    cursor.seek(ahead.position());
    return sides;
}

Document readOne(LineCursor& cursor, std::string_view name, bool hasHeader = true)
{
    Document document;
    ScriptParser parser(cursor, document);
    const std::string_view line = cursor.text();
    try {
        parser.graph(name, hasHeader ? std::optional(line.substr(line.find(Header) + Header.size())) : std::nullopt,
                     nullptr);
    } catch (const Error& error) {
        throw Error(error.what(), error.line() > 0 ? error.line() : parser.line());
    }
    if (document.graphs[0].nodeCount() == 0)
        return {.notices = {cutOffAtStartNotice(parser.line())}};
    return document;
}

bool startsHeader(const LineCursor& cursor)
{
    const std::string_view line = cursor.text();
    const std::size_t column = line.find(Header);
    if (column == npos)
        return false;
    const std::string_view rest = trimmed(line.substr(column + Header.size()));
    const std::string_view next = cursor.peek(1);
    // The JIT's log has a title with no break before the header.
    if (column > 0 && isWordChar(line[column - 1]) && (contains(line, " = ") || !contains(next, "%")))
        return false;
    if (rest == "):") // `print(graph)` of FX starts so too
        return contains(next, "::") && !contains(next, "users=");
    if (rest.starts_with("..."))
        return contains(next, "::");
    return rest.starts_with('%') && (rest.ends_with(',') || rest.ends_with("):") || rest.ends_with("...") ||
                                     cursor.mayBeCut() || hasBraces(cursor));
}

} // namespace

bool startsScriptGraph(LineCursor& cursor)
{
    return startsHeader(cursor) || findFragment(cursor) != npos;
}

Document readScriptGraph(LineCursor& cursor)
{
    if (!startsHeader(cursor)) {
        cursor.setMargin(findFragment(cursor));
        return readOne(cursor, "fragment", false);
    }
    if (hasBraces(cursor))
        throw Error("this is TorchScript IR with braces, as torch 1.0 and older printed it; fxlens reads that of "
                    "torch 1.1 and later",
                    cursor.number());
    const std::size_t column = cursor.text().find(Header);
    const auto sides = takeDiff(cursor, column);
    if (!sides) {
        setMarginOfRows(cursor, column);
        return readOne(cursor, "graph");
    }
    const ReadJob job;
    LineCursor minus((*sides)[0], job);
    LineCursor plus((*sides)[1], job);
    Document document = readOne(minus, "graph.minus");
    document.append(readOne(plus, "graph.plus"));
    return document;
}

} // namespace fxlens
