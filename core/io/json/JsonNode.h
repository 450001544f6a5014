#pragma once

#include "core/graph/GraphBuilder.h"

#include <nlohmann/json_fwd.hpp>

namespace fxlens {

using Json = nlohmann::ordered_json;

/// The frame under `source`, of a node or a notice.
[[nodiscard]] std::optional<Frame> sourceFrom(const Json& object);

/// Builds one graph from the node objects of a graph file.
class JsonNodes
{
public:
    /// Throws Error, naming the node, if a field has the wrong type.
    void add(const Json& object, std::size_t line);
    /// Throws Error if a node names one that is not there.
    [[nodiscard]] Graph finish();

private:
    struct Link {
        NodeId node;
        Argument name;
        bool isDependency;
    };

    void describe(NodeId node, const Json& object);
    void addLinks(NodeId node, const Json& names, bool isDependency);
    Argument argument(const Json& value);
    std::vector<Argument> items(const Json& array);
    std::vector<Argument> pairs(const Json& value);

    GraphBuilder m_builder;
    std::vector<Link> m_links;
};

} // namespace fxlens
