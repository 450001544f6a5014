#pragma once

#include "core/groups/GroupTree.h"

#include <QStringList>

namespace fxlens::test {

/// The first promise of GroupTree that the tree breaks, or an empty string.
[[nodiscard]] QString brokenInvariant(const Graph& graph, const GroupTree& tree);

/// The boxes directly in the group with this path, ordered by their first nodes: `x`, `norm`, `layers.0–3 ×4`.
[[nodiscard]] QStringList boxesIn(const Graph& graph, const GroupTree& tree, std::string_view path = {});

} // namespace fxlens::test
