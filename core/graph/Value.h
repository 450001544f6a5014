#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace fxlens {

/// One size or stride: not known, a number, or a symbolic expression as PyTorch prints it.
using Extent = std::variant<std::monostate, std::int64_t, std::string>;
using Extents = std::vector<Extent>;

/// What a file says about one result of a node. Whatever it leaves out is empty here.
struct Value {
    std::string dtype; ///< PyTorch's name without `torch.`, such as `bfloat16`.
    std::optional<Extents> shape;
    std::optional<Extents> stride;
    std::string device;
    std::vector<std::string> placements; ///< One for each mesh dimension: `R`, `S(0)`, `P(sum)`, `_S(0, 2)`.
    std::string sym;                     ///< The expression of a symbolic scalar, which has no other field.
    /// Set if the shape does not tell what it takes in memory: `sparse_coo`, `jagged`, or the class of a tensor that
    /// wraps others. A DTensor has one only if its placements are not known.
    std::string layout;
    std::string storage;     ///< The inputs of a graph that have the same name here lie in one storage,
    std::int64_t offset = 0; ///< each this many elements from its start.

    [[nodiscard]] bool isTensor() const { return !dtype.empty() || shape || !device.empty(); }
    /// Nullopt unless every size is a number and the product fits.
    [[nodiscard]] std::optional<std::int64_t> elementCount() const;
    [[nodiscard]] std::optional<std::int64_t> bytes() const;
    /// `bf16[1, 4096]` or `Sym(s0)`; empty if nothing is known.
    [[nodiscard]] std::string typeText() const;

    bool operator==(const Value&) const = default;
};

/// `[1, s0, ?]`
[[nodiscard]] std::string extentsText(const Extents& extents);
/// A number if `text` is one, otherwise a symbolic expression.
[[nodiscard]] Extent extentFrom(std::string_view text);

struct Dtype {
    std::string_view name;         ///< `bfloat16`
    std::string_view abbreviation; ///< `bf16`, as in printed graphs
    int bits;
    int bytes = bits / 8; ///< 0 for a type that packs several elements into a byte.
};

/// Looks a dtype up by name or abbreviation. Null if it is neither.
[[nodiscard]] const Dtype* findDtype(std::string_view text);

/// True for what `torch.device` accepts: a known device type, with or without `:index`.
[[nodiscard]] bool isDeviceName(std::string_view text);

} // namespace fxlens
