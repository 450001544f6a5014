#pragma once

#include "core/graph/Graph.h"
#include "core/graph/Schema.h"

namespace fxlens {

/// What the catalogue knows about an operator. The tables in resources/rules spell these in snake case.
enum class Trait : std::uint8_t {
    Pointwise,
    Reduction,
    View,           ///< Its result may share storage with its first argument.
    InPlace,        ///< It writes to its first argument.
    DynamicShape,   ///< The size of its result depends on the values of its input.
    ReadsValues,    ///< It hands values of a tensor to Python, as `item` does.
    Converts,       ///< It copies its first argument to a device or dtype that other arguments give.
    NamesDevice,    ///< It converts to the device that it is named after, as `cuda` does.
    CopiesInto,     ///< It copies its second argument into its first.
    Indexes,        ///< It takes index tensors, which may be on another device.
    ChecksMetadata, ///< It asserts the dtype or device of its first argument, and computes nothing.
    NoTensorWork,   ///< It picks from a tuple or asks for a size.
    Collective,
    Boundary,     ///< It hands values into or out of a nested graph that is compiled on its own.
    OwnedByTorch, ///< It is one of PyTorch's own functions or a tensor's method, as opposed to a user's.
};

struct Operator {
    std::string name; ///< ATen's name where there is one, such as `add`; otherwise the last part of the target.
    std::uint32_t traits = 0;
    std::span<const FunctionSchema> schemas; ///< Those that a `Call` chooses from.
    bool takesAllByPosition = false;         ///< As TorchScript passes arguments.

    [[nodiscard]] bool has(Trait trait) const { return (traits >> static_cast<unsigned>(trait) & 1) != 0; }
};

/// The one entry for any spelling of an operator: `torch.ops.aten.add.Tensor`, `operator.add`, the method `add`,
/// `aten::add`, ONNX's `Add`. An operator that the catalogue lacks gets a name and no traits.
[[nodiscard]] Operator lookUpOperator(Op op, std::string_view target);

/// The operators of a graph's nodes, each distinct target being looked up once.
class Operators
{
public:
    explicit Operators(const Graph& graph);
    [[nodiscard]] const Operator& operator[](NodeId node) const { return m_operators[m_indices[node]]; }

private:
    std::vector<Operator> m_operators;
    Column<NodeId, std::uint32_t> m_indices;
};

} // namespace fxlens
