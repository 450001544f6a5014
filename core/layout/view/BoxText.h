#pragma once

#include "core/layout/view/FoldedView.h"

namespace fxlens {

/// The measures of a box's rows, which sizing and painting share.
namespace metrics {
constexpr double Padding = 14;     ///< Left and right of the text.
constexpr double TitleHeight = 32; ///< A box with only a title.
constexpr double DetailHeight = 17;
constexpr double ChipHeight = 20;
constexpr double StubHeight = 20;
constexpr double StackOffset = 4; ///< Between the cards of a stack.
} // namespace metrics

/// What is written on a box, whatever the lens. Every string is printable and of bounded length.
struct BoxText {
    struct Chip {
        NodeId node; ///< Invalid for the row that counts the chips left out, and for a bundle's operators.
        std::string name;
        std::string note; ///< Its shape, which gives way to its placements.
        std::vector<std::string> placements;
    };

    std::string title;  ///< The operator, or the name of an input or a group.
    std::string suffix; ///< After the title, fainter: the rest of a node's name, or `×17`.
    std::string detail; ///< The second row: dtype and shape, or a count of nodes.
    std::vector<std::string> placements;
    std::vector<Chip> chips;
    std::string result; ///< The dtype and shape of what a folded group hands on.
};

[[nodiscard]] BoxText boxText(const GraphModel& model, const FoldedView& view, BoxId box);
/// The first few, made fit for badges.
[[nodiscard]] std::vector<std::string> shownPlacements(std::span<const std::string> placements);

/// Room for the text and for one badge of a lens. It comes from counting characters and not from a font, so a
/// layout is the same on every machine and needs no display; the painter shortens what does not fit.
[[nodiscard]] Size boxSize(const FoldedView::Box& box, const BoxText& text);

} // namespace fxlens
