#include "core/lenses/sharding/Holdings.h"
#include "core/lenses/sharding/ShardingLens.h"
#include "ui/panels/LensPanel.h"
#include "ui/panels/Parts.h"
#include "ui/panels/sharding/HoldingsPicture.h"
#include "ui/panels/sharding/ShardingSections.h"
#include "ui/scene/QtText.h"
#include "ui/session/OpenDocument.h"
#include "ui/session/View.h"

#include <QComboBox>
#include <QSpinBox>

namespace fxlens {
namespace {

class HoldingsSection : public LensPanel
{
public:
    HoldingsSection(OpenDocument& document, View& view)
        : LensPanel(document)
        , m_view(view)
    {
        m_tensor->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        m_rank->setPrefix("rank ");

        auto* title = makeRow(nullptr, {makeHeading("Who holds"), grown(m_tensor)});
        auto* chosen = makeRow(nullptr, {{m_rank, 0, Qt::AlignTop}, grown(m_rankText)});
        makeColumn(this, {title, m_summary, m_picture, chosen}, QMargins(0, 6, 0, 0));

        connect(&view, &View::selectionChanged, this, [this] {
            if (isCurrent())
                listTensors(false);
        });
        connect(m_tensor, &QComboBox::activated, this, &HoldingsSection::showTensor);
        connect(m_rank, &QSpinBox::valueChanged, this, &HoldingsSection::showRank);
    }

protected:
    void refresh() override { listTensors(m_view.selection().node.valid()); }

private:
    void listTensors(bool keepChoice)
    {
        constexpr std::size_t MostChips = 12;
        const GraphModel& model = *m_document.model();
        const auto& result = m_document.analysis()->result<ShardingResult>();
        const auto isDistributed = [&](NodeId node) {
            const sharding::Spec* spec = result.specOf(node);
            return spec && !dtensor::isReplicated(spec->placements);
        };
        std::vector<NodeId> tensors;
        if (const NodeId selected = m_view.selection().node; selected.valid()) {
            const auto chips = model.tree.chips[selected];
            tensors.push_back(selected);
            tensors.insert(tensors.end(), chips.begin(), chips.first(std::min(chips.size(), MostChips)).end());
            std::erase_if(tensors, [&](NodeId node) { return !result.specOf(node); });
        } else {
            for (const NodeId node : model.graph.nodes()) {
                if (tensors.empty() && isDistributed(node))
                    tensors.push_back(node);
            }
        }
        const auto interesting = std::ranges::find_if(tensors, isDistributed);
        const auto choice = keepChoice && tensors == m_tensors ? m_tensor->currentIndex()
                            : interesting == tensors.end()     ? 0
                                                               : static_cast<int>(interesting - tensors.begin());
        m_tensors = std::move(tensors);
        m_tensor->clear();
        for (const NodeId node : m_tensors) {
            const std::string_view path = (*model.parameters)[node];
            const std::string_view owner = path.substr(0, path.rfind('.'));
            m_tensor->addItem(displayed(path.empty() ? model.graph.name(node) : path.substr(owner.rfind('.') + 1), 60));
        }
        m_tensor->setCurrentIndex(choice);
        m_tensor->setVisible(!m_tensors.empty());
        showTensor();
    }

    void showTensor()
    {
        const auto& result = m_document.analysis()->result<ShardingResult>();
        const NodeId node =
            m_tensors.empty() ? NodeId() : m_tensors[static_cast<std::size_t>(m_tensor->currentIndex())];
        m_holdings = result.holdingsOf(node);
        for (QWidget* part : std::initializer_list<QWidget*>{m_picture, m_rank, m_rankText})
            part->setVisible(m_holdings.has_value());
        if (!m_holdings) {
            m_summary->setText(!node.valid()             ? "Select a tensor to see which rank holds which block."
                               : !result.run.knowsMesh() ? "The file does not give the mesh's sizes. Set them above."
                               : result.specOf(node)->isPlaced()
                                   ? "Its sizes are not known. Symbols get their values in the Memory lens."
                                   : "Its placements are not known.");
            return;
        }
        const dtensor::Shape& shape = m_holdings->shape();
        m_summary->setText(displayed(concat(extentsText({shape.begin(), shape.end()}), " as ",
                                            join(result.specOf(node)->texts, " "), ": ", m_holdings->summary())));
        m_picture->setHoldings(*m_holdings);
        m_rank->setMaximum(static_cast<int>(m_holdings->rankCount() - 1));
        showRank();
    }

    void showRank()
    {
        if (!m_holdings)
            return;
        m_picture->setRank(m_rank->value());
        m_rankText->setText(displayed(m_holdings->rankText(m_rank->value())));
    }

    View& m_view;
    QComboBox* m_tensor = named(new QComboBox, "heldTensor", "Tensor to show");
    QLabel* m_summary = named(makeNote(), "holdingsSummary");
    QSpinBox* m_rank = named(new QSpinBox, "rank", "Rank");
    HoldingsPicture* m_picture =
        new HoldingsPicture([this](std::int64_t rank) { m_rank->setValue(static_cast<int>(rank)); });
    QLabel* m_rankText = named(makeNote(), "rankText");
    std::vector<NodeId> m_tensors;
    std::optional<Holdings> m_holdings;
};

} // namespace

QWidget* makeHoldingsSection(OpenDocument& document, View& view)
{
    return new HoldingsSection(document, view);
}

} // namespace fxlens
