#include "app/PictureFlags.h"

#include "core/base/Error.h"
#include "core/base/Text.h"
#include "core/settings/AnnotationEdits.h"

namespace fxlens {
namespace {

Anchor parseAnchor(std::string_view name, const Graph& graph)
{
    if (graph.find(name).valid())
        return {Anchor::Kind::Node, std::string(name)};
    if (const std::size_t arrow = name.find("->"); arrow != name.npos) {
        Anchor edge{Anchor::Kind::Edge, std::string(name.substr(0, arrow)), std::string(name.substr(arrow + 2))};
        if (hasAnchor(graph, edge))
            return edge;
    }
    const GroupTree tree = findDrawnGroups(graph);
    const GroupId group = name.empty() ? GroupId() : tree.find(name);
    if (!group.valid())
        throw Error(concat("--note: the graph has no node, edge or module '", name, "'"));
    return {Anchor::Kind::Group, tree.groups[group].path};
}

} // namespace

void PictureFlags::applyTo(PictureOptions& picture) const
{
    picture.scope = scope.value_or(picture.scope);
    picture.background = background.value_or(picture.background);
    picture.legend = legend.value_or(picture.legend);
    picture.notes = notes.value_or(picture.notes);
    picture.findings = findings.value_or(picture.findings);
    picture.source = source.value_or(picture.source);
    picture.scale = scale ? scale : picture.scale;
}

void PictureFlags::applyTo(Annotations& annotations, const Document& document, std::size_t graph) const
{
    annotations.title = title.value_or(annotations.title);
    if (addedNotes.empty() && highlighted.empty())
        return;
    const std::string key = graphKey(document, graph);
    for (const std::string_view text : addedNotes) {
        const std::size_t equals = text.find('=');
        if (equals == text.npos)
            throw Error(concat("--note ", text, ": it must be NODE=TEXT"));
        const Note note{key, parseAnchor(text.substr(0, equals), document.graphs[graph]),
                        std::string(text.substr(equals + 1))};
        if (std::ranges::count(annotations.notes, note) == 0)
            annotations.notes.push_back(note);
    }
    if (annotations.notes.size() > limits::Notes)
        throw Error(concat("--note: a workspace holds at most ", counted(limits::Notes, "note")));
    for (const std::string& name : highlighted) {
        if (!document.graphs[graph].find(name).valid())
            throw Error(concat("--highlight: the graph has no node '", name, "'"));
    }
    highlightNodes(annotations, key, highlighted, Hue::Yellow);
}

} // namespace fxlens
