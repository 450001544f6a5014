#include "core/io/fx/FxReader.h"

#include "core/base/Text.h"
#include "core/graph/Limits.h"
#include "core/graph/Nested.h"
#include "core/io/fx/FunctionParser.h"
#include "core/io/fx/ListingParser.h"
#include "core/io/text/CutOff.h"
#include "core/io/text/Traceback.h"
#include "core/io/trace/Stages.h"

#include <algorithm>
#include <array>

namespace fxlens {
namespace {

/// The text between `open` and the next `close`, or nothing.
std::string_view between(std::string_view text, std::string_view open, std::string_view close)
{
    const std::size_t start = text.find(open);
    const std::size_t end = start == npos ? npos : text.find(close, start + open.size());
    return end == npos ? "" : text.substr(start + open.size(), end - start - open.size());
}

/// Resolves the graph's names, and adds it to the document.
void finishInto(Document& document, GraphBuilder& builder)
{
    std::vector<GraphBuilder::UnknownName> unknown;
    Graph& graph = document.graphs.emplace_back(builder.finish(&unknown));
    // Symbolic sizes and constants of other libraries are printed as bare names too.
    std::erase_if(unknown, [](const auto& use) {
        return use.name.empty() || isSymbolName(use.name) || (use.name[0] >= 'A' && use.name[0] <= 'Z');
    });
    if (unknown.empty())
        return;
    graph.info.partial = true;
    document.notices.push_back({.code = "unknown-name",
                                .message = concat("'", graph.name(unknown[0].node), "' uses '", unknown[0].name,
                                                  "', which the text does not define, so edges may be missing (",
                                                  counted(unknown.size(), "such use"), ")"),
                                .line = graph.line(unknown[0].node)});
}

/// Whether the node is an attribute that a higher-order operator takes as a graph. FX annotates those that are tensors.
bool namesNestedGraph(const Graph& graph, NodeId node)
{
    if (graph.op(node) != Op::GetAttr || !graph.outputs(node).empty())
        return false;
    const std::string_view name = graph.target(node);
    return std::ranges::any_of(std::array{"graph", "body", "submod", "cond_", "_fn", "score", "mask_mod", "sdpa_mask"},
                               [&](const char* part) { return contains(name, part); }) &&
           std::ranges::any_of(graph.users(node), [&](NodeId user) {
               const std::string_view target = graph.target(user);
               return contains(target, "higher_order") || !contains(target, "."); // a table has only the last part
           });
}

} // namespace

void FxReader::step()
{
    // A source comment quotes code, which may be the first line of another graph.
    if (!contains(m_cursor.text(), "# File: ") &&
        (readClassHeader() || readFunction() || readListing() || readFragment())) {
        m_unread = std::max(m_unread, m_cursor.position());
        return;
    }
    readSurroundings();
    m_cursor.advance();
}

GraphBuilder FxReader::startGraph(std::string_view name, std::string_view format) const
{
    GraphBuilder builder;
    builder.info() = {.name = std::string(name),
                      .format = std::string(format),
                      .compileId = std::string(m_cursor.compileId()),
                      .stage = m_stage,
                      .attempt = m_cursor.attempt()};
    return builder;
}

bool FxReader::readClassHeader()
{
    const std::size_t end = m_cursor.text().find("(torch.nn.Module):");
    const std::size_t start = end == npos ? npos : m_cursor.text().rfind("class ", end);
    if (start == npos)
        return false;
    const std::string_view name = between(m_cursor.text().substr(start), "class ", "(torch.nn.Module):");
    m_cursor.setMargin(start);
    m_class = {name, indentOf(m_cursor.text())};
    m_cursor.advance();
    if (m_cursor.atEnd() || (m_cursor.mayBeCut() && !contains(m_cursor.text(), "def forward(")))
        m_document.notices.push_back(cutOffAtStartNotice(m_cursor.number()));
    return true;
}

bool FxReader::readFunction()
{
    const std::size_t column = m_cursor.text().find("def forward(");
    if (column == npos)
        return false;
    m_cursor.setMargin(column);
    const std::size_t defIndent = indentOf(m_cursor.text());
    const std::size_t start = m_cursor.position();
    const std::size_t line = m_cursor.number();
    const std::optional<ClassHeader> header = std::exchange(m_class, std::nullopt);

    GraphBuilder builder = startGraph(header ? header->name : "forward", "fx-python");
    std::vector<Notice> notices;
    FunctionParser parser(m_cursor, builder, notices);
    try {
        parser.readSignature();
        parser.readRows();
    } catch (const limits::Exceeded&) {
        throw;
    } catch (const Error& error) {
        if (!parser.hasBody() && (m_cursor.atEnd() || m_cursor.mayBeCut())) {
            m_document.notices.push_back(cutOffAtStartNotice(m_cursor.number()));
            m_cursor.advance();
            return true;
        }
        if (parser.looksGenerated())
            throw;
        m_inSource = true;
        // People paste a model's source beside its graph.
        const std::string reason = concat("this `forward` is not code that FX generated: ", error.what());
        if (!m_nearMiss)
            m_nearMiss =
                Error(reason + "; trace the model and print the result with gm.print_readable()", error.line());
        m_document.notices.push_back({"not-fx", Severity::Note, reason + "; skipped", {}, line});
        m_cursor.seek(std::max(m_cursor.position(), start + 1));
        return true;
    }

    // FX puts a nested class at the level of its parent's `def`.
    while (!m_enclosing.empty() && (!header || m_enclosing.back().defIndent > header->indent))
        m_enclosing.pop_back();
    limits::require(m_enclosing.size(), limits::Nesting, "graphs within each other", line);
    adopt(std::move(builder), std::move(notices),
          m_enclosing.empty() ? std::nullopt : std::optional(m_enclosing.back().member));
    m_printsNested = m_printsNested || header;
    if (header && defIndent > header->indent)
        m_enclosing.push_back({m_family.size() - 1, defIndent});
    return true;
}

bool FxReader::readListing()
{
    constexpr std::string_view IrHeader = "graph():";
    const std::string_view line = m_cursor.text();
    const bool ir = trimmed(line).ends_with(IrHeader);
    const std::size_t column = ir ? line.rfind(IrHeader) : findTableHeader(line);
    if (column == npos)
        return false;
    m_cursor.setMargin(column);
    GraphBuilder builder = startGraph("graph", ir ? "fx-graph" : "fx-table");
    std::vector<Notice> notices;
    std::vector<GraphBuilder> nested;
    ListingParser parser(ir ? Form::Ir : Form::Table, m_cursor, builder, notices, &nested);
    m_cursor.advance();
    parser.readRows();
    if (builder.graph().nodeCount() > 0)
        adopt(std::move(builder), std::move(notices), std::nullopt, std::move(nested));
    else
        m_document.notices.push_back(cutOffAtStartNotice(notices.back().line));
    return true;
}

/// Moves the cursor back over the statements above it, which had no mark of FX's printing themselves.
void FxReader::backToFirstStatement()
{
    const std::size_t indent = indentOf(m_cursor.text());
    for (std::size_t first = m_cursor.position(); first > m_unread; --first) {
        m_cursor.seek(first - 1);
        const std::string_view row = bareRow(m_cursor.text());
        const bool marked = row.starts_with("# File: ") || contains(row, " = self.") || contains(row, " = torch.");
        // The first line of a paste often loses its indentation.
        const bool level = indentOf(m_cursor.text()) == indent || (marked && indentOf(m_cursor.text()) == 0);
        if (!row.empty() && !(level && (isAssignment(row) || row.starts_with('#'))))
            return m_cursor.seek(first);
    }
}

/// Rows that have no header above them.
bool FxReader::readFragment()
{
    const std::size_t origin = m_cursor.position();
    const std::optional<RowStart> row = origin < m_unread ? std::nullopt : findRow(m_cursor.text());
    if (!row || (!row->sure && m_inSource))
        return false;
    const std::string_view margin = m_cursor.text().substr(0, row->column);
    m_cursor.setMargin(row->column);
    const std::size_t indent = indentOf(m_cursor.text());
    m_cursor.seek(origin - (origin > 0 ? 1 : 0));
    const bool inTraceback = parseFrameLine(m_cursor.text()).has_value();
    m_cursor.seek(origin);
    if (inTraceback)
        return false;
    if (row->form == Form::Code)
        backToFirstStatement();

    const std::size_t start = m_cursor.position();
    const std::array formats{"fx-python", "fx-graph", "fx-table"};
    GraphBuilder builder = startGraph("fragment", formats.at(static_cast<std::size_t>(row->form)));
    builder.info().partial = true;
    std::vector<Notice> notices{
        {.code = "cut-off", .message = "the text of a graph starts here, in its middle", .line = m_cursor.number()}};
    std::vector<GraphBuilder> nested;
    if (row->form == Form::Code) {
        FunctionParser parser(m_cursor, builder, notices);
        parser.startInBody();
        parser.readRows();
    } else {
        ListingParser(row->form, m_cursor, builder, notices, &nested).readRows();
    }

    if (m_cursor.position() == start) // its first row gives a name twice
        m_cursor.advance();

    // A message may quote one row: `While executing %add : ...`.
    const std::size_t count = builder.graph().nodeCount();
    if (count < (std::ranges::any_of(margin, isWordChar) ? 2 : 1)) {
        m_unread = std::max(m_cursor.position(), origin + 1);
        m_cursor.seek(origin);
        return false;
    }
    if (count == 1 || !row->sure || !bareRow(margin).empty()) {
        builder.info().name = ExcerptName;
        limits::require(m_excerpts.graphs.size(), limits::Graphs, "graphs");
        std::ranges::move(notices, std::back_inserter(m_excerpts.notices));
        finishInto(m_excerpts, builder);
        return true;
    }
    adopt(std::move(builder), std::move(notices), std::nullopt, std::move(nested));
    constexpr std::size_t Level = 4;
    if (row->form == Form::Code && indent >= 2 * Level)
        m_enclosing.push_back({0, indent - Level});
    return true;
}

void FxReader::adopt(GraphBuilder builder, std::vector<Notice> notices, std::optional<std::size_t> parent,
                     std::vector<GraphBuilder> nested)
{
    if (parent) {
        builder.info().parent = m_document.graphs.size() + *parent;
        builder.info().stage = m_family.front().info().stage;
    } else {
        flush();
    }
    m_stage.clear();
    limits::require(m_document.graphs.size() + m_family.size(), limits::Graphs, "graphs");
    m_family.push_back(std::move(builder));
    for (GraphBuilder& inner : nested) {
        inner.info().parent = m_document.graphs.size();
        m_family.push_back(std::move(inner));
    }
    std::move(notices.begin(), notices.end(), std::back_inserter(m_document.notices));
}

void FxReader::readSurroundings()
{
    const std::string_view line = m_cursor.text();
    m_inSource = m_inSource || trimmed(line).starts_with("def ") || line.starts_with("import ");
    if (!isElision(line))
        m_enclosing.clear();
    if (m_class && !isElision(line) && indentOf(line) <= m_class->indent)
        m_class.reset();
    if (const std::string_view title = between(line, "===== ", " ====="); !title.empty())
        m_stage = stageOfTitle(title);
    else if (!m_family.empty())
        readSignature(trimmed(line));
}

void FxReader::readSignature(std::string_view line)
{
    GraphBuilder& program = m_family.front();
    const auto setParameter = [&](std::string_view name, std::string_view path) {
        const NodeId node = program.graph().find(name);
        if (node.valid() && program.graph().op(node) == Op::Placeholder && !path.empty())
            program.setParameter(node, path);
    };

    if (consume(line, "Range constraints: {") && line.ends_with('}')) {
        // {s0: VR[2, int_oo], 2*s1: VR[4, 64]}
        for (std::size_t colon = line.find(": "); colon != npos; colon = line.find(": ")) {
            const std::size_t end = std::min(line.find_first_of("])", colon), line.size() - 1) + 1;
            program.info().symbolRanges.emplace(line.substr(0, colon), line.substr(colon + 2, end - colon - 2));
            line = line.substr(std::min(end + 2, line.size()));
        }
    } else if (contains(line, "ExportGraphSignature(input_specs=")) {
        // Up to torch 2.6: InputSpec(kind=..., arg=TensorArgument(name='p_w'), target='w', ...), all on one line.
        line = line.substr(0, line.find("output_specs="));
        for (std::size_t spec = line.find("InputSpec("); spec != npos;) {
            const std::size_t next = line.find("InputSpec(", spec + 1);
            const std::string_view text = line.substr(spec, next - spec);
            setParameter(between(text, "name='", "'"), between(text, "target='", "'"));
            spec = next;
        }
    } else if (contains(line, "inputs_to_parameters={")) {
        // torch 2.1: inputs_to_parameters={'arg0_1': 'w', ...}
        for (const std::string_view key : {"inputs_to_parameters={", "inputs_to_buffers={"}) {
            const std::vector<std::string_view> parts = split(between(line, key, "}"), '\'');
            for (std::size_t at = 1; at + 2 < parts.size(); at += 4)
                setParameter(parts[at], parts[at + 2]);
        }
    } else if (contains(line, " target='") && !contains(line, "MUTATION") && !contains(line, "GRADIENT")) {
        setParameter(line.substr(0, line.find(':')), between(line, " target='", "'")); // p_w: PARAMETER target='w'
    }
}

void FxReader::flush()
{
    const std::size_t first = m_document.graphs.size();
    for (GraphBuilder& builder : m_family)
        finishInto(m_document, builder);
    for (std::size_t index = first; index < m_document.graphs.size(); ++index) {
        Graph& graph = m_document.graphs[index];
        const NestedGraphs nested(m_document, index);
        // Up to torch 2.1 all nested classes have one name.
        auto unnamed = std::ranges::count(childrenOf(m_document, index), "GraphModule",
                                          [&](std::size_t child) { return m_document.graphs[child].info.name; });
        for (const NodeId node : graph.nodes()) {
            if (!namesNestedGraph(graph, node) || nested.namedBy(node) || unnamed-- > 0)
                continue;
            if (m_printsNested)
                m_document.notices.push_back({.code = "cut-off",
                                              .message = concat("the text lacks the nested graph '", graph.target(node),
                                                                "', which is named here"),
                                              .line = graph.line(node)});
            graph.info.partial = true;
            break;
        }
    }
    m_printsNested = false;
    m_family.clear();
    m_enclosing.clear();
}

} // namespace fxlens
