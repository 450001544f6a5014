#include "ui/page/Diagrams.h"

#include "core/base/Error.h"
#include "core/base/Text.h"
#include "core/graph/Naming.h"
#include "ui/page/Shapes.h"
#include "ui/panels/Details.h"
#include "ui/scene/BoxPainter.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace fxlens::page {
namespace {

using BoxKind = FoldedView::Box::Kind;

constexpr std::size_t MostBoxes = 2000; ///< Of one picture, which a browser then draws in a fraction of a second.
constexpr std::size_t MostBoxesInPlace = 5000; ///< Of all the pictures that show the whole graph.
constexpr std::size_t MostBoxesAllOpen = 800;
constexpr std::size_t MostChips = 100; ///< Of one node, that have details.
constexpr std::size_t WorkOfBox = 3000;
constexpr std::size_t WorkOfGraphviz = 10'000'000;

bool looksPlain(const Report& report)
{
    const Marks& marks = report.marks;
    return marks.categories.empty() && marks.badges.empty() && marks.edges.empty() && marks.tallies.empty() &&
           marks.outlines.empty() && marks.placements.empty() &&
           std::ranges::all_of(report.findings, [](const Finding& each) { return each.severity == Severity::Note; });
}

GroupId groupAround(const GraphModel& model, const Entry& entry)
{
    return entry.node.valid() ? model.tree.groupOf[entry.node] : entry.first;
}

} // namespace

Diagrams::Diagrams(std::shared_ptr<const GraphModel> model, const Analysis& analysis, const Annotations& annotations,
                   const PictureOptions& options, Pool& pool)
    : m_model(std::move(model))
    , m_analysis(analysis)
    , m_annotations(annotations)
    , m_options(options)
    , m_pool(pool)
    , m_poolBefore(pool.bytes())
{
    for (std::size_t index = 0; index <= analysis.reports.size(); ++index) {
        std::shared_ptr<const Report> report = index == 0 ? analysis.overview : analysis.reports[index - 1];
        if (!options.findings)
            report = std::make_shared<const Report>(Report{.marks = report->marks});
        const auto same = std::ranges::find_if(
            m_reports, [&](const auto& earlier) { return looksPlain(*earlier) && looksPlain(*report); });
        m_looks.push_back(static_cast<std::size_t>(same - m_reports.begin()));
        if (same == m_reports.end())
            m_reports.push_back(std::move(report));
    }
}

std::vector<GroupId> Diagrams::groupsInOrder(std::span<const Entry> wanted) const
{
    enum Turn : std::uint8_t { Wanted, Early, Late, Never };
    const GroupTree& tree = m_model->tree;
    Column<GroupId, Turn> turns(tree.groups.size(), Never);
    const auto advance = [&](GroupId group, Turn turn) {
        for (; group.valid() && turns[group] > turn; group = tree.groups[group].parent)
            turns[group] = turn;
    };
    for (const NodeId node : m_model->graph.nodes()) {
        if (m_isInFocus[node])
            advance(tree.groupOf[node], Late);
    }
    std::vector<GroupId> groups;
    turns[GroupTree::Root] = Early;
    for (const GroupId id : IdRange<GroupId>{1, tree.groups.size()}) {
        const Group& group = tree.groups[id];
        if (turns[id] == Never)
            continue;
        groups.push_back(id);
        if (turns[group.parent] == Early && (!group.run.valid() || group.run == id))
            turns[id] = Early;
    }
    // A graph so large that it gets few pictures is to show some of its operators, and not only groups of groups.
    int leaves = 0;
    for (const GroupId id : groups) {
        if (tree.children[id].empty() && ++leaves <= 4)
            advance(id, Wanted);
    }
    for (const Entry& entry : wanted)
        advance(groupAround(*m_model, entry), Wanted);
    std::ranges::stable_sort(groups, {}, [&](GroupId id) { return std::pair(turns[id], tree.groups[id].depth); });
    return groups;
}

