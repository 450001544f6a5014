#include "core/layout/view/BoxText.h"

#include "core/base/Text.h"
#include "core/graph/MadeGraph.h"
#include "core/graph/Naming.h"
#include "core/graph/Nested.h"

#include <algorithm>
#include <cmath>

namespace fxlens {
namespace {

using Kind = FoldedView::Box::Kind;

constexpr std::size_t MostChips = 4;

std::string label(std::string_view text, std::size_t limit)
{
    return elided(printable(elided(text, limit)), limit);
}

/// Symbols go by their sources, which need more room than `limit`.
std::string shapeLabel(const Graph& graph, std::string_view text, std::size_t limit)
{
    constexpr std::size_t RoomForSources = 24;
    const std::string labelled = withSymbolLabels(graph.info, text, limit);
    return label(labelled, limit + (labelled == text ? 0 : RoomForSources));
}

/// The end of a path says most: `…self_attn.q_proj.weight`.
std::string labelFromEnd(std::string_view path, std::size_t limit)
{
    const std::size_t cut = path.size() > limit ? path.find_first_of("._", path.size() - limit) : path.npos;
    return cut == path.npos ? label(path, limit) : "…" + label(path.substr(cut + 1), limit);
}

/// The last two parts of a parameter's path, `q_proj.weight`, or else the argument that it is, or else its name.
std::string inputName(const GraphModel& model, NodeId node)
{
    const std::string_view path = (*model.parameters)[node];
    if (path.empty())
        return labelFromEnd(nodeLabel(model.graph, node), 32);
    const std::size_t last = path.rfind('.');
    return labelFromEnd(last == path.npos || last == 0 ? path : path.substr(path.rfind('.', last - 1) + 1), 32);
}

std::string outputsText(const Graph& graph, NodeId node)
{
    const Value* first = graph.output(node);
    const std::size_t count = graph.outputs(node).size();
    const std::string type = first ? shapeLabel(graph, first->typeText(), 40) : "";
    return count > 1 && !type.empty() ? concat(type, " +", std::to_string(count - 1)) : type;
}

/// What a node that hands the values of an inlined graph on is in the file.
std::string writtenOperator(const GraphModel& model, NodeId node)
{
    const Origin origin = originOf(model.graph, node);
    const Graph& written = model.document->asWritten().graphs[model.index + origin.offset];
    const Op op = written.op(origin.node);
    return isCall(op) ? lookUpOperator(op, written.target(origin.node)).name : op == Op::Output ? "leave" : "enter";
}

void addTitle(const GraphModel& model, NodeId node, BoxText& text)
{
    const Graph& graph = model.graph;
    const std::string_view name = isOwn(graph, node) ? graph.name(node) : afterLast(graph.name(node), '/');
    const std::string_view target = graph.target(node);
    if (!isCall(graph.op(node))) {
        text.title = inputName(model, node);
        return;
    }
    // A DOT node's label is its target, and is shown as it is.
    const bool verbatim = target == name || (contains(target, " ") && !target.starts_with('<'));
    if (verbatim || graph.op(node) == Op::CallModule) {
        text.title = verbatim ? label(target, 40) : labelFromEnd(target, 32);
        return;
    }
    const std::string op =
        model.document->written && handsOn(graph, node) ? writtenOperator(model, node) : model.operators[node].name;
    text.title = label(op, 32);
    if (name != op && name != op + "_default")
        text.suffix = name.starts_with(op + "_") ? label(name.substr(op.size()), 16) : "  " + label(name, 18);
}

BoxText nodeText(const GraphModel& model, NodeId node)
{
    const Graph& graph = model.graph;
    if (const MadeGraph* made = madeOf(graph); made && !made->captions.empty())
        return {.title = label(graph.target(node), 40), .detail = label(made->captions[node], 64)};
    BoxText text{.detail = outputsText(graph, node)};
    addTitle(model, node, text);
    if (const Value* output = graph.output(node))
        text.placements = shownPlacements(output->placements);
    const auto chips = model.tree.chips[node];
    const std::size_t shown = chips.size() > MostChips ? MostChips - 1 : chips.size();
    for (const NodeId chip : chips.first(shown)) {
        if (isCall(graph.op(chip))) { // a constant, whose value says more than its name
            text.chips.push_back({chip, label(argumentText(graph, graph.argument(chip, "value", 0)), 28)});
            continue;
        }
        const Value* value = graph.output(chip);
        const std::string shape = value && value->shape && value->placements.empty() ? extentsText(*value->shape) : "";
        text.chips.push_back({chip, inputName(model, chip), shapeLabel(graph, shape, 22),
                              value ? shownPlacements(value->placements) : std::vector<std::string>()});
    }
    if (shown < chips.size())
        text.chips.push_back({{}, concat("and ", withCommas(chips.size() - shown), " more")});
    return text;
}

BoxText bundleText(const GraphModel& model, const Bundle& bundle)
{
    constexpr std::size_t MostNamed = 8;
    std::vector<std::string> names;
    for (const NodeId node : std::span(bundle.nodes).first(std::min(MostNamed, bundle.nodes.size())))
        names.push_back(model.operators[node].name);
    return {.title = label(bundle.label, 32),
            .suffix = "  " + counted(bundle.nodes.size(), "node"),
            .detail = outputsText(model.graph, bundle.nodes.back()),
            .chips = {{{}, label(join(names, " "), 36)}}};
}

/// A width in average characters. From U+3000 on, most are twice as wide.
double columns(std::string_view text)
{
    const auto wide = std::ranges::count_if(text, [](char c) { return static_cast<unsigned char>(c) >= 0xE3; });
    return static_cast<double>(characterCount(text)) + static_cast<double>(wide);
}

} // namespace

std::vector<std::string> shownPlacements(std::span<const std::string> placements)
{
    std::vector<std::string> shown;
    for (const std::string& placement : placements.first(std::min<std::size_t>(placements.size(), 6)))
        shown.push_back(label(placement, 12));
    return shown;
}

BoxText boxText(const GraphModel& model, const FoldedView& view, BoxId id)
{
    const FoldedView::Box& box = view.boxes[id];
    if (box.isBundle())
        return bundleText(model, view.bundles[box.bundle]);
    if (box.kind == Kind::Node)
        return nodeText(model, box.entry.node);
    if (box.isStub()) {
        const std::size_t count = view.longLinksAt[id].size();
        const bool incoming = box.kind == Kind::StubIn;
        return {.title = concat(incoming ? "from " : "to ",
                                count == 1 ? labelFromEnd(model.nameOf(view.boxes[view.farEnds(id)[0]].entry), 24)
                                           : counted(count, incoming ? "input" : "user"))};
    }
    BoxText text{.title = label(model.nameOf(box.entry), 40)};
    if (box.entry.isStack())
        text.suffix = "×" + withCommas(model.groupsOf(box.entry).size());
    if (box.kind == Kind::Folded)
        text.detail = counted(model.nodeCountOf(box.entry), "node");
    if (box.result.valid())
        text.result = concat(shapeLabel(model.graph, model.graph.output(box.result)->typeText(), 32),
                             box.resultCount > 1 ? " +" + withCommas(box.resultCount - 1) : "");
    return text;
}

Size boxSize(const FoldedView::Box& box, const BoxText& text)
{
    using namespace metrics;
    constexpr double TitleColumn = 7.8;
    constexpr double SmallColumn = 6.7;
    constexpr double BadgeRoom = 40;
    constexpr double TotalsRoom = 126;
    constexpr double MarkerRoom = 16; // a group's triangle, or its dot for findings

    if (box.isStub())
        return {std::ceil(columns(text.title) * SmallColumn) + Padding, StubHeight};
    double width = columns(text.title) * TitleColumn + columns(text.suffix) * SmallColumn;
    if (box.kind == Kind::Frame)
        return {std::ceil(width) + Padding + 2 * MarkerRoom, TitleHeight - 4};
    if (box.kind == Kind::Folded) {
        const double cards = box.entry.isStack() ? 2 * StackOffset : 0;
        width = std::max(width + 3 * MarkerRoom, columns(text.result) * SmallColumn + TotalsRoom);
        return {std::max(230.0, std::ceil(width) + 2 * Padding) + cards, TitleHeight + DetailHeight + cards};
    }

    width += BadgeRoom;
    for (const std::string& placement : text.placements)
        width += columns(placement) * SmallColumn + 18;
    width = std::max(width, columns(text.detail) * SmallColumn);
    for (const BoxText::Chip& chip : text.chips)
        width =
            std::max(width, (columns(chip.name) + columns(chip.note + join(chip.placements, " ")) + 2) * SmallColumn);
    return {std::max(104.0, 2 * std::ceil(width / 2) + 2 * Padding),
            TitleHeight + (text.detail.empty() ? 0 : DetailHeight) +
                ChipHeight * static_cast<double>(text.chips.size())};
}

} // namespace fxlens
