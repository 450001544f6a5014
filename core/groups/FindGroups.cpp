#include "core/base/Error.h"
#include "core/groups/GroupTree.h"
#include "core/groups/passes/Passes.h"

namespace fxlens {
namespace {

using namespace grouping;

GroupTree runPasses(const Graph& graph, std::initializer_list<void (*)(Draft&)> passes, const std::stop_token& stop)
{
    Draft draft(graph, stop);
    findPhases(draft);
    if (!readModules(draft))
        recoverModules(draft);
    for (const auto pass : passes) {
        throwIfStopped(stop);
        pass(draft);
    }
    GroupTree tree = finish(draft);
    tree.parameters = draft.facts.sharedPaths();
    return tree;
}

} // namespace

GroupTree findGroups(const Graph& graph, const std::stop_token& stop)
{
    // Blocks come twice: layers that a compiler has thinned out unevenly still repeat in their source groups.
    return runPasses(graph,
                     {groupModules, prune, groupBranches, groupBlocks, groupBySource, groupBlocks, groupStretches,
                      placeInputs, markRuns, splitHugeGroups},
                     stop);
}

GroupTree findModules(const Graph& graph)
{
    return runPasses(graph, {groupModules, prune, groupBranches, placeInputs, markRuns}, {});
}

} // namespace fxlens
