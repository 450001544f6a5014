#pragma once

#include "core/lenses/Lenses.h"

namespace fxlens::fusion {

/// One launch.
struct Kernel {
    /// The operators that it computes, without constants and list plumbing, in file order. Inductor's may be in
    /// several kernels.
    std::vector<NodeId> nodes;
    /// For a fused kernel, what folds into it: its own nodes and the plumbing between them. These sets are disjoint,
    /// and folding them makes no cycle.
    std::vector<NodeId> outline;
    bool isFused = false;
    std::optional<double> bytes; ///< Read and written. Nullopt if a size is unknown.
};

struct Totals {
    std::size_t launches = 0;
    std::size_t fusedKernels = 0;
    double bytes = 0;     ///< Of the kernels whose traffic is known,
    bool complete = true; ///< which are all if this is true.

    /// `moved` is nullopt if it is unknown.
    void addLaunch(std::optional<double> moved);
    /// Nullopt unless all the traffic is known, and fits.
    [[nodiscard]] std::optional<std::int64_t> exactBytes() const;
    /// `2 MiB`, `≥ 2 MiB` or `unknown`
    [[nodiscard]] std::string trafficText() const;
};

/// Something to know about a plan as a whole.
struct Remark {
    std::string_view code;
    Severity severity = Severity::Note;
    std::string message;
};

/// The operators that are not fused for one reason.
struct Refusal {
    std::string_view reason;
    std::vector<NodeId> nodes; ///< In file order.
};

/// How a graph runs under one fuser.
struct Plan {
    /// `te`, `old`, `nvfuser` or `inductor`. Empty if the switches select none, and for groups that are real.
    std::string_view fuser;
    bool isReal = false;         ///< The file holds the groups, and nothing is predicted.
    std::vector<Kernel> kernels; ///< Library calls and lone operators included.
    /// A static phrase for each operator that is in no fused kernel, and nothing for other nodes.
    Column<NodeId, std::string_view> reasons;
    std::vector<Remark> remarks;

    [[nodiscard]] Totals totals() const;
    /// The commonest reason first.
    [[nodiscard]] std::vector<Refusal> refusals() const;
};

} // namespace fxlens::fusion
