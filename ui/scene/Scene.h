#pragma once

#include "core/layout/view/BoxText.h"
#include "ui/scene/Contours.h"
#include "ui/scene/NoteLayout.h"

#include <unordered_map>

namespace fxlens {

/// What to paint: a layout, with a report's marks and findings and the user's annotations gathered onto its boxes and
/// links.
class Scene
{
public:
    /// What only a few boxes have.
    struct Extras {
        const Finding* worst = nullptr; ///< Of the warnings and errors on or in the box.
        std::optional<Hue> marker;      ///< The user's highlight.
        std::vector<Badge> badges;      ///< A node's.
        std::vector<double> totals;     ///< A folded group's, one for each tally.
        bool hasUnknown = false;        ///< The totals of a heat map leave out nodes whose amounts are not known.
    };

    struct LinkStyle {
        Hue hue = Hue::Grey;
        std::string label;
        bool dashed = false;
    };

    /// Linear in the graph and the report. Notes need a QGuiApplication, for their fonts.
    Scene(std::shared_ptr<const Layout> layout, std::shared_ptr<const Report> report, Annotations annotations = {});

    [[nodiscard]] const Layout& layout() const { return *m_layout; }
    [[nodiscard]] const GraphModel& model() const { return *m_layout->model; }
    [[nodiscard]] const Marks& marks() const { return m_report->marks; }
    [[nodiscard]] const Report& report() const { return *m_report; }
    [[nodiscard]] const std::shared_ptr<const Layout>& sharedLayout() const { return m_layout; }
    [[nodiscard]] const Annotations& annotations() const { return m_annotations; }
    [[nodiscard]] const Contours& contours() const { return m_contours; }
    [[nodiscard]] const std::vector<PlacedNote>& notes() const { return m_notes; }
    /// The drawing and its notes.
    [[nodiscard]] const Rect& bounds() const { return m_bounds; }

    /// With the lens's placements in place of the file's, if it has any.
    [[nodiscard]] BoxText textOf(BoxId box) const;
    /// A node's category, or the commonest in a folded group. On a heat map, a group has that of its first total.
    /// Null if there is none.
    [[nodiscard]] const Category* categoryOf(BoxId box) const;
    [[nodiscard]] const Extras* extrasOf(BoxId box) const;
    [[nodiscard]] const LinkStyle* styleOf(LinkId link) const;
    /// The lens's totals for a folded group, `2 syncs · 4 MiB moved`. Empty if they are all zero.
    [[nodiscard]] std::string totalsOf(BoxId box) const;

    /// The boxes that have a finding, in rising order.
    [[nodiscard]] const std::vector<BoxId>& flaggedBoxes() const { return m_flagged; }
    /// The links that have a style, in rising order.
    [[nodiscard]] const std::vector<LinkId>& styledLinks() const { return m_styled; }

private:
    void gatherCategories();
    void gatherExtras();
    void gatherHeat();
    void gatherLinkStyles();
    void gatherMarkers();

    std::shared_ptr<const Layout> m_layout;
    std::shared_ptr<const Report> m_report;
    Annotations m_annotations;
    Contours m_contours;
    std::vector<PlacedNote> m_notes;
    Rect m_bounds;
    Column<BoxId, std::uint8_t> m_categories;
    std::unordered_map<std::uint32_t, Extras> m_extras;
    std::unordered_map<std::uint32_t, LinkStyle> m_linkStyles;
    std::vector<BoxId> m_flagged;
    std::vector<LinkId> m_styled;
};

} // namespace fxlens
