#pragma once

#include "core/layout/view/Layout.h"
#include "core/lenses/Analysis.h"
#include "core/workspace/SavedView.h"
#include "ui/page/Pool.h"

#include <map>

namespace fxlens {
class Scene;
struct Details;
} // namespace fxlens

namespace fxlens::page {

/// What a part of a page takes. Work is counted and not timed, so that the same input gives the same page.
struct Cost {
    std::size_t bytes = 0;
    std::size_t work = 0; ///< One unit is a look at one node.
};

/// The pictures of one graph, and the details of what they show.
///
/// A page lays nothing out, so it has one picture to start with and one for each group, in which the way to that group
/// is open too. While that is cheap the picture shows the whole graph, and after that the group alone. With
/// room to spare, a small graph also has one in which all are open.
class Diagrams
{
public:
    Diagrams(std::shared_ptr<const GraphModel> model, const Analysis& analysis, const Annotations& annotations,
             const PictureOptions& options, Pool& pool);

    /// Draws until it has taken `most`: first the way to the `wanted` entries, then the first block of each stack, then
    /// the rest from the top down. Throws Cancelled when stopped.
    void draw(LayoutRequest first, std::span<const Entry> wanted, Cost most, const std::stop_token& stop);

    [[nodiscard]] Cost cost() const { return {m_bytes + m_pool.bytes() - m_poolBefore, m_work}; }
    /// The number of an entry that is drawn, or else of the nearest group around it that is; -1 if there is none.
    [[nodiscard]] int numberOf(const Entry& entry) const;
    /// Sentences.
    [[nodiscard]] const std::vector<std::string>& leftOut() const { return m_leftOut; }
    /// Adds the fields that resources/page/page.js describes.
    void write(Json& graph);

private:
    /// A node, a group or a stack.
    struct Item {
        Entry entry;
        int picture = -1; ///< The first that shows it. Without one, the page has only its name.
        int host = -1;    ///< The item whose box shows it.
        std::vector<std::size_t> details = {};
    };

    [[nodiscard]] std::vector<GroupId> groupsInOrder(std::span<const Entry> wanted) const;
    /// Returns the picture's number, or -1 if it has more than `mostBoxes`.
    int addPicture(const LayoutRequest& request, GroupId subject, std::size_t mostBoxes, const std::stop_token& stop);
    int itemOf(const Entry& entry);
    int show(const Entry& entry, int host);
    [[nodiscard]] std::vector<std::size_t> addDetails(const Details& details);

    std::shared_ptr<const GraphModel> m_model;
    const Analysis& m_analysis;
    const Annotations& m_annotations;
    const PictureOptions& m_options;
    Pool& m_pool;
    std::vector<std::shared_ptr<const Report>> m_reports; ///< Those that look different.
    std::vector<std::size_t> m_looks;                     ///< For the structure and each lens, one of those.

    std::vector<Item> m_items;
    std::map<std::tuple<NodeId, GroupId, GroupId>, int> m_numbers;
    std::vector<std::vector<std::size_t>> m_pictures;
    std::map<GroupId, std::pair<int, int>> m_toggles; ///< The pictures in which a group is open, and closed.
    int m_allOpen = -1;                               ///< The picture in which every group is open.
    Column<NodeId, bool> m_isInFocus;
    std::vector<std::string> m_leftOut;
    std::size_t m_poolBefore;
    std::size_t m_bytes = 0; ///< Outside the pool.
    std::size_t m_work = 0;
    std::size_t m_boxes = 0;
};

} // namespace fxlens::page
