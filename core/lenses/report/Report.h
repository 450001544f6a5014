#pragma once

#include "core/settings/Settings.h"

#include <memory>
#include <nlohmann/json_fwd.hpp>

namespace fxlens {

using Json = nlohmann::ordered_json;

struct Finding {
    std::string code;
    Severity severity = Severity::Note;
    std::string message;
    std::vector<NodeId> nodes; ///< The one to look at comes first.
    bool isToldInside =
        false; ///< The reports of nested graphs have it too, so a list of all graphs leaves it out here.
};

/// One entry of a legend.
struct Category {
    std::string label;
    Hue hue = Hue::Grey;
    enum class Sample : std::uint8_t { Node, Edge, DashedEdge } sample = Sample::Node;
};

/// A word or two on a node, so that no mark rests on colour alone.
struct Badge {
    NodeId node;
    std::string text;
    Hue hue = Hue::Grey;
};

struct EdgeMark {
    Edge edge;
    Hue hue = Hue::Grey;
    std::string label;
    bool pointsBack = false; ///< It closes a cycle, and is the edge to draw upward.
};

/// Amounts on nodes that a folded group adds up.
struct Tally {
    enum class Unit : std::uint8_t { Count, Bytes, Flops, Nanoseconds } unit = Unit::Count;
    std::string noun; ///< `sync` gives `3 syncs`; with bytes, `copied` gives `2 MiB copied`.
    std::vector<std::pair<NodeId, double>> amounts;

    [[nodiscard]] std::string text(double total) const;
};

/// Nodes that are drawn inside one contour, and can fold into one box. A node may be in several.
struct Outline {
    std::string label; ///< `kernel 3`
    Hue hue = Hue::Blue;
    bool dashed = false; ///< It is a prediction.
    std::vector<NodeId> nodes;
    bool operator==(const Outline&) const = default;
};

/// How a lens colours a graph.
struct Marks {
    static constexpr std::uint8_t NoCategory = 0xFF;

    std::string legendTitle;
    std::vector<Category> legend;
    Column<NodeId, std::uint8_t> categories; ///< Indices into `legend`. Empty if no node has one.
    std::vector<Badge> badges;
    std::vector<EdgeMark> edges;
    std::vector<Tally> tallies;
    std::vector<Outline> outlines;

    /// The placements to show in place of the file's, as indices into `placementLists`. Empty to show the file's.
    Column<NodeId, std::uint32_t> placements;
    std::vector<std::vector<std::string>> placementLists; ///< Each has one for every mesh dimension, or none.

    /// For a heat map: the amounts, in the unit of the tallies, at which the legend's second and later entries start.
    /// An entry after those is for nodes whose amount is not known.
    std::vector<double> heatSteps;

    /// The entry of a heat map's legend for a node's amount, or for a group's total.
    [[nodiscard]] std::uint8_t heatOf(double amount) const;
    /// Null if the node has none.
    [[nodiscard]] const Category* categoryOf(NodeId node) const;
};

/// The part of a report that only its own lens and panel understand.
class LensResult
{
public:
    virtual ~LensResult() = default;
    /// Adds the lens's fields to a graph's object in `--json` output.
    virtual void writeJson(const Graph& graph, Json& object) const = 0;
};

/// What one lens found in one graph.
struct Report {
    std::string summary; ///< A few words, such as `no cycles`. Empty if there is nothing to say.
    std::vector<Finding> findings;
    Marks marks;
    std::shared_ptr<const LensResult> result;
    std::vector<Edge> backEdges; ///< To be drawn upward, whichever lens is shown.
    std::vector<NodeId> toShow; ///< A picture of this report opens the groups around them, unless it is told otherwise.
};

/// `512 FLOPs`, `1.2 TFLOPs`
[[nodiscard]] std::string formatFlops(double flops);
/// The source line of the first of a finding's nodes that has one, or null.
[[nodiscard]] const Frame* sourceOf(const Graph& graph, const Finding& finding);
/// A source line as `--json` has it. Null for none.
[[nodiscard]] Json sourceJson(const Frame* source);
/// The names of nodes, as a JSON list.
[[nodiscard]] Json namesJson(const Graph& graph, std::span<const NodeId> nodes);

} // namespace fxlens
