#pragma once

#include "core/settings/Hue.h"

#include <optional>
#include <string>
#include <vector>

namespace fxlens {

/// What a note is pinned to.
struct Anchor {
    enum class Kind : std::uint8_t { Node, Edge, Group };
    Kind kind = Kind::Node;
    std::string name; ///< A node's name, that of an edge's producer, or a group's path.
    std::string user; ///< The other end of an edge.
    bool operator==(const Anchor&) const = default;
};

struct Note {
    /// From the middle of the anchor to the middle of the note, in units of the drawing.
    struct Offset {
        double x = 0;
        double y = 0;
        bool operator==(const Offset&) const = default;
    };

    std::string graph; ///< The title of its graph. Empty for every graph that has the anchor.
    Anchor anchor;
    std::string text;
    std::optional<Offset> offset; ///< Only once the user has dragged it.
    bool operator==(const Note&) const = default;
};

/// Nodes that the user has coloured.
struct NodeHighlight {
    std::string graph; ///< As in a Note.
    Hue hue = Hue::Yellow;
    std::vector<std::string> nodes;
    bool operator==(const NodeHighlight&) const = default;
};

/// What the user has written on the diagram.
struct Annotations {
    std::string title;
    std::vector<Note> notes;
    std::vector<NodeHighlight> highlights; ///< The last one that names a node wins.
    bool operator==(const Annotations&) const = default;
};

} // namespace fxlens
