#pragma once

/// In pixels. A cell's box is its column and lane less the gaps.
namespace fxlens::lanes {

constexpr int LabelWidth = 136;
constexpr int ColumnWidth = 156;
constexpr int ColumnGap = 28;
constexpr int LaneHeight = 56;
constexpr int LaneGap = 20;

} // namespace fxlens::lanes
