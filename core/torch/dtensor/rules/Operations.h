#pragma once

#include "core/base/Text.h"
#include "core/torch/dtensor/rules/Registry.h"
#include "core/torch/dtensor/rules/Strategies.h"

#include <algorithm>

/// The operators that composite ones are made of. Each does to placements what DTensor does for ATen's operator of that
/// name, and throws Failure. Dimensions are counted from the start.
namespace fxlens::dtensor {

/// `name` tells which partial values pass through. Numbers among the arguments are left out of `inputs`.
Tensor pointwise(Trace& trace, std::string_view name, const Tensors& inputs, bool inPlace = false);
Tensor clone(Trace& trace, const Tensor& self);
Tensor contiguous(Trace& trace, const Tensor& self);
/// Leaves the tensor as it is if `dtype` is null or its own.
Tensor cast(Trace& trace, const Tensor& self, const Dtype* dtype);

/// One size may be -1.
Tensor view(Trace& trace, const Tensor& self, Shape shape);
Tensor reshape(Trace& trace, const Tensor& self, Shape shape);
Tensor expand(const Tensor& self, Shape shape);
Tensor permute(const Tensor& self, const std::vector<int>& order);
Tensor transpose(const Tensor& self, int first, int second);
/// `t`, which unlike `transpose` has a list of strategies.
Tensor transposeMatrix(Trace& trace, const Tensor& self);
Tensor unsqueeze(const Tensor& self, int dim);
/// Drops those of `dims` whose size is 1.
Tensor squeeze(const Tensor& self, const std::vector<int>& dims);

Tensor select(Trace& trace, const Tensor& self, int dim);
/// The bounds are as in Python.
Tensor slice(Trace& trace, const Tensor& self, int dim, std::int64_t start, std::int64_t end, std::int64_t step = 1);
Tensor cat(Trace& trace, const Tensors& inputs, std::int64_t dim);

/// For each leading dimension, its index tensor or none.
using Indices = std::vector<std::optional<Tensor>>;
Tensor index(Trace& trace, const Tensor& self, const Indices& indices);
Tensor indexPut(Trace& trace, const Tensor& self, const Indices& indices, const Tensor& values, bool inPlace);

/// `mm` or `bmm`, and with a bias `addmm` or `baddbmm`.
Tensor multiply(Trace& trace, const Tensor& left, const Tensor& right, const Tensor* bias = nullptr,
                bool inPlace = false);

/// A sum, mean, maximum, minimum or product over `dims`, whose result is `partial` where one of them is sharded.
/// Without `partial`, a reduction that needs all of its dimensions on one rank.
Tensor reduce(Trace& trace, const Tensor& self, const std::vector<int>& dims, bool keepDims,
              std::optional<Placement> partial);
Tensor softmax(Trace& trace, const Tensor& self, int dim);

/// 0, 1 and so on, up to `count`.
[[nodiscard]] std::vector<int> firstDims(int count);

} // namespace fxlens::dtensor
