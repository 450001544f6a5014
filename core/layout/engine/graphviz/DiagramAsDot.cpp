#include "core/layout/engine/graphviz/DotText.h"

#include "core/base/DotWriter.h"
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

void writeBoxes(const Diagram& diagram, DotWriter& writer)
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
            continue;
        }
        writer.closeClusters(open.size() - 1);
        const BoxId box = open.back().front();
        open.back() = open.back().subspan(1);
        const auto [width, height] = diagram.boxes[box].size;
        const std::string name = nameOf(box);
        if (children[box].empty()) {
            writer.node(name, {{"id", name}, {"width", inches(width)}, {"height", inches(height)}});
            continue;
        }
        // An empty table keeps the room for the title.
        const std::string table = concat(R"(<<TABLE BORDER="0" CELLPADDING="0" CELLSPACING="0"><TR><TD WIDTH=")",
                                         whole(width), R"(" HEIGHT=")", whole(height), "\"></TD></TR></TABLE>>");
        writer.openCluster(
            name, {{"id", name}, {"labeljust", "l"}, {"margin", whole(spacing::FramePadding)}, {"label", table}});
        open.push_back(children[box]);
    }
    writer.closeClusters(0);
}

} // namespace

std::string describe(const Diagram& diagram, const Column<LinkId, bool>& reversed)
{
    DotWriter writer(true, "");
    writer.node("graph", {{"nodesep", inches(spacing::BetweenBoxes)},
                          {"ranksep", inches(spacing::BetweenRanks + spacing::Arrow)}});
    writer.node("node", {{"shape", "box"}, {"fixedsize", "true"}, {"label", dotQuoted("")}});
    writer.node("edge", {{"dir", "none"}});
    writeBoxes(diagram, writer);
    for (const LinkId id : diagram.links.ids()) {
        const Diagram::Link& link = diagram.links[id];
        writer.edge(nameOf(reversed[id] ? link.to : link.from), nameOf(reversed[id] ? link.from : link.to),
                    {{"id", concat("l", std::to_string(id.index))}});
    }
    return writer.finish();
}

} // namespace fxlens::dot
