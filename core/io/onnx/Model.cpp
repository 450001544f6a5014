#include "core/io/onnx/Model.h"

#include "core/graph/Limits.h"
#include "core/io/onnx/Wire.h"

// The numbers in this file are those of the fields and enums of onnx.proto.
namespace fxlens::onnx {
namespace {

/// PyTorch's name for a TensorProto.DataType, or ONNX's own in lower case where PyTorch has none.
std::string dtypeName(std::int64_t number)
{
    constexpr const char* Names[] = {
        "",          "float32",    "uint8",      "int8",           "uint16",          "int16",       "int32",
        "int64",     "string",     "bool",       "float16",        "float64",         "uint32",      "uint64",
        "complex64", "complex128", "bfloat16",   "float8_e4m3fn",  "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz",
        "uint4",     "int4",       "float4e2m1", "float8_e8m0fnu", "uint2",           "int2"};
    return number >= 0 && number < std::ssize(Names) ? Names[number] : "";
}

/// Each function reads the message that the current field holds. Wire bounds the recursion.
class Decoder
{
public:
    explicit Decoder(Wire& wire)
        : m_wire(wire)
    {
    }

    Model model()
    {
        Model model;
        while (m_wire.next()) {
            if (at(2))
                model.producer = m_wire.string();
            else if (at(3))
                model.producerVersion = m_wire.string();
            else if (at(7))
                model.graph = graph();
            else if (at(8))
                model.importedDomains.push_back(importedDomain());
            else if (at(25))
                model.functions.push_back(function());
        }
        return model;
    }

private:
    [[nodiscard]] bool at(std::uint32_t field) const { return m_wire.field() == field; }

    Graph graph()
    {
        limits::require(++m_graphs, limits::Graphs, "graphs");
        Graph graph;
        m_wire.message([&] {
            if (at(1))
                graph.nodes.push_back(node());
            else if (at(2))
                graph.name = m_wire.string();
            else if (at(5) || at(15))
                graph.initializers.push_back(at(5) ? tensor() : sparseTensor());
            else if (at(11))
                graph.inputs.push_back(valueInfo());
            else if (at(12))
                graph.outputs.push_back(valueInfo());
            else if (at(13))
                graph.values.push_back(valueInfo());
        });
        return graph;
    }

    std::string importedDomain()
    {
        std::string domain;
        m_wire.message([&] {
            if (at(1))
                domain = m_wire.string();
        });
        return domain;
    }

    Function function()
    {
        limits::require(++m_graphs, limits::Graphs, "graphs");
        Function function;
        Graph& graph = function.body;
        m_wire.message([&] {
            if (at(1))
                graph.name = m_wire.string();
            else if (at(4))
                graph.inputs.push_back(namedValue(m_wire.string()));
            else if (at(5))
                graph.outputs.push_back(namedValue(m_wire.string()));
            else if (at(7))
                graph.nodes.push_back(node());
            else if (at(10))
                function.domain = m_wire.string();
            else if (at(11))
                function.defaults.push_back(attribute());
            else if (at(12))
                graph.values.push_back(valueInfo());
            else if (at(13))
                function.overload = m_wire.string();
        });
        return function;
    }

    Node node()
    {
        limits::require(++m_nodes, limits::Nodes, "nodes");
        Node node;
        m_wire.message([&] {
            if (at(1))
                node.inputs.push_back(m_wire.string());
            else if (at(2))
                node.outputs.push_back(m_wire.string());
            else if (at(3))
                node.name = m_wire.string();
            else if (at(4))
                node.type = m_wire.string();
            else if (at(5))
                node.attributes.push_back(attribute());
            else if (at(7))
                node.domain = m_wire.string();
            else if (at(8))
                node.overload = m_wire.string();
            else if (at(9))
                metadata(node);
        });
        return node;
    }

    void metadata(Node& node)
    {
        std::string key;
        m_wire.message([&] {
            if (at(1))
                key = m_wire.string();
            else if (at(2) && key == "pkg.torch.onnx.name_scopes")
                node.scopes = m_wire.string();
            else if (at(2) && key == "pkg.torch.onnx.stack_trace")
                node.stackTrace = m_wire.string();
        });
    }

