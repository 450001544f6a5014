#pragma once

#include "core/graph/Value.h"
#include "core/io/ReadJob.h"

#include <deque>
#include <memory>

/// The parts of `onnx.proto` that describe a graph. Tensors are only their names, types and shapes.
namespace fxlens::onnx {

struct Graph;

struct NamedValue {
    std::string name;
    Value value;
};

struct Attribute {
    /// One value of an attribute that is no graph. A tensor is the Value that describes it.
    using Item = std::variant<std::int64_t, float, std::string, std::unique_ptr<Value>>;

    std::string name;
    bool isList = false;
    std::string reference; ///< In a function: the attribute of the caller that gives the value.
    std::vector<Item> items;
    std::vector<Graph> graphs;
};

struct Node {
    std::string name;
    std::string type;
    std::string domain;
    std::string overload;
    std::vector<std::string> inputs; ///< An empty name is an argument that is left out.
    std::vector<std::string> outputs;
    std::vector<Attribute> attributes;
    std::string scopes;     ///< `['', 'layers.0', 'add']`, from PyTorch's Dynamo exporter.
    std::string stackTrace; ///< Likewise.
};

/// A graph, or a function's body.
struct Graph {
    // Without these a vector of graphs would try to copy them as it grows: a deque's move may throw.
    Graph() = default;
    Graph(Graph&&) = default;
    Graph& operator=(Graph&&) = default;

    std::string name;
    std::vector<NamedValue> inputs;
    std::vector<NamedValue> initializers;
    std::vector<NamedValue> outputs;
    std::vector<NamedValue> values;
    std::deque<Node> nodes;
};

/// A call names it by its domain, its name and its overload.
struct Function {
    Graph body;
    std::string domain;
    std::string overload;
    std::vector<Attribute> defaults;
};

struct Model {
    std::string producer;
    std::string producerVersion;
    std::optional<Graph> graph;
    std::vector<Function> functions;
    std::vector<std::string> importedDomains;
};

/// Decodes the ModelProto in a regular file, seeking over the contents of tensors.
/// Throws Error if it is damaged, cut off or past the limits.
[[nodiscard]] Model decodeModel(int descriptor, const ReadJob& job);

} // namespace fxlens::onnx
