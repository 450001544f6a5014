#pragma once

#include "core/groups/passes/Draft.h"

/// The passes of findGroups, in the order in which they run.
namespace fxlens::grouping {

/// Finds where the backward half of a joint graph starts.
void findPhases(Draft& draft);

/// Sets each node's module from the file's paths. Returns false if the file has none.
bool readModules(Draft& draft);

/// The first step of recoverModules.
/// For each place in the program's order, the module that a node is known to lie in, or an invalid id.
/// Known are the nodes that call a module or use its parameters, and those around them that do the same layer's work.
[[nodiscard]] std::vector<ModuleId> findAnchors(Draft& draft, Position end);

/// Sets each node's module from the names of parameters and called modules, source lines and the flow of data.
void recoverModules(Draft& draft);

/// Fills the empty root with a group for each phase and module, and an entry for each Body node. Moves
/// nodes to bring a module together, and leaves it in pieces where one group would make a false cycle.
void groupModules(Draft& draft);

/// Drops groups of one node, and merges a group with its only child.
void prune(Draft& draft);

/// Makes a group of each branch of a `cond` that has been put into the graph.
void groupBranches(Draft& draft);

/// In crowded groups, makes a group of each round of what repeats.
void groupBlocks(Draft& draft);

/// In crowded groups, makes groups of the nodes from one function, one call or a few lines.
void groupBySource(Draft& draft);

/// Folds long stretches of nodes that would crowd out the modules and blocks beside them, and the branches of long
/// blocks.
void groupStretches(Draft& draft);

/// Adds the nodes that are neither in the body nor chips: inputs, shared parameters and the output.
void placeInputs(Draft& draft);

/// Marks the groups that have the same operators, wiring and shapes as the entry before them.
void markRuns(Draft& draft);

/// Splits groups with too many entries into balanced parts, on as many levels as it takes. Runs stay whole.
void splitHugeGroups(Draft& draft);

/// Numbers the groups, gives them unique paths and attaches the chips.
[[nodiscard]] GroupTree finish(Draft& draft);

} // namespace fxlens::grouping
