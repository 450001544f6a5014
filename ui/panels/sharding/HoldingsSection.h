#pragma once

#include "core/graph/Graph.h"
#include "core/lenses/sharding/Holdings.h"
#include "ui/panels/LensPanel.h"

class QComboBox;
class QLabel;
class QSpinBox;

namespace fxlens {

class HoldingsPicture;

/// Who holds the selected tensor, or one of the parameters on the selected node.
class HoldingsSection : public LensPanel
{
public:
    explicit HoldingsSection(OpenDocument& document, View& view);

protected:
    void refresh() override;

private:
    void listTensors(bool keepChoice);
    void showTensor();
    void showRank();

    View& m_view;
    QComboBox* m_tensor;
    QLabel* m_summary;
    QSpinBox* m_rank;
    HoldingsPicture* m_picture;
    QLabel* m_rankText;
    std::vector<NodeId> m_tensors;
    std::optional<Holdings> m_holdings;
};

} // namespace fxlens