void Diagrams::draw(LayoutRequest first, std::span<const Entry> wanted, Cost most, const std::stop_token& stop)
{
    const GraphModel& model = *m_model;
    if (addPicture(first, GroupTree::Root, MostBoxes, stop) < 0) {
        first.view.open = initialOpenGroups(model);
        const bool fits = addPicture(first, GroupTree::Root, MostBoxes, stop) == 0;
        m_leftOut.push_back(concat(fits ? "The picture that was asked for" : "The diagram", ", which has more than ",
                                   withCommas(MostBoxes), " boxes or three times as many edges."));
        if (!fits)
            return;
    }
    if (first.view.focus.kind != Focus::Kind::Everything)
        m_leftOut.push_back(concat("All but ", describeFocus(model, first.view.focus), "."));

    m_toggles[GroupTree::Root] = {0, -1};
    std::size_t closed = 0;
    for (const GroupId group : groupsInOrder(wanted)) {
        const auto around = m_toggles.find(model.tree.groups[group].parent);
        const bool hasRoom = cost().bytes < most.bytes && m_work < most.work;
        const std::size_t inPlace =
            hasRoom ? std::min(MostBoxes, MostBoxesInPlace - std::min(m_boxes, MostBoxesInPlace)) : 0;
        if (around != m_toggles.end() && around->second.first == 0 && first.view.open.contains(group)) {
            int without = -1;
            if (inPlace > 0) {
                LayoutRequest request = first;
                request.view.open.erase(group);
                without = addPicture(request, around->first, inPlace, stop);
            }
            m_toggles[group] = {0, without};
            continue;
        }
        int picture = -1;
        if (hasRoom && around != m_toggles.end()) {
            LayoutRequest request = first;
            openPathTo(model, group, request.view.open);
            if (inPlace > 0)
                picture = addPicture(request, group, inPlace, stop);
            if (picture < 0) {
                request.only = model.nodesOf(std::array{Entry::of(group)});
                std::erase_if(request.only, [&](NodeId node) { return !m_isInFocus[node]; });
                picture = request.only.empty() ? -1 : addPicture(request, group, MostBoxes, stop);
            }
        }
        if (picture < 0)
            ++closed;
        else
            m_toggles[group] = {picture, around->second.first};
    }
    if (m_toggles.size() > 2 && cost().bytes < most.bytes && m_work < most.work) {
        LayoutRequest request = first;
        request.view.open = openToDepth(model, model.tree.groups.size());
        if (!std::ranges::includes(first.view.open, request.view.open))
            m_allOpen = addPicture(request, GroupTree::Root, MostBoxesAllOpen, stop);
    }
    const auto shown = static_cast<std::size_t>(
        std::ranges::count_if(m_items, [](const Item& item) { return item.entry.node.valid() && item.picture >= 0; }));
    const auto inFocus = static_cast<std::size_t>(std::count(m_isInFocus.begin(), m_isInFocus.end(), true));
    if (shown < inFocus) {
        m_leftOut.push_back(concat(withCommas(inFocus - shown), " of ", counted(inFocus, "node"),
                                   ", which search does not find",
                                   closed > 0 ? concat(", and the insides of ", counted(closed, "group")) : "", "."));
    }
}

int Diagrams::addPicture(const LayoutRequest& request, GroupId subject, std::size_t mostBoxes,
                         const std::stop_token& stop)
{
    throwIfStopped(stop);
    const std::size_t nodeCount = m_model->graph.nodeCount();
    m_work += 2 * nodeCount;
    const FoldedView size =
        fold(*m_model, request.view, request.addedDependencies, request.backEdges, request.bundles, request.only);
    if (size.boxes.size() > mostBoxes || size.links.size() > 3 * MostBoxes) {
        m_boxes += mostBoxes < MostBoxes ? mostBoxes : 0; // there is no use in trying again
        return -1;
    }
    const auto layout = std::make_shared<const Layout>(m_model, request, stop);
    const FoldedView& view = layout->view;
    if (m_pictures.empty()) {
        for (const BoxId box : view.boxOfNode)
            m_isInFocus.push_back(box.valid());
    }
    m_boxes += view.boxes.size();
    m_work += (2 + m_reports.size()) * (nodeCount + WorkOfBox * (view.boxes.size() + m_annotations.notes.size())) +
              (request.engine == LayoutEngine::Dot ? WorkOfGraphviz : 0);

    std::vector<std::unique_ptr<const Scene>> scenes;
    Rect area;
    for (const auto& report : m_reports) {
        const Scene& scene = *scenes.emplace_back(std::make_unique<const Scene>(layout, report, m_annotations));
        area = united(area, scene.bounds());
        for (const LinkId link : scene.styledLinks())
            area = united(area, linkLabelRect(scene, link).value_or(area));
    }
    area = grown(area, 16);

    Json places = {std::lround(area.width()), std::lround(area.height())};
    Json items = Json::array();
    for (const BoxId id : view.boxes.ids()) {
        const FoldedView::Box& box = view.boxes[id];
        const Rect& rect = layout->drawing.boxes[id];
        for (const double number : {rect.left - area.left, rect.top - area.top, rect.width(), rect.height()})
            places.push_back(std::lround(number));
        places.push_back(static_cast<int>(std::min(box.kind, BoxKind::StubIn)));
        const int item = box.isStub() ? itemOf(view.boxes[view.farEnds(id).front()].entry) : show(box.entry, -1);
        items.push_back(item);
        if (box.kind != BoxKind::Node)
            continue;
        for (const NodeId node : box.isBundle() ? view.bundles[box.bundle].nodes : std::vector{box.entry.node}) {
            show(Entry::of(node), item);
            const auto chips = m_model->tree.chips[node];
            for (const NodeId chip : chips.first(std::min(chips.size(), MostChips)))
                show(Entry::of(chip), item);
        }
    }
    std::vector<std::size_t> picture{subject.index, m_pool.add(std::move(places)), m_pool.add(std::move(items))};
    for (const auto& scene : scenes)
        picture.push_back(addDrawing(*scene, area, m_pool));
    m_bytes += 7 * picture.size() + 20;
    m_pictures.push_back(std::move(picture));
    return static_cast<int>(m_pictures.size()) - 1;
}

