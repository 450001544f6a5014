#include "tests/support/Models.h"

#include "core/base/Text.h"

namespace fxlens::test {

std::string graphFile(const std::string& nodes)
{
    return concat(R"({"format": "fxlens-graph", "version": 1, "graphs": [{"name": "forward", "nodes": [)", nodes,
                  "]}]}\n");
}

std::string layeredModel(int layers)
{
    constexpr std::string_view Output = R"("outputs": [{"dtype": "bfloat16", "shape": [2, 64], "device": "cuda:0"}])";
    std::vector<std::string> nodes;
    for (const char* input : {"x", "mask"})
        nodes.push_back(concat(R"({"name": ")", input, R"(", "op": "placeholder", )", Output, "}"));
    std::string residual = "x";
    for (int layer = 0; layer < layers; ++layer) {
        for (const std::string_view part : {"attn", "mlp"}) {
            const std::string prefix = concat("l", std::to_string(layer), "_", part, "_");
            const std::string module = concat("layers.", std::to_string(layer), ".", part);
            const auto call = [&](std::string_view name, std::string_view op, const std::vector<std::string>& inputs) {
                nodes.push_back(concat(R"({"name": ")", prefix, name, R"(", "target": "torch.ops.aten.)", op,
                                       R"(", "inputs": [")", join(inputs, R"(", ")"), R"("], "module": ")", module,
                                       "\", ", Output, "}"));
            };
            nodes.push_back(concat(R"({"name": ")", prefix, R"(w", "op": "placeholder", "parameter": ")", module,
                                   ".weight\", ", Output, "}"));
            call("mm", "linear.default", {residual, prefix + "w"});
            if (part == "attn")
                call("act", "mul.Tensor", {prefix + "mm", "mask"});
            else
                call("act", "relu.default", {prefix + "mm"});
            call("add", "add.Tensor", {residual, prefix + "act"});
            residual = prefix + "add";
        }
    }
    nodes.push_back(concat(R"({"name": "output", "op": "output", "inputs": [")", residual, "\"]}"));
    return graphFile(join(nodes, ",\n"));
}

std::string randomModel(std::mt19937& random, unsigned mostNodes)
{
    const std::size_t count = 1 + random() % mostNodes;
    const bool cyclic = random() % 3 == 0;
    std::vector<std::string> nodes;
    std::string module;
    for (std::size_t index = 0; index < count; ++index) {
        const auto others = [&](std::size_t howMany) {
            std::vector<std::string> names;
            for (; howMany > 0 && index > 0; --howMany) {
                const std::size_t reach = random() % 8 == 0 ? index : std::min<std::size_t>(index, 3);
                const std::size_t other =
                    cyclic && random() % 30 == 0 ? random() % count : index - 1 - random() % reach;
                names.push_back(concat("\"n", std::to_string(other), "\""));
            }
            return join(names, ", ");
        };
        if (random() % 5 == 0)
            module = random() % 4 == 0 ? "" : concat("m", std::to_string(index / 20), ".s", std::to_string(index / 5));
        const bool input = random() % 6 == 0;
        const std::string inputs = others(input ? 0 : 1 + random() % 2);
        const std::string deps = others(random() % 15 == 0 ? 1 : 0);
        nodes.push_back(concat(R"({"name": "n)", std::to_string(index), R"(", "target": "relu", "op": ")",
                               input ? "get_attr" : "call_function", R"(", "module": ")", module, R"(", "inputs": [)",
                               inputs, R"(], "deps": [)", deps, "]}"));
    }
    return graphFile(join(nodes, ",\n"));
}

} // namespace fxlens::test
