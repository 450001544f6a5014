#include "core/io/fx/ListingParser.h"

#include "core/io/fx/IrArguments.h"
#include "core/io/text/CutOff.h"

namespace fxlens {

bool ListingParser::atRow() const
{
    const std::string_view row = bareRow(m_cursor.text());
    if (m_form == Form::Ir)
        return (row.starts_with('%') || row.starts_with("return ")) && indentOf(m_cursor.text()) >= m_leastIndent;
    return row.find_first_not_of("- ") == std::string_view::npos ||
           (opFromName(row.substr(0, row.find(' '))) && (contains(row, "  ") || row.ends_with('}')));
}

void ListingParser::parseRow(std::string_view row)
{
    m_line = m_cursor.number();
    if (m_form == Form::Table)
        tableRow(row);
    else if (consume(row, "return "))
        irReturn(row);
    else
        irRow(withLaterLines(row));
}

/// Takes the text up to `mark`, and the mark.
std::string_view ListingParser::takeUntil(std::string_view& text, std::string_view mark) const
{
    const std::size_t end = text.find(mark);
    if (end == std::string_view::npos)
        throw m_tokens.error(concat("expected '", mark, "' in this node's line"));
    const std::string_view taken = text.substr(0, end);
    text.remove_prefix(end + mark.size());
    return taken;
}

Op ListingParser::opNamed(std::string_view name) const
{
    if (const auto op = opFromName(name == "PlaceHolder" ? "placeholder" : name)) // as Inductor's comments spell it
        return *op;
    throw m_tokens.error(concat("'", elided(name, 40), "' is not a kind of FX node"));
}

NodeId ListingParser::addRow(std::string_view name, Op op, std::string_view target, Argument args, Argument kwargs)
{
    const auto copy = [this](Argument list) { // the pool that holds the items is about to grow
        const auto items = m_builder.graph().items(list);
        return std::vector(items.begin(), items.end());
    };
    const NodeId node = addNode(name, op, target, m_line);
    m_builder.setArguments(node, copy(args), copy(kwargs));
    return node;
}

/// The repr of a tensor or an array among the arguments may take several lines.
std::string_view ListingParser::withLaterLines(std::string_view row)
{
    if (row.ends_with("})") || !(contains(row, "tensor(") || contains(row, "array(") || row.ends_with("containing:")))
        return row;
    std::string whole(row);
    for (std::ptrdiff_t open = bracketBalance(row); open > 0 && !m_cursor.atEnd();) {
        m_cursor.advance();
        if (atRow())
            throw m_tokens.error("the arguments are not closed");
        open += bracketBalance(m_cursor.text());
        whole.append(" ").append(trimmed(m_cursor.text()));
    }
    return kept(std::move(whole));
}

void ListingParser::irReturn(std::string_view result)
{
    Argument value;
    if (result.starts_with('%')) { // Inductor's comments have `%a,%b`
        std::vector<Argument> items;
        for (const std::string_view name : split(result, ','))
            items.push_back(m_values.named(afterLast(trimmed(name), '%')));
        value = m_builder.makeItems(Argument::Kind::List, items);
    } else {
        m_tokens.start(result);
        value = m_values.value();
    }
    if (m_cursor.mayBeCut() && isWordChar(result.back()) && mayBeCutName(m_builder.graph(), value))
        throw m_tokens.unexpected("a line break");
    addRow(m_builder.uniqueName("output"), Op::Output, "output", listOf(value));
}

/// `%name : Tensor "f32[4]" [num_users=1] = op[target=T](args = (...), kwargs = {...})`
void ListingParser::irRow(std::string_view row)
{
    takeUntil(row, "%");
    const std::string_view name = trimmed(takeUntil(row, ":"));
    std::string_view type = takeUntil(row, "[target=");
    const Op op = opNamed(afterLast(type, ' '));
    const std::string_view target = takeUntil(row, isCall(op) ? "](" : "]");
    Argument args;
    Argument kwargs;
    if (isCall(op)) {
        if (consume(row, "args = "))
            args = takeIrArgument(row, m_builder, m_line);
        if (consume(row, ", kwargs = "))
            kwargs = takeIrArgument(row, m_builder, m_line);
        else if (!isElision(row.substr(row.starts_with(',') ? 1 : 0)) && !(row == ")" && m_builder.info().partial))
            throw m_tokens.error("expected ', kwargs = ' in this node's line");
        takeUntil(row, ")");
        if (!args.is(Argument::Kind::List) || !kwargs.is(Argument::Kind::Dict))
            m_builder.info().partial = true;
        kwargs = kwargs.is(Argument::Kind::Dict) ? kwargs : Argument();
    } else if (consume(row, "(default=")) {
        args = listOf(takeIrArgument(row, m_builder, m_line));
        takeUntil(row, ")");
    } else if (row.empty() ? m_cursor.mayBeCut() : !isBlank(row[0])) { // its default may be lost
        throw m_tokens.error("expected a line break after the target");
    }

    ValueId value;
    if (contains(type, "\"")) {
        takeUntil(type, "\"");
        value = m_annotations.valueOf(takeUntil(type, "\""), m_builder);
    }
    const NodeId node = addRow(name, op, target, args, kwargs);
    if (value.valid())
        m_builder.addOutput(node, value);
    if (op == Op::GetAttr && m_nested)
        nestedGraph(target);
}

/// Reads a graph that is indented under the cursor's row, perhaps below a line that names its backend.
void ListingParser::nestedGraph(std::string_view name)
{
    const std::size_t indent = indentOf(m_cursor.text());
    const std::size_t distance = contains(m_cursor.peek(1), "backend_id:") ? 2 : 1;
    if (!m_cursor.peek(distance).ends_with("graph():") || indentOf(m_cursor.peek(distance)) <= indent)
        return;
    GraphBuilder& builder = m_nested->emplace_back();
    builder.info() = m_builder.info();
    builder.info().name = name;
    builder.info().partial = false;
    m_cursor.seek(m_cursor.position() + distance);
    ListingParser parser(m_form, m_cursor, builder, m_notices, nullptr);
    parser.m_leastIndent = indent + 1;
    m_cursor.advance();
    parser.readRows();
    m_cursor.seek(m_cursor.position() - 1);
}

/// `op  name  target  (args)  {kwargs}`
void ListingParser::tableRow(std::string_view row)
{
    if (row.find_first_not_of("- ") == std::string_view::npos) // the rule under the header
        return;
    const Op op = opNamed(takeUntil(row, " "));
    row = trimmed(row);
    const std::string_view name = takeUntil(row, " ");
    const std::string_view target = trimmed(takeUntil(row, contains(row, "  (") ? "  (" : " ("));
    m_tokens.start({row.data() - 1, row.size() + 1});
    const Argument args = m_values.operand();
    const bool shortened = row.ends_with("...)") && m_tokens.at(Token::Kind::End);
    const Argument kwargs = shortened ? Argument() : m_values.operand();
    if (!shortened && (!args.is(Argument::Kind::List) || !kwargs.is(Argument::Kind::Dict)))
        throw m_tokens.error("expected a tuple of arguments and a dict of keywords");
    addRow(name, op, target, args, kwargs);
}

} // namespace fxlens
