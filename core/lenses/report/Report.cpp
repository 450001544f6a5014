#include "core/lenses/report/Report.h"

#include "core/base/Text.h"
#include "core/lenses/report/Figures.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <nlohmann/json.hpp>

namespace fxlens {

std::string formatFlops(double flops)
{
    constexpr std::array Prefixes{"", "k", "M", "G", "T", "P", "E"};
    std::size_t prefix = 0;
    for (; flops >= 999.95 && prefix + 1 < Prefixes.size(); ++prefix)
        flops /= 1000;
    std::array<char, 32> number{};
    std::snprintf(number.data(), number.size(), flops >= 1e6 ? "%.2g" : prefix == 0 ? "%.0f" : "%.1f", flops);
    return concat(number.data(), " ", Prefixes[prefix], "FLOPs");
}

std::string Tally::text(double total) const
{
    if (unit == Unit::Nanoseconds)
        return concat(formatSeconds(total / 1e9), " ", noun);
    if (unit == Unit::Flops)
        return formatFlops(total);
    return unit == Unit::Bytes ? concat(formatBytes(total), " ", noun)
                               : counted(static_cast<std::uint64_t>(total), noun);
}

std::uint8_t Marks::heatOf(double amount) const
{
    return static_cast<std::uint8_t>(std::ranges::upper_bound(heatSteps, amount) - heatSteps.begin());
}

const Category* Marks::categoryOf(NodeId node) const
{
    return categories.empty() || categories[node] == NoCategory ? nullptr : &legend[categories[node]];
}

const Frame* sourceOf(const Graph& graph, const Finding& finding)
{
    for (const NodeId node : finding.nodes) {
        if (const Frame* source = graph.source(node))
            return source;
    }
    return nullptr;
}

Json sourceJson(const Frame* source)
{
    if (!source)
        return nullptr;
    return {{"file", source->file}, {"line", source->line > 0 ? Json(source->line) : Json()}, {"code", source->code}};
}

Json namesJson(const Graph& graph, std::span<const NodeId> nodes)
{
    Json names = Json::array();
    for (const NodeId node : nodes)
        names.push_back(graph.name(node));
    return names;
}

} // namespace fxlens