int Diagrams::itemOf(const Entry& entry)
{
    const auto [number, isNew] =
        m_numbers.try_emplace({entry.node, entry.first, entry.last}, static_cast<int>(m_items.size()));
    if (isNew) {
        m_items.push_back({entry});
        m_bytes += 20 + (entry.node.valid() ? std::min<std::size_t>(m_model->graph.name(entry.node).size(), 300) : 12);
    }
    return number->second;
}

int Diagrams::show(const Entry& entry, int host)
{
    const int number = itemOf(entry);
    if (m_items[static_cast<std::size_t>(number)].picture >= 0)
        return number;
    m_work += entry.node.valid() ? WorkOfBox : 2 * m_model->graph.nodeCount();
    auto details = addDetails(
        detailsOf(*m_model, entry, entry.node.valid() ? lensDetails(m_analysis, entry.node) : LensDetails()));
    m_items[static_cast<std::size_t>(number)] = {entry, static_cast<int>(m_pictures.size()), host, std::move(details)};
    return number;
}

std::vector<std::size_t> Diagrams::addDetails(const Details& details)
{
    std::vector<std::size_t> numbers{m_pool.addText(elided(details.subtitle, 300))};
    for (const Details::Row& row : details.rows) {
        if (row.label == "Printed at") // in a file that the reader of a page does not have
            continue;
        std::string json = concat("[", std::to_string(m_pool.addText(row.label)), row.isCode ? ",1," : ",0,",
                                  std::to_string(m_pool.addText(row.text)));
        for (const NodeId node : row.nodes)
            json.append(",").append(std::to_string(itemOf(Entry::of(node))));
        numbers.push_back(m_pool.addWritten(json + ']'));
    }
    const auto addRow = [&](const std::string& label, const char* isCode, const std::string& text) {
        numbers.push_back(m_pool.addWritten(
            concat("[", std::to_string(m_pool.addText(label)), isCode, std::to_string(m_pool.addText(text)), "]")));
    };
    std::vector<std::string> frames;
    for (std::size_t index = details.stack.size(); index-- > 0;)
        frames.push_back(elided(frameText(details.stack[index]), 300));
    if (!frames.empty())
        addRow("Source", ",0,", join(frames, "\n"));
    if (m_options.source && !frames.empty() && !details.stack.back().code.empty())
        addRow("", ",1,", elided(details.stack.back().code, 300));
    m_bytes += 6 * numbers.size();
    return numbers;
}

int Diagrams::numberOf(const Entry& entry) const
{
    const auto drawn = [&](const Entry& each) {
        const auto found = m_numbers.find({each.node, each.first, each.last});
        return found != m_numbers.end() && m_items[static_cast<std::size_t>(found->second)].picture >= 0 ? found->second
                                                                                                         : -1;
    };
    int number = drawn(entry);
    for (GroupId group = entry.valid() ? groupAround(*m_model, entry) : GroupId(); number < 0 && group.valid();
         group = m_model->tree.groups[group].parent)
        number = drawn(Entry::of(group));
    return number;
}

void Diagrams::write(Json& graph)
{
    const GraphModel& model = *m_model;
    graph["about"] = addDetails(detailsOf(model, {}, {}));
    graph["looks"] = m_looks;
    graph["pictures"] = m_pictures;
    graph["allOpen"] = m_allOpen;
    Json& toggles = graph["toggles"] = Json::array();
    for (const auto& [group, pictures] : m_toggles)
        toggles.push_back({group.index, pictures.first, pictures.second});
    Json& items = graph["items"] = Json::array();
    for (const auto& [entry, picture, host, details] : m_items) {
        const std::string name = elided(model.nameOf(entry), 300);
        const std::string label = entry.node.valid() ? elided(nodeLabel(model.graph, entry.node), 300) : name;
        Json& item = items.emplace_back(Json::array());
        item.push_back(picture < 0 ? label : name);
        if (picture < 0)
            continue;
        item.push_back(label == name ? Json(0) : Json(label));
        item.push_back(entry.isStack() ? -1 : picture);
        item.push_back(host);
        item.push_back(groupAround(model, entry).index);
        item.push_back(entry.node.valid() ? 0 : model.tree.groups[entry.last].end.index);
        for (const std::size_t number : details)
            item.push_back(number);
    }
}

} // namespace fxlens::page
