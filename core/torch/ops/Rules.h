#pragma once

#include "core/graph/Catalogue.h"

/// The parts of the memory lens.
namespace fxlens::memory {

/// When a result shares the storage of the first tensor operand.
enum class Sharing : std::uint8_t {
    Never,
    Always,
    EachOperand,    ///< Each result shares with the operand in its place.
    IfViewable,     ///< If the operand's strides allow the new shape.
    IfContiguous,   ///< If the operand has the memory format already.
    IfUnconverted,  ///< If dtype, device, placements and memory format stay, and no copy is asked for.
    IfNotTraining,  ///< If it is not training, or its probability is zero.
    IfSameCount,    ///< If there is one operand, and nothing is summed.
    IfBasicIndex,   ///< If no index is a tensor or a list.
    IfReal,         ///< If the operand is not complex.
    HoldsUnreduced, ///< Never, and its storage stays as large as it was before the reduction.
    CopiesStorage,  ///< Never, and it copies the whole storage however little of it the operand shows.
    Unknown,        ///< What it allocates depends on more than a graph shows.
};

/// How the strides of a result follow from those of the operand, where the file prints none.
enum class StrideRule : std::uint8_t {
    Contiguous, ///< For a view: the strides stay, or follow a change of shape.
    Permute,
    Transpose,
    TransposeLast,
    Reverse,
    Move,
    Expand,
    Slice,
    Select,
    KeepsOrder, ///< A new tensor with its dimensions in the same order in memory.
    KeepsChannelsLast,
};

enum class FlopRule : std::uint8_t {
    None,
    Unknown,
    Product,      ///< Of the first two operands, which have the same batch dimensions.
    AddedProduct, ///< Of the two after the first.
    Vector,       ///< Of the first operand with a vector.
    AddedVector,  ///< Of the second.
    AddedOuter,
    Matmul, ///< With broadcasting and vectors.
    Einsum,
    Tensordot,
    Convolution, ///< An argument says whether it is transposed.
    PlainConvolution,
    TransposedConvolution,
    ConvolutionBackward,
    Attention, ///< On tensors of batch, head, sequence and feature.
    AttentionBackward,
    FlexAttentionBackward, ///< The gradient comes after them.
    KernelAttention,       ///< On tensors of batch, sequence, head and feature.
    KernelAttentionBackward,
    Recurrent,
};

/// Which bytes an operator must move.
enum class TrafficRule : std::uint8_t {
    All,
    None,
    SkipsFirst, ///< It does not read its first operand.
    Gathers,    ///< It reads no more of its first operand than it writes.
    Scatters,   ///< It touches only part of its first operand, which is not counted.
};

/// The results that come with an operator's first, which printed text leaves out if nothing uses them.
enum class Companions : std::uint8_t {
    None,
    Indices,         ///< One of the same shape, in int64.
    Mask,            ///< Likewise in bool.
    Twin,            ///< Likewise in the same dtype.
    Scalar,          ///< One number of that dtype.
    LayerStatistics, ///< Each with a number for each slice that is normalised,
    GroupStatistics, ///< for each sample and group,
    BatchStatistics, ///< or for each channel.
    Attention,       ///< One with a number for each query.
};

/// What an operator shows about sparse tensors.
enum class Sparsity : std::uint8_t {
    None,
    Gives,
    Takes, ///< As its first operand.
    TakesSecond,
    Keeps, ///< It takes one first, and gives one.
};

struct Rule {
    Sharing sharing = Sharing::Never;
    StrideRule strides = StrideRule::Contiguous;
    FlopRule flops = FlopRule::None;
    TrafficRule traffic = TrafficRule::All;
    Companions companions = Companions::None;
    Sparsity sparsity = Sparsity::None;
    bool givesNoTensor = false;
};

/// What resources/rules/memory.json and the catalogue say about each node's operator.
class Rules
{
public:
    Rules(const Graph& graph, const Operators& operators);
    [[nodiscard]] const Rule& operator[](NodeId node) const { return m_rules[m_indices[node]]; }

private:
    std::vector<Rule> m_rules;
    Column<NodeId, std::uint32_t> m_indices;
};

/// Whether an operator writes to its first argument. Collectives on lists say so only by their names.
[[nodiscard]] bool writesFirst(const Operator& op);

/// The marks that AOTAutograd leaves in a graph.
struct TrainingNames {
    std::string incomingGradient; ///< The start of a placeholder's name.
    std::string forwardInput;     ///< Likewise.
    std::string backwardOperator; ///< A part of an operator's name.
};
[[nodiscard]] const TrainingNames& trainingNames();

/// Marks the nodes that give a sparse tensor, or may. Printed text shows one like a dense tensor, so it is told by the
/// operators that make or take it, and by strides that are all 0 on a tensor that is no view. Linear time.
[[nodiscard]] Column<NodeId, bool> findSparse(const Graph& graph, const Operators& operators, const Rules& rules);

} // namespace fxlens::memory
