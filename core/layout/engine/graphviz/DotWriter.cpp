#include "core/layout/engine/graphviz/DotWriter.h"

#include "core/base/Text.h"
#include "core/layout/engine/layered/Spacing.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace fxlens::dot {
namespace {

/// Unlike `std::to_string`, this ignores the locale.
std::string inches(double points)
{
    std::array<char, 32> buffer{};
    return {buffer.data(), std::to_chars(buffer.begin(), buffer.end(), points / 72, std::chars_format::fixed, 5).ptr};
}

/// A size in a label's table, which takes 16-bit integers.
std::string whole(double points)
{
    return std::to_string(static_cast<int>(std::clamp(std::ceil(points), 1.0, 65535.0)));
}

std::string nameOf(BoxId box)
{
    return concat("b", std::to_string(box.index));
}

void writeBoxes(const Diagram& diagram, std::string& text)
{
    const BoxId topLevel(diagram.boxes.size());
    std::vector<std::pair<BoxId, BoxId>> entries;
    for (const BoxId box : diagram.boxes.ids())
        entries.emplace_back(diagram.boxes[box].frame.valid() ? diagram.boxes[box].frame : topLevel, box);
    const Rows<BoxId, BoxId> children(diagram.boxes.size() + 1, entries);

    std::vector<std::span<const BoxId>> open{children[topLevel]};
    while (!open.empty()) {
        if (open.back().empty()) {
            open.pop_back();
            text += open.empty() ? "" : "}\n";
            continue;
        }
        const BoxId box = open.back().front();
        open.back() = open.back().subspan(1);
        const auto [width, height] = diagram.boxes[box].size;
        const std::string name = nameOf(box);
        if (children[box].empty()) {
            text += concat(name, " [id=", name, " width=", inches(width), " height=", inches(height), "]\n");
            continue;
        }
        // An empty table keeps the room for the title.
        text += concat("subgraph cluster_", name, " {\ngraph [id=", name,
                       " labeljust=l margin=", whole(spacing::FramePadding),
                       R"( label=<<TABLE BORDER="0" CELLPADDING="0" CELLSPACING="0">)", R"(<TR><TD WIDTH=")",
                       whole(width), R"(" HEIGHT=")", whole(height), "\"></TD></TR></TABLE>>]\n");
        open.push_back(children[box]);
    }
}

} // namespace

std::string describe(const Diagram& diagram, const Column<LinkId, bool>& reversed)
{
    std::string text = concat("digraph {\ngraph [nodesep=", inches(spacing::BetweenBoxes),
                              " ranksep=", inches(spacing::BetweenRanks + spacing::Arrow),
                              "]\nnode [shape=box fixedsize=true label=\"\"]\nedge [dir=none]\n");
    writeBoxes(diagram, text);
    for (const LinkId id : diagram.links.ids()) {
        const Diagram::Link& link = diagram.links[id];
        text += concat(nameOf(reversed[id] ? link.to : link.from), " -> ", nameOf(reversed[id] ? link.from : link.to),
                       " [id=l", std::to_string(id.index), "]\n");
    }
    return text + "}\n";
}

} // namespace fxlens::dot
