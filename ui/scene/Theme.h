#pragma once

#include "core/lenses/report/Report.h"

#include <QColor>
#include <QFont>

namespace fxlens {

/// The colours of the drawing and of the window around it.
struct Theme {
    bool dark;
    QColor canvas;
    QColor surface; ///< Boxes and panels.
    QColor bar;     ///< The menu and status bars.
    QColor inset;   ///< Chips, code, and every other level of open groups.
    QColor border;
    QColor divider;
    QColor link;
    QColor text;
    QColor faintText;
    QColor accent;
    QColor accentTint;
    QColor searchHit;
    QColor note;
    QColor noteBorder;

    [[nodiscard]] static const Theme& of(bool dark);

    [[nodiscard]] QColor colour(Hue hue) const;
    [[nodiscard]] QColor colour(Severity severity) const;
    /// A wash of a hue, to put text on.
    [[nodiscard]] QColor tint(Hue hue) const;
    /// A stronger wash, for the boxes that the user has highlighted.
    [[nodiscard]] QColor marker(Hue hue) const;
    /// A hue, moved toward the text colour until it reads on its tint.
    [[nodiscard]] QColor ink(Hue hue) const;
};

/// Sizes are in pixels, as the layout's are.
[[nodiscard]] QFont sansFont(int size, QFont::Weight weight = QFont::Normal);
[[nodiscard]] QFont monoFont(int size);
/// Those two do not shape text, which leaves the letters of a script such as Arabic unjoined. This one does.
[[nodiscard]] QFont shaped(QFont font);
[[nodiscard]] bool needsShaping(QStringView text);

/// The hue for a DTensor placement: shard, replicate or partial.
[[nodiscard]] Hue hueOfPlacement(std::string_view placement);

} // namespace fxlens
