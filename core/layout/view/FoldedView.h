#pragma once

#include "core/layout/engine/Diagram.h"
#include "core/layout/view/Focus.h"
#include "core/layout/view/OpenGroups.h"

namespace fxlens {

/// How the user looks at a graph.
struct ViewState {
    OpenGroups open;
    Focus focus;
    bool operator==(const ViewState&) const = default;
};

/// Nodes that are drawn as one box, such as those of a kernel. The box stands where the last of them would.
struct Bundle {
    std::string label;
    std::vector<NodeId> nodes;
    bool operator==(const Bundle&) const = default;
};
using BundleId = Id<struct BundleTag>;

/// The graph as boxes and the links between them, once closed groups are folded. The ids are those of its Diagram.
struct FoldedView {
    struct Box {
        enum class Kind : std::uint8_t {
            Node,
            Folded, ///< A closed group or a stack.
            Frame,  ///< An open group.
            StubIn, ///< Stands above a box for its long links from elsewhere.
            StubOut,
        };
        Kind kind = Kind::Node;
        Entry entry; ///< Empty for a stub.
        BoxId frame;
        BundleId bundle; ///< Of a Node box that stands for several nodes. Its entry is the last of them.
        NodeId result;   ///< Of a Folded box: the tensor that it hands on. Invalid if there is none with a shape.
        std::uint32_t resultCount = 0; ///< Its nodes whose tensors are used outside it.

        [[nodiscard]] bool isBundle() const { return bundle.valid(); }
        [[nodiscard]] bool isStub() const { return kind == Kind::StubIn || kind == Kind::StubOut; }
    };

    /// All the edges of one kind from one box to another.
    struct Link {
        BoxId from;
        BoxId to;
        bool isDependency = false;
        bool pointsBack = false;
    };

    /// A link that is too long to draw, and the two stubs that stand for it.
    struct LongLink {
        Link link;
        BoxId outStub;
        BoxId inStub;
    };

    Column<BoxId, Box> boxes;
    Column<LinkId, Link> links;
    Column<BundleId, Bundle> bundles;
    std::vector<LongLink> longLinks;
    Rows<BoxId, std::uint32_t> longLinksAt; ///< For each stub, indices into `longLinks`.
    Column<NodeId, BoxId> boxOfNode;        ///< The box that is or holds each node; invalid if out of focus.
    Column<GroupId, BoxId> boxOfGroup;      ///< Likewise. An open group has its frame, and the root has none.

    [[nodiscard]] BoxId boxOf(const Entry& entry) const;
    /// The boxes at the far ends of a stub's links.
    [[nodiscard]] std::vector<BoxId> farEnds(BoxId stub) const;
};

/// Folds a graph in linear time. `added` are the user's dependencies, and `backEdges` the edges to draw upward.
/// A node in several bundles goes to the first. Nodes in `only` replace the focus. The view has no stubs yet.
[[nodiscard]] FoldedView fold(const GraphModel& model, const ViewState& state, std::span<const Edge> added,
                              std::span<const Edge> backEdges, std::span<const Bundle> bundles = {},
                              std::span<const NodeId> only = {});

/// Replaces each link that would cross several screens by two stubs. Links that point back stay whole.
/// Lengths are estimated from the depths of boxes before any layout, because those links are most of its cost.
void replaceLongLinks(FoldedView& view);

} // namespace fxlens
