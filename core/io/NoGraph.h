#pragma once

#include "core/base/Error.h"

namespace fxlens {

/// The input is of no format that holds graphs, as opposed to being a damaged file of such a format.
class NoGraph : public Error
{
public:
    using Error::Error;
};

/// What to tell someone who opened saved weights, after naming their format.
constexpr std::string_view CheckpointAdvice =
    ": it holds weights and no graph; load them into the model, then save a graph with "
    "torch.export.save(torch.export.export(model, example_inputs), \"model.pt2\")";

} // namespace fxlens
