#pragma once

#include "core/graph/Document.h"
#include "core/io/text/LineCursor.h"

namespace fxlens {

/// Where in a job something was logged.
struct Compilation {
    std::string id; ///< `0/1`, or empty.
    std::optional<std::int64_t> rank;
};

[[nodiscard]] Notice graphBreakNotice(const Compilation& compilation, std::string_view reason, std::size_t line);
[[nodiscard]] Notice recompileNotice(const Compilation& compilation, const std::vector<std::string>& reasons,
                                     std::size_t line);

/// Whether Dynamo's report of a graph break or of a recompilation starts on the cursor's line.
/// If so, whatever stands before it becomes the cursor's margin.
[[nodiscard]] bool startsEvent(LineCursor& cursor);
/// The notice for that report, in the wording of any torch from 2.1 on. It looks ahead, and leaves the cursor be.
[[nodiscard]] Notice readEvent(const LineCursor& cursor, const Compilation& compilation);

} // namespace fxlens
