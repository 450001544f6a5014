#include "core/io/json/JsonNode.h"

#include "core/graph/Limits.h"
#include "core/io/json/Fields.h"

namespace fxlens {
namespace {

using Kind = Argument::Kind;

std::optional<Extents> extentsFrom(const Json& object, const char* key)
{
    const Json* array = fields::member(object, key);
    if (!array)
        return std::nullopt;
    fields::expect(array->is_array(), key, "a list");
    limits::require(array->size(), limits::Dimensions, "sizes in one shape");
    Extents extents;
    for (const Json& item : *array) {
        if (item.is_string())
            extents.emplace_back(item.get<std::string>());
        else if (item.is_number_integer())
            extents.emplace_back(fields::as<std::int64_t>(item, key));
        else if (item.is_null())
            extents.emplace_back();
        else
            throw Error(concat("\"", key, "\" must hold integers, expressions or null"));
    }
    return extents;
}

Value valueFrom(const Json& object)
{
    if (object.is_null())
        return {};
    if (!object.is_object())
        throw Error("an output must be an object or null");
    Value value{.dtype = fields::text(object, "dtype"),
                .shape = extentsFrom(object, "shape"),
                .stride = extentsFrom(object, "stride"),
                .device = fields::text(object, "device"),
                .sym = fields::text(object, "sym"),
                .layout = fields::text(object, "layout"),
                .storage = fields::text(object, "storage")};
    value.offset = static_cast<std::int64_t>(fields::optional<std::size_t>(object, "offset").value_or(0));
    if (const Json* placements = fields::member(object, "placements"))
        value.placements = fields::as<std::vector<std::string>>(*placements, "placements");
    return value;
}

Frame frameFrom(const Json& object)
{
    return {fields::text(object, "file"), fields::optional<std::int64_t>(object, "line").value_or(0),
            fields::text(object, "function"), fields::text(object, "code")};
}

CallFrame callFrom(const Json& object)
{
    CallFrame call{.id = fields::optional<std::int64_t>(object, "id").value_or(0),
                   .function = fields::text(object, "function"),
                   .step = fields::optional<std::int64_t>(object, "step").value_or(0),
                   .line = fields::optional<std::int64_t>(object, "line").value_or(0),
                   .module = fields::text(object, "module"),
                   .skipped = fields::optional<bool>(object, "skipped").value_or(false),
                   .irregular = fields::optional<bool>(object, "irregular").value_or(false),
                   .takesObjects = fields::optional<bool>(object, "takes_objects").value_or(false)};
    for (const Json& block : fields::list(object, "blocks")) {
        fields::expect(fields::member(block, "kind") != nullptr, "kind", "given for each block");
        call.blocks.push_back({fields::word<CodeBlock::Kind>(block, "kind", CodeBlock::KindNames),
                               fields::optional<std::int64_t>(block, "id").value_or(0),
                               fields::optional<std::int64_t>(block, "line").value_or(0),
                               fields::optional<bool>(block, "resumable").value_or(false)});
    }
    return call;
}

} // namespace

std::optional<Frame> sourceFrom(const Json& object)
{
    return fields::member(object, "source") ? std::optional(frameFrom(fields::part(object, "source"))) : std::nullopt;
}

void JsonNodes::add(const Json& object, std::size_t line)
{
    std::string name;
    try {
        name = fields::text(object, "name");
        if (!fields::member(object, "name"))
            throw Error("each node must be an object with a \"name\"");
        const std::string opText = fields::text(object, "op");
        const std::optional<Op> op = opText.empty() ? Op::CallFunction : opFromName(opText);
        if (!op) {
            throw Error(concat("\"op\" is '", opText, "', but must be placeholder, get_attr, call_function, ",
                               "call_method, call_module or output"));
        }
        describe(m_builder.addNode(name, *op, fields::optional<std::string>(object, "target").value_or(name), line),
                 object);
    } catch (const limits::Exceeded& error) {
        throw limits::Exceeded(error.what(), line);
    } catch (const Error& error) {
        throw error.line() > 0 ? error : Error(concat(name.empty() ? "" : "node '" + name + "': ", error.what()), line);
    }
}

void JsonNodes::describe(NodeId node, const Json& object)
{
    m_builder.setArguments(node, items(fields::list(object, "args")), pairs(fields::part(object, "kwargs")));
    addLinks(node, fields::list(object, "inputs"), false);
    addLinks(node, fields::list(object, "deps"), true);
    for (const Json& output : fields::list(object, "outputs"))
        m_builder.addOutput(node, m_builder.intern(valueFrom(output)));
    m_builder.setModule(node, fields::text(object, "module"));
    m_builder.setParameter(node, fields::text(object, "parameter"));

    std::vector<Frame> stack;
    for (const Json& frame : fields::list(object, "stack"))
        stack.push_back(frameFrom(frame));
    if (const std::optional<Frame> source = sourceFrom(object); source && stack.empty())
        stack.push_back(*source);
    m_builder.setStack(node, m_builder.intern(std::move(stack)));

    std::vector<CallFrame> calls;
    for (const Json& call : fields::list(object, "calls"))
        calls.push_back(callFrom(call));
    m_builder.setCalls(node, std::move(calls));
}

void JsonNodes::addLinks(NodeId node, const Json& names, bool isDependency)
{
    for (const Json& name : names) {
        if (!name.is_string())
            throw Error(concat("\"", isDependency ? "deps" : "inputs", "\" must hold the names of nodes"));
        m_links.push_back({node, m_builder.makeString(Kind::String, name.get_ref<const std::string&>()), isDependency});
    }
}

std::vector<Argument> JsonNodes::items(const Json& array)
{
    std::vector<Argument> result;
    for (const Json& item : array)
        result.push_back(argument(item));
    return result;
}

/// An object, or a list of [key, value] where the keys are not all strings.
std::vector<Argument> JsonNodes::pairs(const Json& value)
{
    std::vector<Argument> result;
    for (const auto& entry : value.items()) {
        if (!value.is_object() && (!entry.value().is_array() || entry.value().size() != 2))
            throw Error("\"dict\" must be an object or a list of [key, value]");
        result.push_back(value.is_object() ? m_builder.makeString(Kind::String, entry.key())
                                           : argument(entry.value()[0]));
        result.push_back(argument(value.is_object() ? entry.value() : entry.value()[1]));
    }
    return result;
}

Argument JsonNodes::argument(const Json& value)
{
    if (value.is_null())
        return {};
    if (value.is_boolean())
        return Argument::ofBool(value.get<bool>());
    if (value.is_number_unsigned() && value.get<std::uint64_t>() > INT64_MAX)
        return m_builder.makeString(Kind::Text, value.dump());
    if (value.is_number())
        return value.is_number_float() ? Argument::ofReal(value.get<double>())
                                       : Argument::ofInteger(value.get<std::int64_t>());
    if (value.is_string())
        return m_builder.makeString(Kind::String, value.get_ref<const std::string&>());
    if (value.is_array())
        return m_builder.makeItems(Kind::List, items(value));

    if (value.contains("node")) {
        const std::int64_t output = fields::optional<std::int64_t>(value, "output").value_or(0);
        if (output < 0 || output > INT32_MAX)
            throw Error("\"output\" must be the index of a result");
        return m_builder.makeString(Kind::Name, fields::text(value, "node"), static_cast<std::uint32_t>(output));
    }
    if (value.contains("slice")) {
        if (fields::list(value, "slice").size() != 3)
            throw Error("\"slice\" must be [start, stop, step]");
        return m_builder.makeItems(Kind::Slice, items(value["slice"]));
    }
    if (value.contains("dict"))
        return m_builder.makeItems(Kind::Dict, pairs(value["dict"]));
    for (const auto& [key, kind] : {std::pair{"device", Kind::Device}, {"dtype", Kind::Dtype}, {"text", Kind::Text}}) {
        if (value.contains(key))
            return m_builder.makeString(kind, fields::text(value, key));
    }
    throw Error("an argument that is an object needs one of the keys node, slice, dict, device, dtype and text");
}

Graph JsonNodes::finish()
{
    const Graph& graph = m_builder.graph();
    for (const Link& link : m_links) {
        const NodeId other = graph.find(graph.string(link.name));
        if (!other.valid()) {
            throw Error(concat("node '", graph.name(link.node), link.isDependency ? "' depends on '" : "' uses '",
                               graph.string(link.name), "', which is not in the graph"),
                        graph.line(link.node));
        }
        if (link.isDependency)
            m_builder.addDependency(link.node, other);
        else
            m_builder.addInput(link.node, other);
    }
    return m_builder.finish();
}

} // namespace fxlens
