#include "core/io/fx/FunctionParser.h"

#include "core/graph/Limits.h"
#include "core/io/text/CutOff.h"

namespace fxlens {

FunctionParser::FunctionParser(LineCursor& cursor, GraphBuilder& builder, std::vector<Notice>& notices)
    : RowReader(Form::Code, cursor, builder, notices)
    , m_operations(m_tokens, m_values, builder)
{
}

void FunctionParser::readSignature()
{
    const std::size_t start = m_cursor.position();
    const std::size_t defIndent = indentOf(m_cursor.text());
    m_looksGenerated = rowsResume();
    try {
        signature();
        if (m_builder.info().partial)
            noteGap("the graph is shortened here");
    } catch (const limits::Exceeded&) {
        throw;
    } catch (const Error& error) {
        if (m_cursor.position() > start && (isAssignment(bareRow(m_cursor.text())) || isBoundary(m_cursor.text())))
            m_cursor.seek(m_cursor.position() - 1);
        if (!m_looksGenerated || !rowsResume())
            throw;
        noteGap(concat("this line is not read in full: ", error.what()));
    }
    m_cursor.advance();
    // Text that lost its indentation on the way has a body at the level of the `def`.
    m_leastIndent = std::min(indentOf(m_cursor.text()), defIndent + 1);
}

void FunctionParser::startInBody()
{
    m_looksGenerated = true;
    m_leastIndent = std::min<std::size_t>(indentOf(m_cursor.text()), 1);
}

void FunctionParser::endEarly()
{
    if (m_builder.graph().nodeCount() == 0 && !m_looksGenerated)
        throw Error("the function has no body", m_lastLine);
    addPlaceholders();
}

void FunctionParser::signature()
{
    m_tokens.start(m_cursor.text());
    m_tokens.expectName();
    m_tokens.expectName();
    m_tokens.expect('(');
    while (!m_tokens.at(')')) {
        const std::string_view stars = m_tokens.peek().text.starts_with('*') ? m_tokens.take().text : "";
        if (m_tokens.at('.') || m_tokens.peek().text == "…") {
            m_values.value();
            m_builder.info().partial = true;
        } else if (!m_tokens.at(',') && !m_tokens.accept('/')) {
            Variable input = variable();
            input.stars = stars;
            if (m_tokens.accept('='))
                input.fallback = m_values.value();
            if (!m_tokens.at(',') && !m_tokens.at(')'))
                throw m_tokens.unexpected("')'");
            if (input.name != "self")
                m_inputs.push_back(input);
            limits::require(m_inputs.size(), limits::Nodes, "nodes in one graph", input.line);
        }
        if (!m_tokens.accept(','))
            break;
    }
    m_tokens.expect(')');
}

/// A name with its annotation, which is quoted from torch 2.2 on.
FunctionParser::Variable FunctionParser::variable()
{
    Variable result{.line = m_cursor.number()};
    result.name = m_tokens.expectName();
    if (!m_tokens.accept(':'))
        return result;

    const Token first = m_tokens.peek();
    const std::size_t depth = m_tokens.depth();
    do {
        m_tokens.take();
    } while (m_tokens.depth() > depth || !(m_tokens.at('=') || m_tokens.at(',') || m_tokens.at(';') ||
                                           m_tokens.at(')') || m_tokens.at(Token::Kind::End)));
    const bool quoted = first.kind == Token::Kind::String;
    result.value = m_annotations.valueOf(
        quoted ? first.text.substr(1, first.text.size() - 2) : m_tokens.textSince(first), m_builder);
    m_looksGenerated = m_looksGenerated || result.value.valid();
    return result;
}

bool FunctionParser::atRow() const
{
    const std::string_view line = m_cursor.text();
    const std::string_view row = bareRow(line);
    const std::size_t indent = indentOf(line);
    if (!afterGap() && indent >= m_leastIndent)
        return true;
    // After a gap, rows at another level belong to another graph.
    const bool pointedAt = row.size() != trimmed(line).size();
    const bool level = pointedAt || (m_rowIndent.value_or(0) == 0 ? indent >= m_leastIndent : indent == m_rowIndent);
    if (isSureRow(row))
        return level || indent == 0;
    return m_looksGenerated && level && (isAssignment(row) || isReturn(row) || row.starts_with('#'));
}

void FunctionParser::parseRow(std::string_view row)
{
    m_hasBody = true;
    m_mutationPending = false;
    if (afterGap())
        m_stack = {};
    if (isElision(row) && m_looksGenerated)
        throw m_tokens.error("lines are left out");
    if (row.starts_with('#'))
        return comment(row);
    if (row.starts_with(R"(""")"))
        return skipDocString();
    const std::string_view line = m_cursor.text();
    m_tokens.start(row);
    do {
        statement();
    } while (!m_returned && m_tokens.accept(';') && !m_tokens.at(Token::Kind::End));
    if (m_mutationPending)
        throw m_tokens.error("a value is changed in place without a name for the result, which FX code never does");
    if (row.data() == line.data() + indentOf(line))
        m_rowIndent = indentOf(line);
}

/// A source comment holds until the next one.
void FunctionParser::comment(std::string_view text)
{
    const auto [entry, isNew] = m_stacks.try_emplace(text);
    if (isNew) {
        if (std::optional<Frame> frame = parseSourceComment(text))
            entry->second = m_builder.intern(std::vector{std::move(*frame)});
    }
    if (entry->second.valid() || contains(text, "No stacktrace found")) {
        m_stack = entry->second;
        m_looksGenerated = true;
    }
}

/// FX_GRAPH_SHOW_META prints each node's metadata as one.
void FunctionParser::skipDocString()
{
    std::string_view line = trimmed(m_cursor.text()).substr(3);
    while (!contains(line, R"(""")") && !m_cursor.atEnd()) {
        m_cursor.advance();
        line = m_cursor.text();
    }
}

void FunctionParser::statement()
{
    if (m_tokens.peek().text == "return")
        return returnStatement();
    const Variable first = variable();
    if (m_tokens.at(','))
        return unpacking(first);
    if (m_tokens.accept('='))
        return assignment(first);
    if (first.value.valid())
        m_declared[first.name] = first.value;
    else if (m_tokens.at('.') && m_tokens.rest().starts_with("clear()")) // boxed calls empty their list of inputs
        m_tokens.start(m_tokens.rest().substr(std::string_view("clear()").size()));
    else if (!m_tokens.at(';') && first.name != "pass")
        mutation(first.name);
    requireStatementEnd();
}

void FunctionParser::requireStatementEnd()
{
    if (!m_tokens.at(';') && !m_tokens.at(Token::Kind::End))
        throw m_tokens.unexpected("the end of the statement");
}

void FunctionParser::returnStatement()
{
    addPlaceholders();
    const std::size_t line = m_cursor.number();
    m_tokens.take();
    Argument result;
    if (m_tokens.peek().text == "pytree") { // pytree.tree_unflatten(OUTPUTS, self._out_spec)
        m_values.dottedName(m_tokens.take());
        m_tokens.expect('(');
        if (m_tokens.peek().text == "self") { // self._out_shuffle_graph(OUTPUT, ...)
            m_values.dottedName(m_tokens.take());
            CallArguments outputs;
            m_values.callArguments(outputs);
            result = m_builder.makeItems(Argument::Kind::List, outputs.args);
        } else {
            result = m_values.value();
        }
        while (m_tokens.depth() > 0)
            m_tokens.take();
    } else {
        result = m_values.value();
    }
    requireStatementEnd();
    if (result.is(Argument::Kind::Name) && !m_looksGenerated)
        throw m_tokens.error(concat("'", m_builder.graph().string(result), "' is returned but never computed"));
    if (m_cursor.mayBeCut() && isWordChar(m_cursor.text().back()) && mayBeCutName(m_builder.graph(), result))
        throw m_tokens.unexpected("a line break");
    const NodeId node = addNode(m_builder.uniqueName("output"), Op::Output, "output", line);
    m_builder.setArguments(node, {&result, 1});
    m_returned = true;
}

/// `a, b, = fx_pytree.tree_flatten_spec(...)`
void FunctionParser::unpacking(const Variable& first)
{
    std::vector<Variable> inputs{first};
    while (m_tokens.accept(',') && !m_tokens.at('='))
        inputs.push_back(variable());
    m_tokens.expect('=');
    const Token callee = m_tokens.take();
    const std::string_view name = m_values.dottedName(callee);
    if (!callee.text.ends_with("pytree") && name != "self._in_shuffle_graph")
        throw m_tokens.error("a tuple is unpacked, which FX code does only for its inputs");
    while (!m_tokens.at(Token::Kind::End) || m_tokens.depth() > 0)
        m_tokens.take();
    m_inputs = std::move(inputs);
    m_looksGenerated = true;
}

/// Passes over the rest of `a = b = None`, with which FX frees values. That is no use of them.
bool FunctionParser::skipRelease()
{
    bool chained = false;
    for (; m_tokens.at(Token::Kind::Name) && m_tokens.rest().starts_with(" = "); chained = true) {
        m_tokens.take();
        m_tokens.take();
    }
    const std::string_view after = trimmed(m_tokens.rest());
    if (m_tokens.peek().text == "None" && (after.empty() || after.starts_with(';') || after.starts_with('#'))) {
        m_tokens.take();
        return true;
    }
    if (chained)
        throw m_tokens.unexpected("None");
    return false;
}

void FunctionParser::assignment(const Variable& assigned)
{
    if (skipRelease()) {
        m_looksGenerated = m_looksGenerated || isSureRow(m_cursor.text());
        return;
    }
    if (m_mutationPending) {
        m_tokens.expectName();
        m_mutationPending = false;
        requireStatementEnd();
        return addOperation(assigned);
    }
    // A boxed call takes one list and draws the placeholders from it.
    const bool startsBoxed = assigned.name == "args_iter" && m_tokens.peek().text == "iter";
    if (startsBoxed || (m_tokens.peek().text == "next" && m_tokens.rest().starts_with("(args_iter)"))) {
        m_values.value();
        m_looksGenerated = true;
        return startsBoxed ? m_inputs.clear() : m_inputs.push_back(assigned);
    }

    addPlaceholders();
    const std::size_t temporaries = m_values.temporaryCount();
    const std::optional<Argument> value = m_operations.parse(m_operation);
    requireStatementEnd();
    // `x * 12` may be what is left of `x * 128`, and `self.a` of `self.a(x)`.
    if (m_cursor.mayBeCut() && !m_tokens.at(';') &&
        (value || m_operation.op == Op::GetAttr || !m_cursor.text().ends_with(')')))
        throw m_tokens.unexpected("a line break");
    if (value)
        bindValue(assigned, *value, m_values.temporaryCount() < temporaries);
    else
        addOperation(assigned);
}

/// `l_x_ = L_x_` gives a placeholder its name. A list is an argument that a later call takes boxed.
void FunctionParser::bindValue(const Variable& assigned, Argument value, bool usesTemporary)
{
    const Graph& graph = m_builder.graph();
    if (value.node().valid() && graph.op(value.node()) == Op::Placeholder)
        m_builder.rename(value.node(), assigned.name);
    else if (value.is(Argument::Kind::Name) && graph.info.partial && !contains(m_cursor.text(), ";"))
        addNode(assigned.name, Op::Placeholder, std::string(graph.string(value)), assigned.line);
    else if (value.is(Argument::Kind::List) && contains(assigned.name, "_boxed_arg_") && !usesTemporary)
        m_values.defineTemporary(assigned.name, value);
    else
        throw m_tokens.error(concat("'", assigned.name, "' is given a value that no operator computes"));
}

/// The first half of `a += b;  x = a` or of `a[i] = b;  x = a`.
void FunctionParser::mutation(std::string_view object)
{
    addPlaceholders();
    m_operation = {.target = inPlaceTarget(m_tokens.peek().text), .call = {.args = {m_values.named(object)}}};
    if (m_tokens.accept('[')) {
        m_operation.target = "operator.setitem";
        m_operation.call.args.push_back(m_values.value());
        m_tokens.expect(']');
        m_tokens.expect('=');
    } else if (m_operation.target.empty()) {
        throw m_tokens.unexpected(concat("'=' after '", object, "'"));
    } else {
        m_tokens.take();
    }
    m_operation.call.args.push_back(m_values.value());
    m_mutationPending = true;
}

void FunctionParser::addPlaceholders()
{
    for (const Variable& input : std::exchange(m_inputs, {})) {
        const NodeId node = m_builder.addNode(input.name, Op::Placeholder, concat(input.stars, input.name), input.line);
        const auto declared = m_declared.find(input.name);
        if (const ValueId value = declared == m_declared.end() ? input.value : declared->second; value.valid())
            m_builder.addOutput(node, value);
        if (input.fallback)
            m_builder.setArguments(node, {&*input.fallback, 1});
    }
}

void FunctionParser::addOperation(const Variable& assigned)
{
    const NodeId node = addNode(assigned.name, m_operation.op, m_operation.target, assigned.line);
    m_builder.setArguments(node, m_operation.call.args, m_operation.call.kwargs);
    m_builder.setStack(node, m_stack);
    if (assigned.value.valid())
        m_builder.addOutput(node, assigned.value);
}

} // namespace fxlens
