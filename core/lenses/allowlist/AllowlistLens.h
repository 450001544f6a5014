#pragma once

#include "core/lenses/Lenses.h"
#include "core/torch/dynamo/Allowlist.h"
#include "core/torch/dynamo/CallTargets.h"
#include "core/torch/dynamo/Prediction.h"

namespace fxlens {

/// A callable that a graph uses.
struct CallableUse {
    Verdict verdict;
    std::size_t count = 0; ///< Its nodes; for a function of the user's, its calls in a capture.
    NodeId first;
};

struct AllowlistResult final : LensResult, Prediction {
    explicit AllowlistResult(Allowlist list)
        : allowlist(std::move(list))
    {
    }

    Allowlist allowlist;                ///< Its `rejected()` are the edits that PyTorch would refuse.
    std::string rulesNote;              ///< Says that the nearer rule set stands in. Empty if none does.
    std::vector<EditProblem> idle;      ///< Edits that PyTorch takes, and that change nothing in this graph.
    std::vector<CallableUse> callables; ///< The most used first.
    std::vector<Notice> recordedBreaks; ///< The first 200 breaks that the file itself records.
    bool fullgraph = true;              ///< Whether `fullgraph=True` would pass.

    /// The distinct verdicts of the nodes, the empty one first, and for each node an index into them.
    std::vector<std::string_view> nodeVerdicts;
    Column<NodeId, std::uint8_t> verdictIndices;

    /// Empty unless the node calls something that Python can name.
    [[nodiscard]] std::string_view verdictOf(NodeId node) const { return nodeVerdicts[verdictIndices[node]]; }
    void writeJson(const Graph& graph, Json& object) const override;
};

/// The rule set that the lens uses for a graph.
[[nodiscard]] RuleChoice chooseRules(const Settings& settings, const Graph& graph);

/// Says so if Dynamo compiled several frames on a graph's rank, since the lens judges each graph on its own. Otherwise
/// empty. Linear in the graphs.
[[nodiscard]] std::string severalFramesNote(const Document& document, const GraphInfo& graph);

/// Predicts the regions that Dynamo would compile under the edits in the settings. Near-linear.
[[nodiscard]] Report runAllowlistLens(const LensInput& input);
[[nodiscard]] Lens allowlistRow();

namespace dynamo {

/// Puts a result into words and marks. Only rejected edits are warnings: a break that the user asks for is a note.
[[nodiscard]] Report reportOf(const Graph& graph, const std::shared_ptr<const AllowlistResult>& result);

} // namespace dynamo

/// The Python that applies the edits. Disabled modules become a function `disable_modules(model)` for the user to
/// call, and rejected edits become comments. Only dotted identifiers are written as code; all else is escaped.
[[nodiscard]] ScriptPart allowlistScript(const Allowlist& allowlist);

} // namespace fxlens
