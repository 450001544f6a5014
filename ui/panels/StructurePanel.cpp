#include "ui/panels/Panels.h"
#include "ui/panels/Parts.h"
#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

namespace fxlens {
namespace {

/// The graph's operators by how often they occur. Each click on one goes to its next node.
class StructurePanel : public QWidget
{
public:
    StructurePanel(OpenDocument& document, Edits& edits, View& view)
        : m_document(document)
        , m_view(view)
        , m_list(makeList("Operators", 2))
    {
        makeColumn(this, {makeNotesList(document, edits, view), makeHeading("Operators"), grown(m_list)});
        connect(&document, &OpenDocument::modelChanged, this, &StructurePanel::refresh);
        onRowChosen(m_list, [this](int row) { goToNext(m_names[static_cast<std::size_t>(row)]); });
    }

private:
    [[nodiscard]] std::string_view operatorOf(NodeId node) const
    {
        const GraphModel& model = *m_document.model();
        const std::string& name = model.operators[node].name;
        return name.empty() ? opName(model.graph.op(node)) : name;
    }

    void refresh()
    {
        constexpr std::size_t MostRows = 200;
        std::unordered_map<std::string_view, std::size_t> counts;
        for (const NodeId node : m_document.model()->graph.nodes())
            ++counts[operatorOf(node)];
        std::vector<std::pair<std::string_view, std::size_t>> rows(counts.begin(), counts.end());
        const auto end = rows.begin() + static_cast<std::ptrdiff_t>(std::min(rows.size(), MostRows));
        std::partial_sort(rows.begin(), end, rows.end(), [](const auto& a, const auto& b) {
            return std::tie(b.second, a.first) < std::tie(a.second, b.first);
        });
        m_list->clear();
        m_names.clear();
        for (const auto& [name, count] : std::span(rows.begin(), end)) {
            m_names.emplace_back(name);
            addRow(m_list, {displayed(name), toQt(withCommas(count))});
        }
    }

    void goToNext(std::string_view name)
    {
        const std::size_t count = m_document.model()->graph.nodeCount();
        const NodeId selected = m_view.selection().node;
        for (std::size_t step = 0; step < count; ++step) {
            const NodeId node(((selected.valid() ? selected.index + 1 : 0) + step) % count);
            if (operatorOf(node) == name)
                return m_view.reveal(node);
        }
    }

    OpenDocument& m_document;
    View& m_view;
    QTreeWidget* m_list;
    std::vector<std::string> m_names;
};

} // namespace

QWidget* makeStructurePanel(OpenDocument& document, Edits& edits, View& view)
{
    return new StructurePanel(document, edits, view);
}

} // namespace fxlens
