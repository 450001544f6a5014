#include "core/layout/engine/Curve.h"

#include <algorithm>

namespace fxlens {
namespace {

using Cubic = std::span<const Point, 4>;

constexpr double Tolerance = 0.4;
constexpr int MostPieces = 256;

Point pointAt(Cubic curve, double t)
{
    const double s = 1 - t;
    const double a = s * s * s;
    const double b = 3 * s * s * t;
    const double c = 3 * s * t * t;
    const double d = t * t * t;
    return {a * curve[0].x + b * curve[1].x + c * curve[2].x + d * curve[3].x,
            a * curve[0].y + b * curve[1].y + c * curve[2].y + d * curve[3].y};
}

bool isNear(Point point, Point from, Point to)
{
    const Point along{to.x - from.x, to.y - from.y};
    const Point away{point.x - from.x, point.y - from.y};
    const double squared = along.x * along.x + along.y * along.y;
    const double t = squared > 0 ? std::clamp((away.x * along.x + away.y * along.y) / squared, 0.0, 1.0) : 0;
    const Point miss{away.x - t * along.x, away.y - t * along.y};
    return miss.x * miss.x + miss.y * miss.y <= Tolerance * Tolerance;
}

bool fits(Cubic curve, int pieces)
{
    const double step = 1.0 / pieces;
    Point from = curve[0];
    for (int piece = 0; piece < pieces; ++piece) {
        const Point to = pointAt(curve, (piece + 1) * step);
        // Two probes, because the middle of an S lies on its chord.
        if (!isNear(pointAt(curve, (piece + 0.3) * step), from, to) ||
            !isNear(pointAt(curve, (piece + 0.7) * step), from, to))
            return false;
        from = to;
    }
    return true;
}

} // namespace

std::vector<Point> flatten(std::span<const Point> route)
{
    if (route.empty())
        return {};
    std::vector<Point> polyline{route.front()};
    for (std::size_t at = 0; at + 3 < route.size(); at += 3) {
        // Equal steps, in powers of two: curves that run side by side bend at the same heights, so their polylines
        // do not cross where the curves do not.
        const Cubic curve = route.subspan(at).first<4>();
        int pieces = 1;
        while (pieces < MostPieces && !fits(curve, pieces))
            pieces *= 2;
        for (int piece = 1; piece < pieces; ++piece)
            polyline.push_back(pointAt(curve, static_cast<double>(piece) / pieces));
        polyline.push_back(curve[3]);
    }
    return polyline;
}

} // namespace fxlens
