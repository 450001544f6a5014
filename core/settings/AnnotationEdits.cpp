#include "core/settings/AnnotationEdits.h"

#include "core/base/Text.h"

#include <algorithm>
#include <set>

namespace fxlens {
namespace {

std::string keyOf(const std::string& title, std::size_t earlier)
{
    return earlier == 0 ? title : concat(title, " #", std::to_string(earlier + 1));
}

/// Each graph under its key, and under the empty key that stands for all.
std::multimap<std::string, const Graph*> graphsByKey(const Document& document)
{
    std::multimap<std::string, const Graph*> graphs;
    std::map<std::string, std::size_t> seen;
    for (const Graph& graph : document.graphs) {
        const std::string title = graphTitle(graph.info);
        graphs.emplace(keyOf(title, seen[title]++), &graph);
        graphs.emplace("", &graph);
    }
    return graphs;
}

} // namespace

std::string graphKey(const Document& document, std::size_t index)
{
    const std::string title = graphTitle(document.graphs[index].info);
    if (document.graphs[index].info.format == ComparisonFormat)
        return concat(ComparisonFormat, ": ", title);
    const auto earlier = std::span(document.graphs).first(index);
    return keyOf(title, static_cast<std::size_t>(std::count_if(earlier.begin(), earlier.end(), [&](const Graph& graph) {
                     return graphTitle(graph.info) == title;
                 })));
}

const Graph* graphWithKey(const Document& document, const std::string& key)
{
    const auto graphs = graphsByKey(document);
    return key.empty() || !graphs.contains(key) ? nullptr : graphs.find(key)->second;
}

bool hasAnchor(const Graph& graph, const Anchor& anchor)
{
    const NodeId node = graph.find(anchor.name);
    if (anchor.kind != Anchor::Kind::Edge)
        return anchor.kind == Anchor::Kind::Group || node.valid();
    const NodeId user = graph.find(anchor.user);
    return user.valid() && std::ranges::count(graph.inputs(user), node) > 0;
}

void highlightNodes(Annotations& annotations, const std::string& graph, const std::vector<std::string>& nodes,
                    std::optional<Hue> hue)
{
    const std::set<std::string_view> chosen(nodes.begin(), nodes.end());
    std::vector<NodeHighlight>& highlights = annotations.highlights;
    for (NodeHighlight& highlight : highlights) {
        if (highlight.graph.empty() || highlight.graph == graph)
            std::erase_if(highlight.nodes, [&](const std::string& node) { return chosen.contains(node); });
    }
    if (hue) {
        const auto same = std::ranges::find_if(
            highlights, [&](const NodeHighlight& other) { return other.graph == graph && other.hue == *hue; });
        NodeHighlight& target = same == highlights.end() ? highlights.emplace_back(NodeHighlight{graph, *hue}) : *same;
        target.nodes.insert(target.nodes.end(), nodes.begin(), nodes.end());
    }
    std::erase_if(highlights, [](const NodeHighlight& highlight) { return highlight.nodes.empty(); });
}

void renameNodes(Annotations& annotations, const std::string& graph,
                 const std::function<std::string(const std::string&)>& rename)
{
    for (Note& note : annotations.notes) {
        if (note.graph != graph || note.anchor.kind == Anchor::Kind::Group)
            continue;
        note.anchor.name = rename(note.anchor.name);
        if (note.anchor.kind == Anchor::Kind::Edge)
            note.anchor.user = rename(note.anchor.user);
    }
    for (NodeHighlight& highlight : annotations.highlights) {
        if (highlight.graph == graph)
            std::ranges::transform(highlight.nodes, highlight.nodes.begin(), rename);
    }
}

std::vector<Notice> staleAnnotations(const Annotations& annotations, const Document& document)
{
    std::vector<Notice> notices;
    if (annotations.notes.empty() && annotations.highlights.empty())
        return notices;
    const auto graphs = graphsByKey(document);
    const auto isGone = [&](const std::string& key, const Anchor& anchor) {
        const auto [first, last] = graphs.equal_range(key);
        return !key.starts_with(concat(ComparisonFormat, ": ")) &&
               std::none_of(first, last, [&](const auto& entry) { return hasAnchor(*entry.second, anchor); });
    };
    const auto report = [&](const std::string& what) {
        notices.push_back({.code = "stale-edit",
                           .message = concat("The ", what, " no longer matches the graph. It is kept, undrawn.")});
    };
    for (const Note& note : annotations.notes) {
        if (isGone(note.graph, note.anchor))
            report(concat("note '", elided(note.text, 40), "' on '", note.anchor.name, "'"));
    }
    for (const NodeHighlight& highlight : annotations.highlights) {
        const auto gone = std::ranges::find_if(highlight.nodes, [&](const std::string& node) {
            return isGone(highlight.graph, {Anchor::Kind::Node, node});
        });
        if (gone != highlight.nodes.end())
            report(concat("highlight on '", *gone, "'"));
    }
    return notices;
}

} // namespace fxlens
