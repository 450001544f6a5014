#pragma once

#include "core/lenses/sharding/Holdings.h"

#include <QWidget>

namespace fxlens {

/// The blocks of a tensor with the ranks that hold them. Of many blocks it draws the first, the last and the chosen
/// rank's. The pointer and the arrow keys choose a rank.
class HoldingsPicture : public QWidget
{
public:
    explicit HoldingsPicture(std::function<void(std::int64_t)> rankChosen);

    void setHoldings(const Holdings& holdings);
    /// Marks a rank's block, and brings it into the picture.
    void setRank(std::int64_t rank);
    /// Where a block is drawn. Empty if it is left out.
    [[nodiscard]] QRectF rectOf(Holdings::Cell cell) const;

protected:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    [[nodiscard]] QRectF slot(std::size_t row, std::size_t column) const;
    [[nodiscard]] double rowHeight() const;
    void paintBlock(QPainter& painter, const QRectF& rect, Holdings::Cell cell, bool odd) const;

    std::function<void(std::int64_t)> m_rankChosen;
    std::optional<Holdings> m_holdings;
    std::int64_t m_rank = 0;
    std::array<std::vector<std::int64_t>, 2> m_shown; ///< Rows and columns.
};

} // namespace fxlens
