#pragma once

#include "core/graph/StringPool.h"

#include <bit>
#include <string>

namespace fxlens {

class Graph;
using NodeId = Id<struct NodeTag>;

/// One argument of a node, or a part of one. Strings and items live in the pools of its graph.
class Argument
{
public:
    enum class Kind : std::uint8_t {
        None,
        Bool,
        Integer,
        Real,
        Node,
        Name, ///< A node by name, while a graph is being built. Never in a finished graph.
        // These have a string:
        String,
        Device,
        Dtype,
        Text, ///< Anything else, as printed.
        // These have items:
        List,  ///< Tuples too.
        Slice, ///< Start, stop and step.
        Dict,  ///< A key, its value, the next key, and so on.
    };

    Argument() = default;
    static Argument ofBool(bool value) { return {Kind::Bool, 0, value}; }
    static Argument ofInteger(std::int64_t value) { return {Kind::Integer, 0, value}; }
    static Argument ofReal(double value) { return {Kind::Real, 0, std::bit_cast<std::int64_t>(value)}; }
    /// Result number `output` of a node.
    static Argument ofNode(NodeId node, std::uint32_t output = 0) { return {Kind::Node, output, node.index}; }

    [[nodiscard]] Kind kind() const { return m_kind; }
    [[nodiscard]] bool is(Kind kind) const { return m_kind == kind; }
    [[nodiscard]] bool hasString() const { return m_kind >= Kind::Name && m_kind <= Kind::Text; }
    [[nodiscard]] bool hasItems() const { return m_kind >= Kind::List; }

    [[nodiscard]] bool boolean() const { return m_payload != 0; }
    [[nodiscard]] std::int64_t integer() const { return m_payload; }
    [[nodiscard]] double real() const { return std::bit_cast<double>(m_payload); }
    /// Invalid unless the argument is a node.
    [[nodiscard]] NodeId node() const { return is(Kind::Node) ? NodeId(position()) : NodeId(); }
    [[nodiscard]] std::uint32_t output() const { return m_count; }

private:
    friend class Graph;
    friend class GraphBuilder;

    Argument(Kind kind, std::uint32_t count, std::int64_t payload)
        : m_kind(kind)
        , m_count(count)
        , m_payload(payload)
    {
    }

    [[nodiscard]] std::size_t position() const { return static_cast<std::size_t>(m_payload); }

    Kind m_kind = Kind::None;
    std::uint32_t m_count = 0;
    std::int64_t m_payload = 0;
};

/// The argument as Python would write it, for people to read.
[[nodiscard]] std::string argumentText(const Graph& graph, Argument argument);

} // namespace fxlens
