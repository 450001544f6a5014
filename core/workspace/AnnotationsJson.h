#pragma once

#include "core/settings/Annotations.h"

#include <nlohmann/json_fwd.hpp>

namespace fxlens {

/// The `annotations` of a workspace file. Empty if there are none.
[[nodiscard]] nlohmann::ordered_json annotationsJson(const Annotations& annotations);
/// Throws Error.
[[nodiscard]] Annotations annotationsFrom(const nlohmann::json& object);

} // namespace fxlens
