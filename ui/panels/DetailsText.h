#pragma once

#include "ui/panels/Details.h"
#include "ui/scene/Theme.h"

namespace fxlens {

/// Rich text about a node, a group or a stack; about the whole graph if `entry` is empty.
/// All that comes from the file is escaped. Links are `node:ID` and `frame:INDEX`.
[[nodiscard]] QString detailsHtml(const GraphModel& model, const Entry& entry, const Theme& theme,
                                  const LensDetails& ofLenses);

} // namespace fxlens
