#include "ui/panels/overview/SourceCard.h"

#include "core/graph/Naming.h"
#include "ui/panels/Parts.h"
#include "ui/panels/SourceFiles.h"
#include "ui/panels/overview/Stages.h"
#include "ui/scene/QtText.h"
#include "ui/session/Comparison.h"
#include "ui/session/OpenDocument.h"

#include <QListWidget>
#include <QPlainTextEdit>
#include <QTextBlock>
#include <utility>

namespace fxlens::overview {
namespace {

using compiles::Cause;
using compiles::CompiledFrame;

QPushButton* makeLink(const char* name, const QString& text)
{
    return withRole(named(new QPushButton(text), name), "link");
}

bool isMachinery(const Frame& frame)
{
    return contains(frame.file, "torch/_dynamo/") || frame.function.ends_with("_call_impl");
}

/// The nodes that come from a line, or else the last one before it in its file.
std::vector<NodeId> nodesAt(const Graph& graph, const Frame& place)
{
    constexpr std::size_t MostNodes = 50;
    std::vector<NodeId> at;
    std::vector<NodeId> before;
    for (const NodeId node : graph.nodes()) {
        for (const Frame& frame : isCall(graph.op(node)) ? graph.stack(node) : std::span<const Frame>()) {
            if (frame.file == place.file && frame.line == place.line && at.size() < MostNodes)
                at.push_back(node);
            else if (frame.file == place.file && frame.line < place.line)
                before = {node};
        }
    }
    return at.empty() ? before : at;
}

} // namespace

SourceCard::SourceCard(OpenDocument& document, View& view, std::function<void()> leave)
    : m_document(document)
    , m_view(view)
    , m_leave(std::move(leave))
    , m_title(withRole(named(makeNote(), "sourceTitle"), "figure"))
    , m_editorLink(makeLink("openSource", "Open in editor"))
    , m_graphLink(makeLink("showGraph", "Show graph"))
    , m_diffLink(makeLink("showDiff", "Compare"))
    , m_code(named(new QPlainTextEdit, "sourceCode", "Source code"))
    , m_note(named(makeNote(), "sourceNote"))
    , m_remedy(withRole(named(makeNote(), "remedy"), "body"))
    , m_heading(makeHeading({}))
    , m_boxes(named(new QListWidget, "changes", "Guards or callers"))
{
    withRole(this, "inset");
    m_title->setWordWrap(false);
    m_title->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_code->setReadOnly(true);
    m_code->setTabChangesFocus(true);
    m_code->setFont(monoFont(12));
    m_code->setLineWrapMode(QPlainTextEdit::NoWrap);
    m_code->setMinimumHeight(40);
    m_code->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored); // or it takes the room of the causes
    m_boxes->setFlow(QListView::LeftToRight);
    m_boxes->setFont(monoFont(11));
    m_boxes->setSpacing(3);
    m_boxes->setFixedHeight(58);
    m_boxes->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
    m_boxes->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    makeColumn(this,
               {makeRow(nullptr, {grown(m_title), m_editorLink, m_graphLink, m_diffLink}), m_remedy, grown(m_code),
                m_note, m_heading, m_boxes},
               QMargins(16, 10, 12, 8), 6);

    connect(m_boxes, &QListWidget::currentRowChanged, this, [this](int row) {
        if (row >= 0)
            showStop(m_stops[static_cast<std::size_t>(row)]);
    });
    connect(m_editorLink, &QPushButton::clicked, this,
            [this] { openInEditor(sourcePathOf(m_place, {.file = m_log->file}), m_place.line, this); });
    connect(m_graphLink, &QPushButton::clicked, this, &SourceCard::showGraph);
    connect(m_diffLink, &QPushButton::clicked, this, [this] {
        m_leave();
        m_document.showGraph(*m_graph,
                             [&open = m_document, earlier = m_earlierGraph] { open.compare({.graph = earlier}); });
    });
}

void SourceCard::setProgram(std::shared_ptr<const Program> program)
{
    const QSignalBlocker quiet(m_boxes);
    m_boxes->clear();
    m_stops.clear();
    m_program = std::move(program);
    hide();
}

