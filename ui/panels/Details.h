#pragma once

#include "core/layout/view/GraphModel.h"

namespace fxlens {

struct Analysis;

/// The labels and texts that the lenses add for a node.
using LensDetails = std::vector<std::pair<std::string, std::string>>;
[[nodiscard]] LensDetails lensDetails(const Analysis& analysis, NodeId node);

/// What there is to say of a node, a group or a graph, in plain text. It points into the graph.
struct Details {
    struct Row {
        std::string label;
        std::string text; ///< After nodes, how many more there are.
        std::vector<NodeId> nodes = {};
        bool isCode = false;
    };

    std::string title;
    std::string subtitle;
    std::vector<Row> rows;
    std::span<const Frame> stack; ///< Its innermost frames, the innermost last.
};

/// Of the whole graph if `entry` is empty. Linear in the graph for a group.
[[nodiscard]] Details detailsOf(const GraphModel& model, const Entry& entry, const LensDetails& ofLenses);

/// `model.py:12 in forward`
[[nodiscard]] std::string frameText(const Frame& frame);

} // namespace fxlens
