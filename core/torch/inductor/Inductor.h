#pragma once

#include "core/graph/Catalogue.h"

#include <stop_token>

/// A model of how Inductor, the compiler behind `torch.compile`, turns a graph into kernels. See
/// docs/internals/inductor.md.
namespace fxlens::inductor {

/// The switches of `torch._inductor.config` that change grouping, at PyTorch's defaults.
struct Config {
    std::int64_t maxFusionSize = 64;
    bool aggressiveFusion = false;
    bool epilogueFusion = true;
    std::int64_t realizeReadsThreshold = 4;
    std::optional<std::int64_t> realizeOpcountThreshold;  ///< Without one, the device decides.
    std::optional<std::int64_t> realizeAccReadsThreshold; ///< Likewise.
    std::int64_t unrollReductionsThreshold = 8;
    bool layoutOptimization = true;
    bool forceLayoutOptimization = false;
    std::int64_t scoreFusionMemoryThreshold = 10;
    bool loopOrderingAfterFusion = true;
    bool splitReductions = true;
    bool mixOrderReduction = true;
    bool cooperativeReductions = false;
    bool persistentReductions = true;
    std::int64_t maxPointwiseCatInputs = 8;
    std::int64_t maxComplexPointwiseCatInputs = 8;
    bool forcePointwiseCat = false;
    bool comboKernels = false;

    bool operator==(const Config&) const = default;
};

/// One field of Config, for settings that are kept as text.
struct Switch {
    enum class Type : std::uint8_t {
        Bool,          ///< `true` or `false`
        Count,         ///< A whole number, from `minimum` up
        OptionalCount, ///< The same, or `none`
    };

    std::string_view name; ///< As `torch._inductor.config` spells it.
    Type type;
    std::string_view defaultValue; ///< As `setSwitch` takes it.
    std::int64_t minimum;
    std::string_view explanation; ///< One sentence.
};

[[nodiscard]] std::span<const Switch> switches();

/// Throws Error, which says what is valid, unless `name` is one of `switches()` and `value` fits its type.
/// Python's `True`, `False` and `None` are taken too.
void setSwitch(Config& config, std::string_view name, std::string_view value);

struct Options {
    Config config;
    bool asCuda = false; ///< Treats every tensor as on a GPU. Otherwise one whose device is unknown is on the CPU.
    std::map<std::string, std::int64_t> symbols; ///< Values for symbolic sizes. One without counts as large.

    bool operator==(const Options&) const = default;
};

/// One launch: a generated loop nest, or a call into a library.
struct Kernel {
    enum class Kind : std::uint8_t {
        Pointwise,
        Reduction,
        Copy,    ///< It only lays a tensor out as a library call or an output needs it. `nodes` is the one that asks.
        Library, ///< `nodes` is the call alone.
    };

    Kind kind = Kind::Pointwise;
    /// The nodes that it computes, views included, in file order and never empty. A cheap node is computed again in
    /// each kernel that needs it, so kernels may share nodes.
    std::vector<NodeId> nodes;
    /// Those of `nodes` that it is the first to compute, and the plumbing such as `getitem` between them. These sets
    /// are disjoint, may be empty, and can be folded into one node each without making a cycle.
    std::vector<NodeId> ownNodes;
    std::vector<NodeId> storedNodes;          ///< Those whose results it leaves in memory, in file order.
    std::optional<std::int64_t> bytesRead;    ///< From tensors made outside it. Nullopt if a size is unknown.
    std::optional<std::int64_t> bytesWritten; ///< To tensors used outside it. Likewise.
    bool onGpu = false;
    /// The share of a GPU's multiprocessors that it gives work to. Only a reduction with few results leaves some idle.
    double occupancy = 1;

    /// Whether it is generated code that joins two nodes or more.
    [[nodiscard]] bool isFused() const { return kind <= Kind::Reduction && nodes.size() > 1; }
};

struct Prediction {
    /// In an order in which they can run. Their number is the kernel count, library calls included.
    std::vector<Kernel> kernels;
    /// For each node of the graph. It is a static phrase such as "it is a library call" for a call node that is in no
    /// kernel that `isFused`, and empty for the rest, and for plumbing such as `getitem` and size arithmetic.
    Column<NodeId, std::string_view> reasons;
    /// Empty for a post-grad graph with all its sizes, which is what Inductor sees. Otherwise each is a static
    /// sentence that says why this prediction is rougher.
    std::vector<std::string_view> caveats;
};

/// Near-linear in the size of the graph, iterative, and the same on every run. The graph may be cyclic: the value
/// that closes a cycle is taken as stored in memory. Throws Cancelled when stopped.
[[nodiscard]] Prediction predict(const Graph& graph, const Operators& operators, const Options& options,
                                 const std::stop_token& stop = {});

/// Fills in `ownNodes` for kernels in run order, whose `nodes` include plumbing. `order` has producers first.
void findOwners(const Graph& graph, const std::vector<NodeId>& order, std::vector<Kernel>& kernels);

} // namespace fxlens::inductor
