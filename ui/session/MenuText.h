#pragma once

#include "ui/scene/QtText.h"

namespace fxlens {

/// Text from a file, made fit for a menu entry or an undo step, where `&` would mark a key.
[[nodiscard]] inline QString menuText(std::string_view text, std::size_t limit = 48)
{
    return displayed(text, limit).replace('&', "&&");
}

/// An action's object name: its text without `&` and `…`.
[[nodiscard]] inline QString objectNameFor(QString text)
{
    return text.remove('&').remove(QChar(0x2026));
}

} // namespace fxlens
