#include "ui/window/Style.h"

#include <QApplication>
#include <QFile>
#include <QPalette>
#include <QWidget>

namespace fxlens {
namespace {

QPalette paletteOf(const Theme& theme)
{
    QPalette palette(theme.surface, theme.surface);
    for (const QPalette::ColorRole role :
         {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::HighlightedText}) {
        palette.setColor(role, theme.text);
        palette.setColor(QPalette::Disabled, role, theme.link);
    }
    palette.setColor(QPalette::Base, theme.surface);
    palette.setColor(QPalette::AlternateBase, theme.canvas);
    palette.setColor(QPalette::Highlight, theme.accentTint);
    palette.setColor(QPalette::Link, theme.accent);
    palette.setColor(QPalette::PlaceholderText, theme.link);
    return palette;
}

QString styleSheetOf(const Theme& theme)
{
    QFile file(":/window.qss");
    QString sheet = file.open(QIODevice::ReadOnly) ? QString::fromUtf8(file.readAll()) : QString();
    // A name comes before any that it starts with.
    const std::pair<const char*, QColor> colours[] = {{"$accentTint", theme.accentTint},
                                                      {"$accent", theme.accent},
                                                      {"$problemTint", theme.tint(Hue::Red)},
                                                      {"$problem", theme.colour(Hue::Red)},
                                                      {"$bar", theme.bar},
                                                      {"$border", theme.border},
                                                      {"$canvas", theme.canvas},
                                                      {"$divider", theme.divider},
                                                      {"$faintText", theme.faintText},
                                                      {"$inset", theme.inset},
                                                      {"$surface", theme.surface},
                                                      {"$text", theme.text}};
    for (const auto& [name, colour] : colours)
        sheet.replace(name, colour.name());
    return sheet;
}

} // namespace

bool desktopIsDark()
{
    static const bool dark = QApplication::palette().color(QPalette::Window).lightness() < 128;
    return dark;
}

void applyStyle(QWidget& window, const Theme& theme)
{
    static_cast<void>(desktopIsDark()); // it must see the palette before ours replaces it
    QApplication::setStyle("Fusion");
    QApplication::setFont(sansFont(13));
    QApplication::setPalette(paletteOf(theme));
    window.setStyleSheet(styleSheetOf(theme));
}

} // namespace fxlens
