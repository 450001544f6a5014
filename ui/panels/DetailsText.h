#pragma once

#include "core/layout/view/GraphModel.h"
#include "ui/scene/Theme.h"

namespace fxlens {

/// Rich text about a node, a group or a stack; about the whole graph if `entry` is empty.
/// All that comes from the file is escaped. Links are `node:ID` and `frame:INDEX`.
/// `planned` is what a sharding plan makes of the node, if anything.
[[nodiscard]] QString detailsHtml(const GraphModel& model, const Entry& entry, const Theme& theme,
                                  std::string_view planned);

} // namespace fxlens