void SourceCard::showCause(const Cause& cause)
{
    constexpr std::size_t MostStops = 100;
    std::vector<Stop> stops;
    std::size_t first = 0;
    if (cause.kind == Cause::Kind::Recompile) {
        for (const CompiledFrame* frame : std::span(cause.frames).first(std::min(cause.frames.size(), MostStops))) {
            const bool hasPlace = !frame->guards.empty() && !frame->guards[0].place.file.empty();
            first = cause.frames[0]->frameId() == frame->frameId() && frame->graphCount > 0 ? stops.size() : first;
            stops.push_back({frame, hasPlace ? frame->guards[0].place : cause.place,
                             concat(frame->id, frame->outcome == compiles::Outcome::Limit ? "  limit\n" : "\n",
                                    printable(elided(compiles::changeOf(*frame), 70)))});
        }
    } else {
        // A break is reported for each caller, and the last report is that of the function that holds it.
        const auto last = std::find_if(cause.frames.rbegin(), cause.frames.rend(), [&](const CompiledFrame* frame) {
            return !frame->isRecompile && !m_program->graphsOf(*cause.log, *frame).empty();
        });
        const CompiledFrame* frame = last == cause.frames.rend() ? cause.frames.front() : *last;
        const auto add = [&](const Frame& place) {
            stops.push_back({frame, place,
                             concat(printable(elided(place.shortPlace(), 40)), "\n",
                                    printable(elided(compiles::resumedFunction(place.function), 40)))});
        };
        add(cause.place);
        for (auto caller = cause.report->stack.rbegin(); caller != cause.report->stack.rend(); ++caller) {
            if (*caller != cause.place && !isMachinery(*caller) && innermostOutsidePython({&*caller, 1}))
                add(*caller);
        }
    }
    showStops(*cause.log, std::move(stops),
              cause.kind == Cause::Kind::Recompile ? "The guard that failed, compile by compile" : "Called from",
              first);
    const std::string_view explanation = cause.report ? cause.report->explanation : std::string_view();
    const std::string remedy = compiles::remedyOf(cause);
    showText(*m_remedy, displayed(trimmed(remedy), 400));
    m_remedy->setToolTip(plainTooltip(displayed(trimmed(concat(explanation, " ", remedy)), 2000)));
}

void SourceCard::showFrame(const CompiledFrame& frame)
{
    showStops(*m_program->story.main, {{&frame, frame.code}}, {}, 0);
    std::vector<std::string> facts;
    if (const auto& seconds = frame.seconds) {
        for (const auto& [phase, time] : {std::pair{"Dynamo ", seconds->dynamo},
                                          {"backend ", seconds->backend},
                                          {"Inductor ", seconds->inductor},
                                          {"backward ", seconds->backward}})
            facts.push_back(time > 0 ? phase + compiles::durationText(time) : "");
    }
    facts.push_back(frame.attempts > 1 ? counted(static_cast<std::uint64_t>(frame.attempts), "attempt") : "");
    facts.push_back(frame.guards.empty() ? "" : "failed guard: " + compiles::changeOf(frame));
    for (const auto& [symbol, origin] : frame.symbols)
        facts.push_back(concat(symbol, " is ", origin.source));
    std::erase(facts, "");
    showText(*m_remedy, displayed(join(facts, " · ")));
    m_remedy->setToolTip({});
}

void SourceCard::showKernel(const CompiledFrame& frame, const compiles::OutputCode& output,
                            const compiles::KernelCall& call)
{
    constexpr std::size_t MostCharacters = 200'000;
    showStops(*m_program->story.main, {{&frame}}, {}, 0);
    m_title->setText(displayed(call.name, 120));
    m_note->hide();
    m_diffLink->hide();
    showCode(toQt(elided(call.code, MostCharacters)), -1);
    showText(*m_remedy, call.dynamoNodes.empty() ? QString() : displayed("From " + join(call.dynamoNodes, ", ")));
    m_remedy->setToolTip({});
    m_kernelNodes = call.dynamoNodes;
    for (const std::size_t index : m_program->graphsOf(*m_log, frame)) {
        const Graph& graph = m_program->document->graphs[index];
        if (graph.info.stage == "post-grad" && !call.postGradNodes.empty() &&
            graph.find("tangents_1").valid() == output.isBackward) {
            m_graph = index;
            m_kernelNodes = call.postGradNodes;
        }
    }
}

void SourceCard::showStops(const compiles::CompileLog& log, std::vector<Stop> stops, const QString& heading,
                           std::size_t first)
{
    const QSignalBlocker quiet(m_boxes);
    m_log = &log;
    m_stops = std::move(stops);
    m_boxes->clear();
    for (const Stop& stop : m_stops)
        m_boxes->addItem(toQt(stop.label));
    const bool hasBoxes = !heading.isEmpty() && (m_stops.size() > 1 || m_stops[0].frame->isRecompile);
    showText(*m_heading, hasBoxes ? heading.toUpper() : QString());
    m_boxes->setVisible(hasBoxes);
    show();
    m_boxes->setCurrentRow(static_cast<int>(first));
    showStop(m_stops[first]);
}

