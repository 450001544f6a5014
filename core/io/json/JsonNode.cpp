#include "core/io/json/JsonNode.h"

#include "core/graph/Limits.h"

#include <nlohmann/json.hpp>

namespace fxlens {
namespace {

using Kind = Argument::Kind;

std::int64_t integerOf(const Json& number, const char* key)
{
    if (number.is_number_unsigned() && number.get<std::uint64_t>() > INT64_MAX)
        throw Error(concat("a number in \"", key, "\" is too large"));
    return number.get<std::int64_t>();
}

std::optional<Extents> extentsFrom(const Json& object, const char* key)
{
    const Json* array = member(object, key, &Json::is_array, "a list");
    if (!array)
        return std::nullopt;
    limits::require(array->size(), limits::Dimensions, "sizes in one shape");
    Extents extents;
    for (const Json& item : *array) {
        if (item.is_string())
            extents.emplace_back(item.get<std::string>());
        else if (item.is_number_integer())
            extents.emplace_back(integerOf(item, key));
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
    Value value{.dtype = stringMember(object, "dtype"),
                .shape = extentsFrom(object, "shape"),
                .stride = extentsFrom(object, "stride"),
                .device = stringMember(object, "device"),
                .sym = stringMember(object, "sym"),
                .layout = stringMember(object, "layout"),
                .storage = stringMember(object, "storage")};
    if (const Json* offset = member(object, "offset", &Json::is_number_unsigned, "a whole number"))
        value.offset = integerOf(*offset, "offset");
    for (const Json& placement : arrayMember(object, "placements")) {
        if (!placement.is_string())
            throw Error("\"placements\" must hold strings");
        value.placements.push_back(placement);
    }
    return value;
}

bool flagMember(const Json& object, const char* key)
{
    const Json* value = member(object, key, &Json::is_boolean, "true or false");
    return value && value->get<bool>();
}

CallFrame callFrom(const Json& object)
{
    CallFrame call{.id = integerMember(object, "id").value_or(0),
                   .function = stringMember(object, "function"),
                   .step = integerMember(object, "step").value_or(0),
                   .line = integerMember(object, "line").value_or(0),
                   .module = stringMember(object, "module"),
                   .skipped = flagMember(object, "skipped"),
                   .irregular = flagMember(object, "irregular"),
                   .takesObjects = flagMember(object, "takes_objects")};
    for (const Json& block : arrayMember(object, "blocks")) {
        const auto& names = CodeBlock::KindNames;
        const auto name = std::find(names.begin(), names.end(), stringMember(block, "kind"));
        if (name == names.end())
            throw Error("the \"kind\" of a block must be for, while, comprehension, try or with");
        call.blocks.push_back({static_cast<CodeBlock::Kind>(name - names.begin()),
                               integerMember(block, "id").value_or(0), integerMember(block, "line").value_or(0),
                               flagMember(block, "resumable")});
    }
    return call;
}

} // namespace

const Json* member(const Json& object, const char* key, bool (Json::*is)() const noexcept, std::string_view kind)
{
    if (!object.is_object())
        return nullptr;
    const Json* found = nullptr;
    for (const auto& [name, value] : object.get_ref<const Json::object_t&>()) {
        if (name == key && std::exchange(found, &value))
            throw Error(concat("\"", key, "\" is given twice"));
    }
    if (!found || found->is_null())
        return nullptr;
    if (!(found->*is)())
        throw Error(concat("\"", key, "\" must be ", kind));
    return found;
}

std::string stringMember(const Json& object, const char* key)
{
    const Json* value = member(object, key, &Json::is_string, "a string");
    return value ? value->get<std::string>() : "";
}

std::optional<std::int64_t> integerMember(const Json& object, const char* key)
{
    const Json* value = member(object, key, &Json::is_number_integer, "an integer");
    return value ? std::optional(integerOf(*value, key)) : std::nullopt;
}

const Json& arrayMember(const Json& object, const char* key)
{
    static const Json none = Json::array();
    const Json* value = member(object, key, &Json::is_array, "a list");
    return value ? *value : none;
}

Frame frameFrom(const Json& object)
{
    return {stringMember(object, "file"), integerMember(object, "line").value_or(0), stringMember(object, "function"),
            stringMember(object, "code")};
}

void JsonNodes::add(const Json& object, std::size_t line)
{
    std::string name;
    try {
        name = stringMember(object, "name");
        if (!member(object, "name", &Json::is_string, "a string"))
            throw Error("each node must be an object with a \"name\"");
        const std::string opText = stringMember(object, "op");
        const std::optional<Op> op = opText.empty() ? Op::CallFunction : opFromName(opText);
        if (!op) {
            throw Error(concat("\"op\" is '", opText, "', but must be placeholder, get_attr, call_function, ",
                               "call_method, call_module or output"));
        }
        const bool hasTarget = member(object, "target", &Json::is_string, "a string");
        describe(m_builder.addNode(name, *op, hasTarget ? stringMember(object, "target") : name, line), object);
    } catch (const limits::Exceeded& error) {
        throw limits::Exceeded(error.what(), line);
    } catch (const Error& error) {
        throw error.line() > 0 ? error : Error(concat(name.empty() ? "" : "node '" + name + "': ", error.what()), line);
    }
}

void JsonNodes::describe(NodeId node, const Json& object)
{
    const Json* kwargs = member(object, "kwargs", &Json::is_object, "an object");
    m_builder.setArguments(node, items(arrayMember(object, "args")), kwargs ? pairs(*kwargs) : std::vector<Argument>());
    addLinks(node, arrayMember(object, "inputs"), false);
    addLinks(node, arrayMember(object, "deps"), true);
    for (const Json& output : arrayMember(object, "outputs"))
        m_builder.addOutput(node, m_builder.intern(valueFrom(output)));
    m_builder.setModule(node, stringMember(object, "module"));
    m_builder.setParameter(node, stringMember(object, "parameter"));

    std::vector<Frame> stack;
    for (const Json& frame : arrayMember(object, "stack"))
        stack.push_back(frameFrom(frame));
    if (const Json* source = member(object, "source", &Json::is_object, "an object"); source && stack.empty())
        stack.push_back(frameFrom(*source));
    m_builder.setStack(node, m_builder.intern(std::move(stack)));

    std::vector<CallFrame> calls;
    for (const Json& call : arrayMember(object, "calls"))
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
        const std::int64_t output = integerMember(value, "output").value_or(0);
        if (output < 0 || output > INT32_MAX)
            throw Error("\"output\" must be the index of a result");
        return m_builder.makeString(Kind::Name, stringMember(value, "node"), static_cast<std::uint32_t>(output));
    }
    if (value.contains("slice")) {
        if (arrayMember(value, "slice").size() != 3)
            throw Error("\"slice\" must be [start, stop, step]");
        return m_builder.makeItems(Kind::Slice, items(value["slice"]));
    }
    if (value.contains("dict"))
        return m_builder.makeItems(Kind::Dict, pairs(value["dict"]));
    for (const auto& [key, kind] : {std::pair{"device", Kind::Device}, {"dtype", Kind::Dtype}, {"text", Kind::Text}}) {
        if (value.contains(key))
            return m_builder.makeString(kind, stringMember(value, key));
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
