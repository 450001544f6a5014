#include "core/io/pt2/Metadata.h"

#include "core/base/Text.h"
#include "core/graph/Limits.h"
#include "core/io/pt2/SymbolicText.h"
#include "core/io/text/Brackets.h"

#include <span>

namespace fxlens::pt2 {
namespace {

/// `names` start at the number `first`.
std::string_view nameOf(std::int64_t number, std::int64_t first, std::span<const std::string_view> names)
{
    return number >= first && number - first < std::ssize(names) ? names[static_cast<std::size_t>(number - first)] : "";
}

std::string constantName(std::int64_t number, std::span<const std::string_view> names)
{
    const std::string_view name = nameOf(number, 1, names);
    return name.empty() ? std::to_string(number) : concat("torch.", name);
}

std::string expressionText(JsonItem expression)
{
    return symbolicText((expression.isString() ? expression : expression["expr_str"]).string());
}

std::optional<Extents> extentsOf(JsonItem list)
{
    if (!list)
        return std::nullopt;
    Extents extents;
    for (const JsonItem size : list) {
        extents.push_back(size["as_expr"] ? extentFrom(expressionText(size["as_expr"])) : size["as_int"].integer());
        limits::require(extents.size(), limits::Dimensions, "sizes in one shape");
    }
    return extents;
}

} // namespace

std::string_view dtypeName(std::int64_t number)
{
    constexpr std::string_view From1[] = {"uint8",      "int8",    "int16",   "int32",     "int64",
                                          "float16",    "float32", "float64", "complex32", "complex64",
                                          "complex128", "bool",    "bfloat16"};
    constexpr std::string_view From28[] = {"uint16",          "float8_e4m3fn",  "float8_e5m2", "float8_e4m3fnuz",
                                           "float8_e5m2fnuz", "float8_e8m0fnu", "uint32",      "uint64"};
    return number < 28 ? nameOf(number, 1, From1) : nameOf(number, 28, From28);
}

std::string layoutName(std::int64_t number)
{
    constexpr std::string_view Names[] = {"sparse_coo", "sparse_csr", "sparse_csc", "sparse_bsr",
                                          "sparse_bsc", "_mkldnn",    "strided"};
    return constantName(number, Names);
}

std::string memoryFormatName(std::int64_t number)
{
    constexpr std::string_view Names[] = {"contiguous_format", "channels_last", "channels_last_3d", "preserve_format"};
    return constantName(number, Names);
}

std::string deviceName(JsonItem device)
{
    return concat(device["type"].stringOrEmpty(),
                  device["index"] ? ":" + std::to_string(device["index"].integer()) : "");
}

Value tensorValue(JsonItem meta)
{
    if (meta["meta"]) // torch 2.1
        meta = meta["meta"];
    const std::string layout = meta["layout"] ? layoutName(meta["layout"].integer()) : "";
    return {.dtype = std::string(meta["dtype"] ? dtypeName(meta["dtype"].integer()) : ""),
            .shape = extentsOf(meta["sizes"]),
            .stride = extentsOf(meta["strides"]),
            .device = deviceName(meta["device"]),
            .layout = layout == "torch.strided" ? "" : std::string(afterLast(layout, '.'))};
}

Value scalarValue(JsonItem scalar)
{
    if (scalar["as_expr"])
        return {.sym = expressionText(scalar["as_expr"])};
    if (scalar["as_bool"])
        return {.sym = scalar["as_bool"].boolean() ? "True" : "False"};
    return {.sym = scalar["as_int"] ? std::to_string(scalar["as_int"].integer()) : ""};
}

std::string rangeText(JsonItem range)
{
    const auto bound = [&](const char* key, const char* none) {
        return range[key].isInteger() ? std::to_string(range[key].integer()) : none;
    };
    return concat("VR[", bound("min_val", "-int_oo"), ", ", bound("max_val", "int_oo"), "]");
}

std::string_view innermostModule(std::string_view stack)
{
    std::string_view entry = afterLast(stack, ';');
    if (const std::size_t open = entry.find(":("); open != std::string_view::npos) // torch 2.1: KEY:(PATH,TYPE)
        entry.remove_prefix(open + 2);
    else // KEY,PATH,TYPE
        takeItem(entry);
    std::string_view path = takeItem(entry);
    if (consume(path, "L['self']"))
        consume(path, ".");
    return path == "_empty_nn_module_stack_from_metadata_hook" ? "" : path;
}

} // namespace fxlens::pt2