void SourceCard::showStop(const Stop& stop)
{
    showSource(stop.place);
    const CompiledFrame* before = frameBefore(*stop.frame);
    m_kernelNodes.reset();
    m_earlierGraph = graphOf(before);
    m_graph = graphOf(stop.frame);
    if (!m_graph) // at the limit, the latest graph is the one whose guard failed
        m_graph = std::exchange(m_earlierGraph, std::nullopt);
    m_graphLink->setVisible(m_graph.has_value());
    m_diffLink->setVisible(m_earlierGraph.has_value());
    if (m_earlierGraph)
        m_diffLink->setText(displayed(concat("Compare ", before->id, " with ", stop.frame->id)));
}

/// The lines around a place if its file is here and still has that line, and otherwise the recorded line alone.
void SourceCard::showSource(const Frame& place)
{
    constexpr int Reach = 30;
    m_place = place;
    const QString path = sourcePathOf(place, {.file = m_log->file});
    const QString recorded = toQt(place.code).section('\n', 0, 0).trimmed();
    auto lines = path.isEmpty() ? decltype(linesAround({}, 0, 0))() : linesAround(path, place.line, Reach);
    const bool isUnchanged = std::ranges::any_of(
        lines, [&](const auto& line) { return line.first == place.line && line.second.contains(recorded); });
    if (!isUnchanged)
        lines = {{place.line, recorded}};
    QStringList rows;
    for (auto& [number, text] : lines)
        rows << QString::number(number).rightJustified(4) + "  " + displayed(text.replace('\t', "    ").toStdString());
    const bool hasCode = isUnchanged || !recorded.isEmpty();
    showCode(hasCode ? rows.join('\n') : QString(), hasCode ? static_cast<int>(place.line - lines.front().first) : -1);
    m_title->setText(place.file.empty() ? QString("The file names no source line")
                                        : displayed(place.shortPlace(), 120));
    m_title->setToolTip(plainTooltip(displayed(place.file)));
    m_editorLink->setVisible(!path.isEmpty());
    showText(*m_note, isUnchanged || place.file.empty() ? QString()
                      : path.isEmpty()                  ? displayed(place.file, 200) + " is not on this machine."
                                       : QString("The source file has changed since it was compiled."));
}

void SourceCard::showCode(const QString& text, int markedRow)
{
    m_code->setPlainText(text);
    setMaximumHeight(m_code->blockCount() > 1 ? QWIDGETSIZE_MAX : minimumHeight());
    QList<QTextEdit::ExtraSelection> marks;
    if (markedRow >= 0) {
        QTextEdit::ExtraSelection& mark = marks.emplaceBack();
        mark.cursor = QTextCursor(m_code->document()->findBlockByNumber(markedRow));
        mark.format.setBackground(themeOf(*this).tint(Hue::Orange));
        mark.format.setProperty(QTextFormat::FullWidthSelection, true);
        m_code->setTextCursor(mark.cursor);
        // Its height is known once the labels around it have theirs.
        QMetaObject::invokeMethod(m_code, &QPlainTextEdit::centerCursor, Qt::QueuedConnection);
    }
    m_code->setExtraSelections(marks);
}

void SourceCard::showGraph()
{
    const Graph& graph = m_program->document->graphs[*m_graph];
    std::vector<NodeId> nodes = m_kernelNodes ? std::vector<NodeId>() : nodesAt(graph, m_place);
    for (const std::string& name : m_kernelNodes.value_or(std::vector<std::string>()))
        nodes.push_back(graph.find(name));
    std::erase(nodes, NodeId());
    m_leave();
    revealNodes(m_document, m_view, *m_graph, nodes);
}

std::optional<std::size_t> SourceCard::graphOf(const CompiledFrame* frame) const
{
    if (!frame || m_program->graphsOf(*m_log, *frame).empty())
        return std::nullopt;
    return m_program->graphsOf(*m_log, *frame).front();
}

/// The compilation whose guard failed, or else the one before of the same code.
const CompiledFrame* SourceCard::frameBefore(const CompiledFrame& frame) const
{
    const std::string_view against = frame.guards.empty() ? std::string_view() : frame.guards[0].against;
    for (const CompiledFrame* other = &frame; frame.isRecompile && other != m_log->frames.data();) {
        --other;
        if (against.empty() ? other->frameId() == frame.frameId() : other->id == against)
            return other;
    }
    return nullptr;
}

} // namespace fxlens::overview
