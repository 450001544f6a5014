// bench_quality: counts the faults in the output of `fxlens layout --flat --json`, which it reads from standard input.
#include "tests/core/layout/LayoutQuality.h"

#include <iostream>
#include <nlohmann/json.hpp>

using namespace fxlens;

int main()
{
    const nlohmann::json graph = nlohmann::json::parse(std::cin).at("graphs").at(0);
    std::map<std::string, std::size_t> indices;
    std::vector<Rect> boxes;
    for (const auto& node : graph.at("nodes")) {
        constexpr double Rounding = 0.02; // positions are printed to a hundredth
        const Point centre{node.at("x"), node.at("y")};
        const Size half{node.at("width").get<double>() / 2 - Rounding, node.at("height").get<double>() / 2 - Rounding};
        indices[node.at("name")] = boxes.size();
        boxes.push_back({centre.x - half.width, centre.y - half.height, centre.x + half.width, centre.y + half.height});
    }
    std::vector<quality::Edge> edges;
    for (const auto& edge : graph.at("edges")) {
        edges.push_back({indices.at(edge.at("from")), indices.at(edge.at("to"))});
        for (const auto& point : edge.at("points"))
            edges.back().points.push_back({point.at(0), point.at(1)});
    }
    std::cout << nlohmann::json{{"nodes", boxes.size()},
                                {"crossings", quality::crossingPairs(edges)},
                                {"overlaps", quality::overlappingBoxes(boxes)},
                                {"through", quality::edgesThroughBoxes(boxes, edges)}}
              << '\n';
}
