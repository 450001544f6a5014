#include "core/graph/Value.h"

#include "core/base/Text.h"

#include <algorithm>

namespace fxlens {
namespace {

// The abbreviations are those of torch.utils._dtype_abbrs.
constexpr Dtype Dtypes[] = {
    {"float32", "f32", 4},
    {"bfloat16", "bf16", 2},
    {"float16", "f16", 2},
    {"float64", "f64", 8},
    {"int64", "i64", 8},
    {"int32", "i32", 4},
    {"int16", "i16", 2},
    {"int8", "i8", 1},
    {"bool", "b8", 1},
    {"uint8", "u8", 1},
    {"uint16", "u16", 2},
    {"uint32", "u32", 4},
    {"uint64", "u64", 8},
    {"complex32", "c32", 4},
    {"bcomplex32", "bc32", 4},
    {"complex64", "c64", 8},
    {"complex128", "c128", 16},
    {"float8_e4m3fn", "f8e4m3fn", 1},
    {"float8_e5m2", "f8e5m2", 1},
    {"float8_e4m3fnuz", "f8e4m3fnuz", 1},
    {"float8_e5m2fnuz", "f8e5m2fnuz", 1},
    {"float8_e8m0fnu", "f8e8m0fnu", 1},
    {"float4_e2m1fn_x2", "f4e2m1fnx2", 1},
    {"bits1x8", "b1x8", 1},
    {"bits2x4", "b2x4", 1},
    {"bits4x2", "b4x2", 1},
    {"bits8", "b8x1", 1},
    {"bits16", "b16x1", 2},
    {"qint8", "qint8", 1},
    {"quint8", "quint8", 1},
    {"qint32", "qint32", 4},
};

// The types that torch.device accepts.
constexpr std::string_view DeviceTypes[] = {"cpu",    "cuda",   "meta",   "xpu",   "mps",    "xla",           "hpu",
                                            "mtia",   "hip",    "ipu",    "ve",    "fpga",   "maia",          "lazy",
                                            "vulkan", "opengl", "opencl", "ideep", "mkldnn", "privateuseone", "npu"};

} // namespace

const Dtype* findDtype(std::string_view text)
{
    const Dtype* found = std::find_if(std::begin(Dtypes), std::end(Dtypes), [&](const Dtype& dtype) {
        return dtype.abbreviation == text || dtype.name == text;
    });
    return found == std::end(Dtypes) ? nullptr : found;
}

bool isDeviceName(std::string_view text)
{
    const std::size_t colon = text.find(':');
    if (colon != std::string_view::npos && toInteger(text.substr(colon + 1)).value_or(-1) < 0)
        return false;
    return std::find(std::begin(DeviceTypes), std::end(DeviceTypes), text.substr(0, colon)) != std::end(DeviceTypes);
}

Extent extentFrom(std::string_view text)
{
    if (const auto number = toInteger(text))
        return *number;
    return std::string(text);
}

std::string extentsText(const Extents& extents)
{
    std::string text = "[";
    for (const Extent& extent : extents) {
        if (&extent != extents.data())
            text += ", ";
        if (const auto* number = std::get_if<std::int64_t>(&extent))
            text += std::to_string(*number);
        else if (const auto* expression = std::get_if<std::string>(&extent))
            text += *expression;
        else
            text += '?';
    }
    return text + "]";
}

std::optional<std::int64_t> Value::elementCount() const
{
    if (!shape)
        return std::nullopt;
    std::int64_t count = 1;
    for (const Extent& extent : *shape) {
        const auto* size = std::get_if<std::int64_t>(&extent);
        if (!size || *size < 0 || __builtin_mul_overflow(count, *size, &count))
            return std::nullopt;
    }
    return count;
}

std::optional<std::int64_t> Value::bytes() const
{
    const Dtype* type = findDtype(dtype);
    const auto count = elementCount();
    std::int64_t total = 0;
    if (!type || !count || __builtin_mul_overflow(*count, type->bytes, &total))
        return std::nullopt;
    return total;
}

std::string Value::typeText() const
{
    if (!sym.empty())
        return concat("Sym(", sym, ")");
    const Dtype* type = findDtype(dtype);
    return concat(type ? type->abbreviation : dtype, shape ? extentsText(*shape) : "");
}

} // namespace fxlens
