#pragma once

#include "core/lenses/LensRow.h"

namespace fxlens::page {

/// A finding, or a note of the user's, and where a click on it leads.
struct Remark {
    Severity severity = Severity::Note;
    std::string message;
    std::string place = {};
    std::size_t lens = 0; ///< From 1, and 0 for none.
    std::optional<std::size_t> graph = {};
    NodeId node = {};
    int item = -1; ///< Among those of its graph's Diagrams.
};

/// Fills the Overview of a page with what the files say of the whole program, and returns the findings that belong to
/// no single graph's report. Throws Cancelled when stopped.
[[nodiscard]] std::vector<Remark> summarise(const Question& question, Json& overview);

} // namespace fxlens::page
