#pragma once

#include "core/lenses/Lenses.h"

namespace fxlens {

/// What every lens says about one graph.
struct Analysis {
    std::vector<std::shared_ptr<const Report>> reports; ///< In the order of `allLenses()`.
    /// For looking through no lens: everyone's findings and back edges, and no marks.
    std::shared_ptr<const Report> overview;
    /// About the settings themselves: stale edits and `settingsNotices`. `analyse` leaves these to its caller, who
    /// needs them once for a whole document.
    std::vector<Notice> notices;
    std::string_view engine;
    std::string engineNote; ///< Why CUDA was wanted and is not used. Usually empty.
    Settings settings;      ///< Those that it was made with.

    /// The overview if `lens` is null.
    [[nodiscard]] const std::shared_ptr<const Report>& reportOf(const Lens* lens) const;

    /// The result of the lens that makes one of this type.
    template <typename Result>
    [[nodiscard]] const Result& result() const
    {
        for (const auto& report : reports) {
            if (const auto* found = dynamic_cast<const Result*>(report->result.get()))
                return *found;
        }
        throw std::logic_error("no lens has a result of this type");
    }
};

/// What the lenses find wrong with the settings, whatever the graph, in a document whose main graph has this `info`.
[[nodiscard]] std::vector<Notice> settingsNotices(const Settings& settings, const GraphInfo& info);

/// Runs only the lenses that a drawing cannot do without.
[[nodiscard]] std::vector<Edge> backEdgesOf(const LensInput& input);

/// Runs every lens. Reports that the change of settings leaves alone are taken from `previous`, if it is given.
/// Throws Cancelled when stopped.
[[nodiscard]] Analysis analyse(const LensInput& input, const Analysis* previous = nullptr);

} // namespace fxlens
