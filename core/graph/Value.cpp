#include "core/graph/Value.h"

#include "core/base/Text.h"

#include <algorithm>

namespace fxlens {
namespace {

// The abbreviations are those of torch.utils._dtype_abbrs.
constexpr Dtype Dtypes[] = {
    {"float32", "f32", 32},
    {"bfloat16", "bf16", 16},
    {"float16", "f16", 16},
    {"float64", "f64", 64},
    {"int64", "i64", 64},
    {"int32", "i32", 32},
    {"int16", "i16", 16},
    {"int8", "i8", 8},
    {"bool", "b8", 8},
    {"uint8", "u8", 8},
    {"uint16", "u16", 16},
    {"uint32", "u32", 32},
    {"uint64", "u64", 64},
    {"complex32", "c32", 32},
    {"bcomplex32", "bc32", 32},
    {"complex64", "c64", 64},
    {"complex128", "c128", 128},
    {"float8_e4m3fn", "f8e4m3fn", 8},
    {"float8_e5m2", "f8e5m2", 8},
    {"float8_e4m3fnuz", "f8e4m3fnuz", 8},
    {"float8_e5m2fnuz", "f8e5m2fnuz", 8},
    {"float8_e8m0fnu", "f8e8m0fnu", 8},
    {"float4_e2m1fn_x2", "f4e2m1fnx2", 8},
    {"bits1x8", "b1x8", 8},
    {"bits2x4", "b2x4", 8},
    {"bits4x2", "b4x2", 8},
    {"bits8", "b8x1", 8},
    {"bits16", "b16x1", 16},
    {"qint8", "qint8", 8},
    {"quint8", "quint8", 8},
    {"qint32", "qint32", 32},
    {"quint4x2", "quint4x2", 4},
    {"quint2x4", "quint2x4", 2},
    // ONNX's, which are packed.
    {"int4", "i4", 4},
    {"uint4", "u4", 4},
    {"float4e2m1", "f4e2m1", 4},
    {"int2", "i2", 2},
    {"uint2", "u2", 2},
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
    if (!type || !count || !layout.empty() || __builtin_mul_overflow(*count, type->bytes, &total))
        return std::nullopt;
    return type->bytes > 0 || *count == 0 ? total : (*count - 1) / (8 / type->bits) + 1;
}

std::string Value::typeText() const
{
    if (!sym.empty())
        return concat("Sym(", sym, ")");
    const Dtype* type = findDtype(dtype);
    return concat(type ? type->abbreviation : dtype, shape ? extentsText(*shape) : "");
}

} // namespace fxlens
