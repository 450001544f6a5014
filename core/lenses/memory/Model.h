#pragma once

#include "core/lenses/memory/MemoryLens.h"
#include "core/torch/ops/Flops.h"

namespace fxlens::memory {

/// What the memory lens knows about a graph before any setting: its storages and its work, with sizes as formulas.
struct Model {
    /// Storages of one size on one device. The engine's size tables have an entry for each slot.
    struct Slot {
        SizeId size;
        std::uint32_t device;
    };
    /// A storage.
    struct Block {
        NodeId node;
        compute::Index birth; ///< 0 for an input, and otherwise its node.
        compute::Index end;
        compute::Index slot;
        StorageKind kind;
    };
    /// A tensor that a node reads or writes, of which it moves no more bytes than `limit` has.
    struct Access {
        SizeId size;
        SizeId limit;
    };
    struct Device {
        std::string name; ///< Empty if unknown.
        bool isAccelerator = false;
    };
    struct Node {
        static constexpr std::uint32_t NoFlops = UINT32_MAX;
        static constexpr std::uint32_t UnknownFlops = UINT32_MAX - 1;
        static constexpr std::uint32_t NoDevice = UINT32_MAX;

        NodeId owner;                    ///< The node that allocated its first result.
        std::uint32_t flops = NoFlops;   ///< An index into `flopCounts`.
        std::uint32_t device = NoDevice; ///< That of its first result.
        bool hidesTensors = false;       ///< It calls a module or a nested graph.
    };

    Sizes sizes;
    std::vector<Symbol> symbols; ///< In the order of their numbers, without values.
    std::vector<Device> devices;
    std::vector<Slot> slots;
    std::vector<Block> blocks;      ///< In file order.
    compute::SharedTensors tensors; ///< Their groups are a device times StorageKindCount, plus a kind.
    Column<NodeId, Node> nodes;
    std::vector<FlopCount> flopCounts;
    Rows<NodeId, Access> accesses;

    NodeId firstCall; ///< Or the first node, if none is a call.
    bool inRunOrder = true;
    bool isPartial = false; ///< The file holds only a part of the graph.
    bool hidesTensors = false;
    bool usesAccelerator = false;
    bool namesParameters = false;
    std::size_t guessCount = 0; ///< See TensorMap.
    /// A slot for each input that seems to lie in another's storage: what it takes if it does not.
    std::vector<compute::Index> likelyViews;
    bool hidesCasts = false; ///< Under autocast, an operator makes copies of its operands that no node shows.

    /// Whether the storages are all those of one run of the whole graph.
    [[nodiscard]] bool isWhole() const { return inRunOrder && !isPartial && !hidesTensors && !hidesCasts; }

    /// The bytes of each slot, or Unknown, or TooLarge for those that could make a sum overflow.
    [[nodiscard]] std::vector<std::int64_t> slotBytes(const TermValues& terms) const;
    /// For each of `symbols`: the settings' value, or else the only one in its range.
    [[nodiscard]] std::vector<std::optional<std::int64_t>> symbolValues(const MemorySettings& settings) const;
    /// What a node reads and writes, given the bytes of each size's elements. Nullopt if one of those is unknown.
    [[nodiscard]] std::optional<double> bytesMoved(NodeId node, const Column<SizeId, std::int64_t>& bytes) const;
};

/// The model of the input's graph, made on first use. Null if no node has a shape.
[[nodiscard]] std::shared_ptr<const Model> modelOf(const LensInput& input);

/// The peaks of one variant of a run, and what they mean for a GPU.
struct Demand {
    std::int64_t total = 0;
    std::int64_t accelerator = 0; ///< The highest of one accelerator.
    std::int64_t unplaced = 0;    ///< Of the storages whose device is unknown.
    std::int64_t doubtful = 0;    ///< What the likely views would add, if each had a storage of its own.
    bool anyKnown = false;
    bool complete = false;
    bool tooLarge = false;

    /// Starts one with no bytes.
    Demand(const Model& model, std::span<const std::int64_t> slotBytes);
    void addDevicePeak(const Model::Device& device, std::int64_t bytes);

    [[nodiscard]] std::optional<std::int64_t> gpuBytes(const Model& model) const;
    [[nodiscard]] Fit fit(const Model& model, const std::optional<Gpu>& gpu) const;
};

} // namespace fxlens::memory
