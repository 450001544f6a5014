#include "core/comparison/MergedReport.h"

#include "core/base/Text.h"

#include <array>

namespace fxlens {
namespace {

struct Look {
    std::string_view code;
    std::string_view label;
    std::string_view noun;
    Hue hue;
};

/// In the order of Step::Kind.
constexpr std::array<Look, 3> Looks{{{.code = "added", .label = "Added", .noun = "addition", .hue = Hue::Green},
                                     {.code = "removed", .label = "Removed", .noun = "removal", .hue = Hue::Red},
                                     {.code = "changed", .label = "Changed", .noun = "change", .hue = Hue::Purple}}};

/// A box has room for one short word.
std::string badgeText(const Step& step)
{
    return step.aspects.empty() || contains(step.aspects, ",") ? std::string(stepName(step.kind)) : step.aspects;
}

} // namespace

std::string_view stepName(Step::Kind kind)
{
    return Looks[static_cast<std::size_t>(kind)].code;
}

Hue stepHue(Step::Kind kind)
{
    return Looks[static_cast<std::size_t>(kind)].hue;
}

std::vector<Finding> findingsOf(const Graph& graph, std::span<const Step> steps)
{
    std::vector<Finding> findings;
    for (const Step& step : steps) {
        const std::string_view kind = stepName(step.kind);
        findings.push_back({std::string(kind),
                            Severity::Note,
                            concat(graph.name(step.node), ": ", step.text.empty() ? kind : step.text),
                            {step.node}});
    }
    return findings;
}

Marks marksOf(const GraphModel& model, std::span<const Step> steps, std::span<const Edge> rewired)
{
    const Graph& graph = model.graph;
    Marks marks{.legendTitle = "Difference"};
    for (const Look& look : Looks) {
        marks.legend.push_back({std::string(look.label), look.hue});
        marks.tallies.push_back({.noun = std::string(look.noun)});
    }
    marks.categories.assign(graph.nodeCount(), Marks::NoCategory);
    for (const Step& step : steps) {
        marks.categories[step.node] = static_cast<std::uint8_t>(step.kind);
        marks.tallies[static_cast<std::size_t>(step.kind)].amounts.emplace_back(step.node, 1);
        if (model.hostOf(step.node) != step.node)
            continue;
        marks.badges.push_back({step.node, badgeText(step), stepHue(step.kind)});
        if (step.kind == Step::Kind::Changed)
            continue;
        for (const NodeId input : graph.inputs(step.node))
            marks.edges.push_back({{input, step.node}, stepHue(step.kind)});
        for (const NodeId user : graph.users(step.node))
            marks.edges.push_back({{step.node, user}, stepHue(step.kind)});
    }
    for (const Edge edge : rewired)
        marks.edges.push_back({edge, stepHue(Step::Kind::Changed)});

    // A parameter is drawn as a chip on its user, which therefore shows the difference unless it has one of its own.
    for (const Step& step : steps) {
        const NodeId host = model.hostOf(step.node);
        if (marks.categories[host] != Marks::NoCategory)
            continue;
        marks.categories[host] = marks.categories[step.node];
        marks.badges.push_back({host, "parameter", stepHue(step.kind)});
    }
    return marks;
}

} // namespace fxlens