    Attribute attribute()
    {
        limits::require(++m_attributes, limits::Nodes, "attributes");
        Attribute attribute;
        std::int64_t type = 0;
        auto& items = attribute.items;
        m_wire.message([&] {
            attribute.isList = attribute.isList || (m_wire.field() >= 7 && m_wire.field() <= 11);
            if (at(1))
                attribute.name = m_wire.string();
            else if (at(2) || at(7))
                m_wire.numbers([&] { items.emplace_back(m_wire.real()); });
            else if (at(3) || at(8))
                m_wire.numbers([&] { items.emplace_back(m_wire.integer()); });
            else if (at(4) || at(9))
                items.emplace_back(m_wire.string());
            else if (at(5) || at(10))
                items.emplace_back(std::make_unique<Value>(tensor().value));
            else if (at(22) || at(23))
                items.emplace_back(std::make_unique<Value>(sparseTensor().value));
            else if (at(6) || at(11))
                attribute.graphs.push_back(graph());
            else if (at(20))
                type = m_wire.integer();
            else if (at(21))
                attribute.reference = m_wire.string();
        });
        attribute.isList = attribute.isList || (type >= 6 && type <= 10) || type == 12;
        // A proto3 writer leaves out a value that is zero or empty.
        if (items.empty() && type == 1)
            items.emplace_back(0.0F);
        else if (items.empty() && type == 2)
            items.emplace_back(std::int64_t{0});
        else if (items.empty() && type == 3)
            items.emplace_back(std::string());
        return attribute;
    }

    NamedValue namedValue(std::string name = {})
    {
        limits::require(++m_values, limits::Nodes, "described values");
        return {std::move(name)};
    }

    /// Appends a size that is not known yet.
    static Extent& addSize(Extents& shape)
    {
        limits::require(shape.size() + 1, limits::Dimensions, "sizes in one shape");
        return shape.emplace_back();
    }

    /// Some writers give -1 for a size that is not known.
    void readSize(Extent& size)
    {
        if (const std::int64_t number = m_wire.integer(); number >= 0)
            size = number;
    }

    NamedValue tensor()
    {
        NamedValue tensor = namedValue();
        Extents& shape = tensor.value.shape.emplace();
        m_wire.message([&] {
            if (at(1))
                m_wire.numbers([&] { readSize(addSize(shape)); });
            else if (at(2))
                tensor.value.dtype = dtypeName(m_wire.integer());
            else if (at(8))
                tensor.name = m_wire.string();
        });
        return tensor;
    }

    NamedValue sparseTensor()
    {
        NamedValue values = namedValue();
        Extents shape;
        m_wire.message([&] {
            if (at(1))
                values = tensor();
            else if (at(3))
                m_wire.numbers([&] { readSize(addSize(shape)); });
        });
        values.value.shape = std::move(shape);
        return values;
    }

    NamedValue valueInfo()
    {
        NamedValue info = namedValue();
        m_wire.message([&] {
            if (at(1))
                info.name = m_wire.string();
            else if (at(2))
                type(info.value);
        });
        return info;
    }

    /// Sequences, maps and optionals stay unknown.
    void type(Value& value)
    {
        m_wire.message([&] {
            if (at(1) || at(8))
                tensorType(value);
        });
    }

    void tensorType(Value& value)
    {
        m_wire.message([&] {
            if (at(1))
                value.dtype = dtypeName(m_wire.integer());
            else if (at(2))
                value.shape = shape();
        });
    }

    Extents shape()
    {
        Extents shape;
        m_wire.message([&] {
            if (at(1))
                dimension(addSize(shape));
        });
        return shape;
    }

    void dimension(Extent& size)
    {
        m_wire.message([&] {
            if (at(1))
                readSize(size);
            else if (std::string symbol = at(2) ? m_wire.string() : ""; !symbol.empty())
                size = std::move(symbol);
        });
    }

    Wire& m_wire;
    std::size_t m_graphs = 0;
    std::size_t m_nodes = 0;
    std::size_t m_attributes = 0;
    std::size_t m_values = 0;
};

} // namespace

Model decodeModel(int descriptor, const ReadJob& job)
{
    Wire wire(descriptor, job);
    return Decoder(wire).model();
}

} // namespace fxlens::onnx
