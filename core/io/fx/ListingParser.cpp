#include "core/io/fx/ListingParser.h"

#include "core/graph/Limits.h"
#include "core/io/fx/Annotation.h"
#include "core/io/fx/ExpressionParser.h"
#include "core/io/fx/IrArguments.h"
#include "core/io/text/CutOff.h"

namespace fxlens {
namespace {

class ListingParser
{
public:
    ListingParser(Listing form, LineCursor& cursor, GraphBuilder& builder)
        : m_form(form)
        , m_cursor(cursor)
        , m_builder(builder)
        , m_tokens(cursor)
        , m_values(m_tokens, builder)
    {
    }

    void parse(std::vector<Notice>& notices)
    {
        std::size_t lastLine = m_cursor.number();
        m_cursor.advance();
        if (m_form == Listing::Table && trimmed(m_cursor.text()).starts_with("--"))
            m_cursor.advance();
        while (!m_done && (isRow(m_cursor.text()) || rowsResume())) {
            const std::size_t start = m_cursor.position();
            lastLine = m_cursor.number();
            try {
                if (!isRow(m_cursor.text()))
                    addStrayLine(notices, lastLine);
                else if (m_form == Listing::Ir)
                    irRow(trimmed(m_cursor.text()));
                else
                    tableRow(trimmed(m_cursor.text()));
            } catch (const limits::Exceeded& error) {
                throw limits::Exceeded(error.what(), lastLine);
            } catch (const Error& error) {
                m_cursor.seek(start);
                if (rowsResume())
                    throw Error(error.what(), lastLine);
            }
            m_cursor.advance();
        }
        if (!m_done)
            notices.push_back(cutOffNotice(m_builder, m_cursor.mayBeCut() ? m_cursor.number() : lastLine));
    }

private:
    [[nodiscard]] bool isRow(std::string_view line) const
    {
        line = trimmed(line);
        if (m_form == Listing::Ir)
            return line.starts_with('%') || line.starts_with("return ");
        return opFromName(line.substr(0, line.find(' '))) && contains(line, "  ");
    }

    /// Whether another row of this listing comes within a few lines.
    [[nodiscard]] bool rowsResume() const
    {
        for (std::size_t distance = 0; distance < StrayLineReach; ++distance) {
            const std::string_view line = m_cursor.peek(distance);
            if (contains(line, "graph():") || contains(line, "opcode ") || contains(line, "def forward("))
                return false;
            if (distance > 0 && isRow(line))
                return true;
        }
        return false;
    }

    /// Takes the text up to `mark`, and the mark.
    std::string_view takeUntil(std::string_view& text, std::string_view mark) const
    {
        const std::size_t end = text.find(mark);
        if (end == std::string_view::npos)
            throw m_tokens.error(concat("expected '", mark, "' in this node's line"));
        const std::string_view taken = text.substr(0, end);
        text.remove_prefix(end + mark.size());
        return taken;
    }

    [[nodiscard]] Op opNamed(std::string_view name) const
    {
        if (const auto op = opFromName(name))
            return *op;
        throw m_tokens.error(concat("'", elided(name, 40), "' is not a kind of FX node"));
    }

    NodeId addNode(std::string_view name, Op op, std::string_view target, Argument args, Argument kwargs = {})
    {
        const auto copy = [this](Argument list) { // the pool that holds the items is about to grow
            const auto items = m_builder.graph().items(list);
            return std::vector(items.begin(), items.end());
        };
        const NodeId node = m_builder.addNode(name, op, target, m_cursor.number());
        m_builder.setArguments(node, copy(args), copy(kwargs));
        m_done = op == Op::Output;
        return node;
    }

    Argument listOf(Argument item) { return m_builder.makeItems(Argument::Kind::List, {&item, 1}); }

    /// `%name : Tensor "f32[4]" [num_users=1] = op[target=T](args = (...), kwargs = {...})`
    void irRow(std::string_view line)
    {
        if (consume(line, "return ")) {
            m_tokens.start(line);
            const Argument result = m_values.value();
            if (m_cursor.mayBeCut() && isWordChar(line.back()) && mayBeCutName(m_builder.graph(), result))
                throw m_tokens.unexpected("a line break");
            addNode(m_builder.uniqueName("output"), Op::Output, "output", listOf(result));
            return;
        }
        line.remove_prefix(1);
        const std::string_view name = takeUntil(line, " : ");
        std::string_view type = takeUntil(line, "] = ");
        const Op op = opNamed(takeUntil(line, "[target="));
        const std::string_view target = takeUntil(line, isCall(op) ? "](args = " : "]");
        Argument args;
        Argument kwargs;
        if (isCall(op)) {
            args = takeIrArgument(line, m_builder, m_cursor.number());
            takeUntil(line, ", kwargs = ");
            kwargs = takeIrArgument(line, m_builder, m_cursor.number());
            takeUntil(line, ")");
        } else if (consume(line, "(default=")) {
            args = listOf(takeIrArgument(line, m_builder, m_cursor.number()));
            takeUntil(line, ")");
        } else if (!line.empty() || m_cursor.mayBeCut()) { // its default may be lost
            throw m_tokens.error("expected a line break after the target");
        }

        ValueId value;
        if (contains(type, "\"")) {
            takeUntil(type, "\"");
            value = m_annotations.valueOf(takeUntil(type, "\""), m_builder);
        }
        const NodeId node = addNode(name, op, target, args, kwargs);
        if (value.valid())
            m_builder.addOutput(node, value);
    }

    /// `op  name  target  (args)  {kwargs}`
    void tableRow(std::string_view line)
    {
        const Op op = opNamed(takeUntil(line, " "));
        line = trimmed(line);
        const std::string_view name = takeUntil(line, " ");
        const std::string_view target = trimmed(takeUntil(line, "  ("));
        m_tokens.start({line.data() - 1, line.size() + 1});
        const Argument args = m_values.operand();
        const Argument kwargs = m_values.operand();
        if (!args.is(Argument::Kind::List) || !kwargs.is(Argument::Kind::Dict))
            throw m_tokens.error("expected a tuple of arguments and a dict of keywords");
        addNode(name, op, target, args, kwargs);
    }

    Listing m_form;
    LineCursor& m_cursor;
    GraphBuilder& m_builder;
    Tokenizer m_tokens;
    ExpressionParser m_values;
    AnnotationCache m_annotations;
    bool m_done = false;
};

} // namespace

void parseListing(Listing form, LineCursor& cursor, GraphBuilder& builder, std::vector<Notice>& notices)
{
    ListingParser(form, cursor, builder).parse(notices);
}

} // namespace fxlens
