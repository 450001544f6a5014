#pragma once

#include "core/workspace/SavedView.h"

namespace fxlens {

/// What the command line says about annotations and about an exported picture. Each part replaces the workspace's.
struct PictureFlags {
    std::optional<PictureOptions::Scope> scope;
    std::optional<PictureOptions::Background> background;
    std::optional<bool> legend;
    std::optional<bool> notes;
    std::optional<bool> findings;
    std::optional<bool> source;
    std::optional<double> scale;

    std::optional<std::string> title;
    std::vector<std::string> addedNotes; ///< `NODE=TEXT`
    std::vector<std::string> highlighted;

    void applyTo(PictureOptions& picture) const;
    /// Throws Error for a name that the graph lacks.
    void applyTo(Annotations& annotations, const Document& document, std::size_t graph) const;
};

} // namespace fxlens
