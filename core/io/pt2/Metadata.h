#pragma once

#include "core/graph/Value.h"
#include "core/io/json/JsonTree.h"

/// Decodes the small records of `torch/_export/serde/schema.py`.
namespace fxlens::pt2 {

/// PyTorch's name for a `ScalarType`; empty for a number that it does not have.
[[nodiscard]] std::string_view dtypeName(std::int64_t number);
/// `torch.strided` for a `Layout`.
[[nodiscard]] std::string layoutName(std::int64_t number);
/// `torch.channels_last` for a `MemoryFormat`.
[[nodiscard]] std::string memoryFormatName(std::int64_t number);
[[nodiscard]] std::string deviceName(JsonItem device);

/// A `TensorMeta`.
[[nodiscard]] Value tensorValue(JsonItem meta);
/// A `SymInt`, `SymBool` or `SymFloat`.
[[nodiscard]] Value scalarValue(JsonItem scalar);
/// A `RangeConstraint`, as `VR[2, int_oo]`.
[[nodiscard]] std::string rangeText(JsonItem range);

/// The path of the innermost module in a node's `nn_module_stack`.
[[nodiscard]] std::string_view innermostModule(std::string_view stack);

} // namespace fxlens::pt2
