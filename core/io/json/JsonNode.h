#pragma once

#include "core/graph/GraphBuilder.h"

#include <nlohmann/json_fwd.hpp>

namespace fxlens {

using Json = nlohmann::ordered_json;

/// The member `key` if it is there and not null, otherwise null. Throws Error if it is there twice,
/// or if `is` does not hold for it.
[[nodiscard]] const Json* member(const Json& object, const char* key, bool (Json::*is)() const noexcept,
                                 std::string_view kind);
/// Empty if the member is not there.
[[nodiscard]] std::string stringMember(const Json& object, const char* key);
[[nodiscard]] std::optional<std::int64_t> integerMember(const Json& object, const char* key);
/// An empty array if the member is not there.
[[nodiscard]] const Json& arrayMember(const Json& object, const char* key);
[[nodiscard]] Frame frameFrom(const Json& object);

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
