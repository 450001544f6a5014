#include "core/torch/dtensor/plan/Inputs.h"

#include "core/base/Text.h"
#include "core/graph/Catalogue.h"
#include "core/groups/ParameterPath.h"
#include "core/groups/names/MangledName.h"

namespace fxlens::sharding {
namespace {

bool isBuffer(const Graph& graph, const Input& input)
{
    const std::string_view name = graph.name(input.node);
    const Value* value = graph.output(input.node);
    return name.starts_with("b_") || name.starts_with("c_") || contains(name, "_buffers_") ||
           contains(input.path, "running_") || contains(input.path, "_tensor_constant") ||
           input.path.ends_with("inv_freq") || (value && !contains(value->dtype, "float"));
}

void findPath(const Graph& graph, const ParameterPaths& paths, Input& input)
{
    const std::string_view name = graph.name(input.node);
    if (input.path = paths[input.node]; !input.path.empty()) {
        input.isLoose = !grouping::parameterName(graph, input.node)->isExact;
        input.role = isBuffer(graph, input) ? Input::Role::Buffer : Input::Role::Parameter;
    } else if (name.ends_with("weight") || name.ends_with("bias")) { // as in a hand-made `up_weight`
        input.path = name;
        if (const std::size_t last = name.find_last_of("._"); last != name.npos)
            input.path[last] = '.';
        input.isLoose = !contains(name, ".");
        input.role = Input::Role::Parameter;
    } else if (grouping::isNameless(name)) {
        input.role = Input::Role::Nameless;
    } else if (name.size() > 3 && (name.starts_with("l_") || name.starts_with("L_")) && name.ends_with('_')) {
        input.path = name.substr(2, name.size() - 3); // Dynamo's spelling of an argument
    }
}

void findLayer(const Graph& graph, const Operators& operators, Input& input)
{
    constexpr int MostSteps = 4;
    const auto firstUser = [&](NodeId node) {
        for (const NodeId user : graph.users(node)) {
            if (isCall(graph.op(user)) && !operators[user].has(Trait::NoTensorWork))
                return user;
        }
        return NodeId();
    };
    bool transposed = false;
    NodeId node = firstUser(input.node);
    for (int step = 0; step < MostSteps && node.valid() && graph.inputs(node).size() == 1; ++step) {
        const std::string& name = operators[node].name;
        transposed ^= name == "t" || name == "permute" || name == "transpose";
        node = firstUser(node);
    }
    input.applied = node;
    const std::string_view name = node.valid() ? std::string_view(operators[node].name) : "";
    if (name == "embedding")
        input.layer = Input::Layer::Embedding;
    else if (name == "linear" || name == "mm" || name == "addmm" || name == "matmul" || name == "bmm")
        input.layer = transposed != (name == "linear") ? Input::Layer::Linear : Input::Layer::TransposedLinear;
}

} // namespace

std::string_view Input::module() const
{
    return std::string_view(path).substr(0, contains(path, ".") ? path.rfind('.') : 0);
}

const std::vector<Input>& inputsOf(GraphCache& cache)
{
    return cache.get<std::vector<Input>>([&] {
        const Graph& graph = cache.graph();
        const ParameterPaths paths(graph);
        std::vector<Input> inputs;
        for (const NodeId node : graph.nodes()) {
            const Value* value = graph.output(node);
            if (value ? !value->isTensor() || isCall(graph.op(node)) || graph.op(node) == Op::Output
                      : graph.op(node) != Op::Placeholder)
                continue;
            Input& input = inputs.emplace_back(Input{node});
            findPath(graph, paths, input);
            if (input.role == Input::Role::Parameter)
                findLayer(graph, cache.operators(), input);
        }
        return inputs;
    });
}

} // namespace fxlens::sharding
