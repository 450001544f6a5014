#pragma once

#include "core/graph/Call.h"
#include "core/torch/ops/Rules.h"

namespace fxlens::memory {

using Numbers = std::vector<std::int64_t>;

/// A tensor's sizes and strides as numbers, one of each for every dimension. Symbols have stand-in values.
struct Layout {
    Numbers sizes;
    Numbers strides;
};

/// The layout in the memory format that a node's `memory_format` argument names, or else the contiguous one.
[[nodiscard]] Layout layoutInFormat(const Call& call, Numbers sizes);
/// Whether a node asks for a memory format other than that of its operand.
[[nodiscard]] bool namesFormat(const Call& call);
/// Whether two layouts of one shape place every element alike.
[[nodiscard]] bool sameLayout(const Layout& a, const Layout& b);
/// Whether some elements share memory because they are broadcast.
[[nodiscard]] bool isBroadcast(const Layout& layout);
/// The number of distinct elements. It stops at the largest number.
[[nodiscard]] std::int64_t distinctCount(const Layout& layout);
/// If the strides leave gaps, as in a block of columns: the outermost dimension, whose size times its stride is the
/// number of elements in the tensor that it was cut from.
[[nodiscard]] std::optional<std::size_t> outermostWithGaps(const Layout& layout);

/// The layout of `Tensor.view(sizes)`. Nullopt if the strides allow no such view, so that `reshape` copies.
[[nodiscard]] std::optional<Layout> viewed(const Layout& base, Numbers sizes);
/// The layout of a node's result that shares storage with `base`. Nullopt if the arguments do not tell.
[[nodiscard]] std::optional<Layout> layoutOfView(const Call& call, StrideRule rule, const Layout& base, Numbers sizes);
/// The layout that PyTorch gives a node's newly allocated result. `operand` may be null.
[[nodiscard]] Layout layoutOfNew(const Call& call, StrideRule rule, const Layout* operand, Numbers sizes);

} // namespace fxlens::memory
