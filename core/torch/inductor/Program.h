#pragma once

#include "core/torch/inductor/Expressions.h"
#include "core/torch/inductor/Indexing.h"
#include "core/torch/inductor/Inductor.h"

namespace fxlens::inductor {

using StorageId = Id<struct StorageTag>;
using StepId = Id<struct StepTag>;

struct Element {
    int bytes = 4;
    bool onGpu = false;
    bool sized = false; ///< The dtype and shape are the file's, and no stand-ins.
    bool empty = false; ///< The tensor has no elements, although its shape counts one for each 0.
};

/// A load, by position in the storage's shape. Without a storage it is a use of the position itself, as by a mask.
struct Read {
    StorageId storage;
    IndexId index;
    friend auto operator<=>(const Read&, const Read&) = default;
};

/// How to compute one element.
struct Formula {
    TermId term;
    std::uint32_t firstRead = 0;
    std::uint32_t readCount = 0;
    bool costly = false; ///< It calls a function such as `exp`, which the CPU would rather not repeat.
};

/// The elements of a tensor: a formula that each user inlines, until something has them stored.
struct Storage {
    IndexId shape;
    Element element;
    NodeId node;
    Formula formula;
    bool stored = false;
    bool inlinesAnyway =
        true;             ///< False once its users must load it. A stored constant is still inlined, unless viewed.
    bool escapes = false; ///< It is an output of the graph, or overwrites an input.
    StepId writer;        ///< Invalid for an input of the graph.
    IndexId layout;       ///< Invalid while users may still choose it.
};

struct Tensor {
    StorageId storage;
    IndexId view;  ///< From its own shape to that of the storage.
    IndexId eager; ///< Its layout outside the compiler, which outputs and some libraries must be given.
    TermId views;  ///< The nodes that made the view.

    [[nodiscard]] bool valid() const { return storage.valid(); }
};

/// What the scheduler orders and fuses: one loop nest or call, and the storage that it fills.
struct Step {
    enum class Kind : std::uint8_t {
        Loop,
        Copy, ///< A loop that only changes a layout.
        Library,
        Join, ///< No work: the steps that it reads have written into its result.
    };

    Kind kind = Kind::Loop;
    NodeId node;
    StorageId result; ///< A library call's further results follow it.
    Formula formula;
    IndexId loops;           ///< The shape that the formula is over.
    std::size_t reduced = 0; ///< How many of its last dimensions are reduced.
    bool scatters = false;   ///< It writes wherever its data say.
    StorageId overwrites;
};

struct Cost {
    std::int64_t operations = 1;
    bool costly = false;
};

/// Inductor's intermediate form, and its rules for when a value is stored and how it is laid out.
class Program
{
public:
    explicit Program(const Config& config)
        : m_config(config)
    {
    }

    Indexing indices;
    Expressions expressions;
    Column<StorageId, Storage> storages;
    Column<StepId, Step> steps; ///< Each follows those that it reads.

    /// What is made from now on belongs to this node, and has this kind of element.
    NodeId currentNode;
    Element currentElement;

    [[nodiscard]] std::span<const Read> reads(const Formula& formula) const;
    [[nodiscard]] const Index& shapeOf(const Tensor& tensor) const { return indices[indices[tensor.view].shape]; }
    [[nodiscard]] bool isWhole(const Tensor& tensor) const { return tensor.view == storages[tensor.storage].shape; }
    [[nodiscard]] bool onGpu(const Tensor& tensor) const { return storages[tensor.storage].element.onGpu; }

    // Making tensors

    Tensor input(IndexId layout);
    /// A view, where `index` gives positions in the tensor's shape. It fixes the layout of what is stored.
    Tensor view(const Tensor& tensor, IndexId index);
    Tensor reshape(const Tensor& tensor, IndexId shape);
    /// The index that repeats a tensor to fill `shape`, with `trailing` dimensions left over after the tensor's last.
    IndexId broadcast(const Tensor& tensor, IndexId shape, std::size_t trailing = 0);
    /// That view, which has a dear formula stored rather than repeated.
    Tensor expand(const Tensor& tensor, IndexId shape, std::size_t trailing = 0);
    /// Like `view`, for use inside a formula: it has no effect on the storage.
    Tensor reindexed(const Tensor& tensor, IndexId index);
    /// Broadcasts the operands. `position` is how the formula uses its own position, if it does.
    Tensor pointwise(std::span<const Tensor> operands, IndexId shape, Cost cost = {}, IndexId position = {});
    /// Reduces the last dimensions of `source`, those that `shape` lacks. Below `unrollBelow` elements the result is a
    /// formula.
    Tensor reduction(const Tensor& source, IndexId shape, std::int64_t unrollBelow, IndexId position = {});
    /// The operands must be stored. `layouts` has one for each result, and `elements` too.
    std::vector<Tensor> library(std::span<const Tensor> operands, std::span<const IndexId> layouts,
                                std::span<const Element> elements);
    /// Has each part written into its place in a tensor with this layout.
    Tensor join(std::span<const Tensor> parts, IndexId layout);
    /// Writes `source` over `target`: all of it, or with `scatters` a part that data choose.
    Tensor overwrite(const Tensor& target, const Tensor& source, bool scatters);

    // Storing them

    void store(const Tensor& tensor);
    /// Stores a formula that loads more than one thing.
    void storeIfWorthIt(const Tensor& tensor);
    /// Whether a formula is too dear for each of `users` to repeat. Users that are nodes also mind its loads.
    [[nodiscard]] bool isDear(const Tensor& tensor, std::int64_t users, bool usersAreNodes);
    /// Whether a formula has grown past the thresholds.
    [[nodiscard]] bool isOvergrown(const Tensor& tensor);
    /// Whether it is so far past them that it is stored even if it loads only one thing.
    [[nodiscard]] bool isHuge(const Tensor& tensor);
    /// The tensor in memory with strides of any order, copied if a view makes that impossible.
    Tensor inMemory(const Tensor& tensor);
    /// The tensor in memory with its dimensions in this order, copied if need be.
    Tensor inOrder(const Tensor& tensor, const Order& order);
    /// Where a stored tensor's elements are. A layout that is still open counts as row by row.
    IndexId addresses(StorageId storage, IndexId view);
    /// Fixes an open layout to suit what its formula loads.
    void settleLayout(StorageId id);

private:
    Tensor add(Storage storage);
    Formula combine(std::span<const Tensor> operands, Cost cost, IndexId position, NodeId node);
    void closeReads(Formula& formula);
    Tensor copy(const Tensor& tensor);
    [[nodiscard]] std::int64_t loadCount(const Formula& formula) const;
    [[nodiscard]] std::int64_t operationLimit(const Storage& storage) const;
    [[nodiscard]] bool exceeds(const Storage& storage, std::int64_t operations);

    const Config& m_config;
    std::vector<Read> m_reads;
    std::vector<Tensor> m_operands;
    std::vector<TermId> m_parts;
};

/// The order of the dimensions `first` to `last` that walks most of `addresses` with the smallest steps innermost.
/// Those of size 1 are left out.
[[nodiscard]] Order preferredOrder(const Indexing& indices, std::span<const IndexId> addresses, const Sizes& sizes,
                                   std::size_t first, std::size_t last);
/// For a tensor of four dimensions.
[[nodiscard]] const Order& channelsLast();

} // namespace fxlens::inductor
