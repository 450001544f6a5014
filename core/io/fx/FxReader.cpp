#include "core/io/fx/FxReader.h"

#include "core/graph/Limits.h"
#include "core/io/fx/FunctionParser.h"
#include "core/io/text/CutOff.h"
#include "core/io/trace/Stages.h"

#include <algorithm>

namespace fxlens {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// The text between `open` and the next `close`, or nothing.
std::string_view between(std::string_view text, std::string_view open, std::string_view close)
{
    const std::size_t start = text.find(open);
    const std::size_t end = start == npos ? npos : text.find(close, start + open.size());
    return end == npos ? "" : text.substr(start + open.size(), end - start - open.size());
}

/// Where `opcode  name  target  args  kwargs` starts.
std::size_t findTableHeader(std::string_view line)
{
    const std::size_t start = line.find("opcode ");
    std::string_view rest = start == npos ? "" : line.substr(start);
    for (const std::string_view heading : {"opcode", "name", "target", "args", "kwargs"}) {
        if (!consume(rest, heading))
            return npos;
        rest = trimmed(rest);
    }
    return start;
}

} // namespace

void FxReader::step()
{
    // A source comment quotes code, which may be the first line of another graph.
    if (!contains(m_cursor.text(), "# File: ") && (readClassHeader() || readFunction() || readListing()))
        return;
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
        parser.parse();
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
    parseListing(ir ? Listing::Ir : Listing::Table, m_cursor, builder, notices);
    if (builder.graph().nodeCount() > 0)
        adopt(std::move(builder), std::move(notices), std::nullopt);
    else
        m_document.notices.push_back(cutOffAtStartNotice(notices.back().line));
    return true;
}

void FxReader::adopt(GraphBuilder builder, std::vector<Notice> notices, std::optional<std::size_t> parent)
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
    std::move(notices.begin(), notices.end(), std::back_inserter(m_document.notices));
}

void FxReader::readSurroundings()
{
    const std::string_view line = m_cursor.text();
    m_enclosing.clear();
    if (m_class && indentOf(line) <= m_class->indent)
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
    for (GraphBuilder& builder : m_family) {
        std::vector<GraphBuilder::UnknownName> unknown;
        Graph& graph = m_document.graphs.emplace_back(builder.finish(&unknown));
        // Symbolic sizes and constants of other libraries are printed as bare names too.
        std::erase_if(unknown,
                      [](const auto& use) { return isSymbolName(use.name) || std::isupper(use.name[0] & 0x7F); });
        if (unknown.empty())
            continue;
        graph.info.partial = true;
        m_document.notices.push_back({.code = "unknown-name",
                                      .message = concat("'", graph.name(unknown[0].node), "' uses '", unknown[0].name,
                                                        "', which the text does not define, so edges may be missing (",
                                                        counted(unknown.size(), "such use"), ")"),
                                      .line = graph.line(unknown[0].node)});
    }
    m_family.clear();
    m_enclosing.clear();
}

} // namespace fxlens
