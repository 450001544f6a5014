#include "ui/scene/Theme.h"

#include "core/graph/Placement.h"

#include <QStringList>

namespace fxlens {
namespace {

QColor mixed(const QColor& base, const QColor& other, float share)
{
    const auto mix = [share](float a, float b) { return a + (b - a) * share; };
    return QColor::fromRgbF(mix(base.redF(), other.redF()), mix(base.greenF(), other.greenF()),
                            mix(base.blueF(), other.blueF()));
}

QFont fontOf(const QStringList& families, QFont::StyleHint hint, int size)
{
    QFont font(families.front());
    font.setFamilies(families);
    // Shaping is half the cost of a repaint, and with it Inter would draw `4x16` as `4×16`.
    font.setStyleHint(hint, QFont::PreferNoShaping);
    font.setPixelSize(size);
    font.setHintingPreference(QFont::PreferNoHinting); // so that text keeps its width at every zoom
    return font;
}

} // namespace

const Theme& Theme::of(bool dark)
{
    static const Theme Light{.dark = false,
                             .canvas = 0xF5F6F8,
                             .surface = 0xFFFFFF,
                             .bar = 0xECEEF1,
                             .inset = 0xECEFF5,
                             .border = 0xBCC4D1,
                             .divider = 0xDDE1E7,
                             .link = 0x8792A6,
                             .text = 0x1C2330,
                             .faintText = 0x5F6B80,
                             .accent = 0x0072B2,
                             .accentTint = 0xE1EFF9,
                             .searchHit = 0xFFEE99,
                             .note = 0xFFF9DB,
                             .noteBorder = 0xC9A93C};
    static const Theme Dark{.dark = true,
                            .canvas = 0x14171D,
                            .surface = 0x20252E,
                            .bar = 0x181C23,
                            .inset = 0x2A303C,
                            .border = 0x4A5466,
                            .divider = 0x323946,
                            .link = 0x7A869B,
                            .text = 0xE6EAF0,
                            .faintText = 0x9DA8BA,
                            .accent = 0x5AB4EE,
                            .accentTint = 0x1F3B50,
                            .searchHit = 0x5C4F12,
                            .note = 0x38331F,
                            .noteBorder = 0x9C8A45};
    return dark ? Dark : Light;
}

QColor Theme::colour(Hue hue) const
{
    constexpr QRgb OnLight[] = {0x0072B2, 0xE69F00, 0x009E73, 0xCC79A7, 0x56B4E9, 0xC9BC1F,
                                0xD55E00, 0x76839A, 0xF6D68A, 0xF0A04B, 0xD1502A, 0x7E1E3C};
    constexpr QRgb OnDark[] = {0x3D9BE0, 0xF0B429, 0x20BD90, 0xDB8FBA, 0x9AD7F7, 0xF0E442,
                               0xF2762B, 0x8D99AD, 0x6B4A63, 0xB9543F, 0xF08C3A, 0xFFE07A};
    return (dark ? OnDark : OnLight)[static_cast<std::size_t>(hue)];
}

QColor Theme::colour(Severity severity) const
{
    return colour(severity == Severity::Error ? Hue::Red : severity == Severity::Warning ? Hue::Orange : Hue::Grey);
}

QColor Theme::tint(Hue hue) const
{
    return mixed(surface, colour(hue), dark ? 0.2F : 0.13F);
}

QColor Theme::marker(Hue hue) const
{
    return mixed(surface, hue == Hue::Yellow ? QColor(0xFFDD22) : colour(hue),
                 hue == Hue::Yellow && !dark ? 0.42F : 0.28F);
}

QColor Theme::ink(Hue hue) const
{
    return mixed(colour(hue), text, dark ? 0.3F : 0.38F);
}

QFont sansFont(int size, QFont::Weight weight)
{
    QFont font = fontOf({"Inter", "Noto Sans", "DejaVu Sans"}, QFont::SansSerif, size);
    font.setWeight(weight);
    return font;
}

QFont monoFont(int size)
{
    return fontOf({"DejaVu Sans Mono", "Noto Sans Mono"}, QFont::Monospace, size);
}

QFont shaped(QFont font)
{
    font.setStyleStrategy(QFont::PreferDefault);
    return font;
}

bool needsShaping(QStringView text)
{
    // Combining marks begin at U+0300. Our own punctuation, arrows and signs are from U+2000 to U+22FF.
    return std::any_of(text.begin(), text.end(),
                       [](QChar c) { return c.unicode() >= 0x300 && (c.unicode() < 0x2000 || c.unicode() > 0x22FF); });
}

Hue hueOfPlacement(std::string_view placement)
{
    const auto outline = dtensor::outlineOfPlacement(placement);
    return !outline || outline->isSharded() ? Hue::Blue : outline->isPartial() ? Hue::Red : Hue::Grey;
}

} // namespace fxlens
