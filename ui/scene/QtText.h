#pragma once

#include "core/base/Text.h"

#include <QString>

namespace fxlens {

[[nodiscard]] inline QString toQt(std::string_view text)
{
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

/// Text from a file, made fit for one line of a widget.
[[nodiscard]] inline QString displayed(std::string_view text, std::size_t limit = 400)
{
    return toQt(printable(elided(text, limit)));
}

/// Qt guesses whether a tooltip is markup. This makes it certain, with `text` escaped.
[[nodiscard]] inline QString plainTooltip(const QString& text)
{
    return "<p style='white-space:pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

} // namespace fxlens
