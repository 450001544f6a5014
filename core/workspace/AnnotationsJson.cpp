#include "core/workspace/AnnotationsJson.h"

#include "core/settings/AnnotationEdits.h"
#include "core/workspace/ReadFields.h"
#include "core/workspace/Spellings.h"
#include "core/workspace/WriteFields.h"

namespace fxlens {
namespace {

using namespace reading;

Json noteJson(const Note& note)
{
    const Anchor& anchor = note.anchor;
    Json object = writing::tidied({{"graph", note.graph}});
    if (anchor.kind == Anchor::Kind::Edge)
        object["edge"] = {{"from", anchor.name}, {"to", anchor.user}};
    else
        object[anchor.kind == Anchor::Kind::Node ? "node" : "group"] = anchor.name;
    object["text"] = note.text;
    if (note.offset)
        object["offset"] = {{"x", note.offset->x}, {"y", note.offset->y}};
    return object;
}

Anchor anchorFrom(const Parsed& note)
{
    if (const Parsed edge = part(note, "edge"); !edge.empty())
        return {Anchor::Kind::Edge, required<std::string>(edge, "from"), required<std::string>(edge, "to")};
    if (note.contains("group"))
        return {Anchor::Kind::Group, required<std::string>(note, "group")};
    return {Anchor::Kind::Node, required<std::string>(note, "node")};
}

Note noteFrom(const Parsed& object)
{
    constexpr double Farthest = 1e7;
    Note note{text(object, "graph"), anchorFrom(object), required<std::string>(object, "text")};
    if (const Parsed offset = part(object, "offset"); !offset.empty())
        note.offset = {std::clamp(required<double>(offset, "x"), -Farthest, Farthest),
                       std::clamp(required<double>(offset, "y"), -Farthest, Farthest)};
    return note;
}

} // namespace

Json annotationsJson(const Annotations& annotations)
{
    Json notes;
    for (const Note& note : annotations.notes)
        notes.push_back(noteJson(note));
    Json highlights;
    for (const NodeHighlight& highlight : annotations.highlights)
        highlights.push_back(writing::tidied({{"graph", highlight.graph},
                                              {"colour", spellings::Hues[static_cast<std::size_t>(highlight.hue)]},
                                              {"nodes", highlight.nodes}}));
    return writing::tidied({{"title", annotations.title}, {"notes", notes}, {"highlights", highlights}});
}

Annotations annotationsFrom(const Parsed& object)
{
    Annotations annotations{text(object, "title")};
    const Parsed::array_t notes = list(object, "notes");
    if (notes.size() > limits::Notes)
        throw Error(concat("it has ", counted(notes.size(), "note"), ", and the limit is ", withCommas(limits::Notes)));
    for (const Parsed& note : notes)
        annotations.notes.push_back(noteFrom(note));
    for (const Parsed& item : list(object, "highlights"))
        annotations.highlights.push_back({text(item, "graph"), word<Hue>(item, "colour", spellings::Hues),
                                          required<std::vector<std::string>>(item, "nodes")});
    return annotations;
}

} // namespace fxlens
