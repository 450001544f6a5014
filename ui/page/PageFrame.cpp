#include "ui/page/PageFrame.h"

#include "ui/scene/QtText.h"
#include "ui/scene/Theme.h"

#include <QCryptographicHash>
#include <QFile>
#include <map>
#include <utility>

namespace fxlens::page {
namespace {

std::string partOfPage(const QString& name)
{
    QFile file(":/page/" + name);
    return file.open(QIODevice::ReadOnly | QIODevice::Text) ? file.readAll().toStdString() : "";
}

/// The policy lets only the script and the style with these hashes run.
std::string hashOfPart(const std::string& text)
{
    return QCryptographicHash::hash(QByteArray::fromStdString(text), QCryptographicHash::Sha256)
        .toBase64()
        .toStdString();
}

/// Of two names for one light colour, the first decides what it is in the dark.
std::vector<std::pair<std::string, QColor>> coloursOf(const Theme& theme)
{
    std::vector<std::pair<std::string, QColor>> colours{
        {"canvas", theme.canvas},   {"surface", theme.surface}, {"bar", theme.bar},   {"inset", theme.inset},
        {"border", theme.border},   {"divider", theme.divider}, {"link", theme.link}, {"text", theme.text},
        {"faint", theme.faintText}, {"hit", theme.searchHit},   {"note", theme.note}, {"note-border", theme.noteBorder},
        {"tint", theme.accentTint}};
    for (int index = 0; index <= static_cast<int>(Hue::Heat4); ++index) {
        const auto hue = static_cast<Hue>(index);
        const std::string number = std::to_string(index);
        colours.insert(colours.end(), {{"hue" + number, theme.colour(hue)},
                                       {"tint" + number, theme.tint(hue)},
                                       {"ink" + number, theme.ink(hue)},
                                       {"marker" + number, theme.marker(hue)}});
    }
    colours.emplace_back("accent", theme.accent);
    return colours;
}

/// The colours of both themes as variables, and rules that make a drawing in the light ones follow them.
std::string themeStyle()
{
    std::string style;
    for (const bool dark : {false, true}) {
        style += dark ? ":root.dark{" : ":root{";
        for (const auto& [name, colour] : coloursOf(Theme::of(dark)))
            style += concat("--", name, ":", colour.name().toStdString(), ";");
        style += "}\n";
    }
    std::map<std::string, std::string> names;
    for (const auto& [name, colour] : coloursOf(Theme::of(false)))
        names.try_emplace(colour.name().toStdString(), name);
    for (const auto& [light, name] : names) {
        for (const char* paint : {"fill", "stroke"})
            style += concat(".dark [", paint, "='", light, "']{", paint, ":var(--", name, ")}");
    }
    return style + '\n';
}

} // namespace

std::string pageHtml(const std::string& title, std::optional<bool> dark, const std::string& data,
                     const std::string& pool)
{
    const std::string style = themeStyle() + partOfPage("page.css");
    const std::string script = partOfPage("page.js");
    const std::map<std::string, std::string> fields{{"title", toQt(title).toHtmlEscaped().toStdString()},
                                                    {"theme", !dark   ? ""
                                                              : *dark ? "dark"
                                                                      : "light"},
                                                    {"style", style},
                                                    {"styleHash", hashOfPart(style)},
                                                    {"script", script},
                                                    {"scriptHash", hashOfPart(script)},
                                                    {"data", data},
                                                    {"pool", pool}};
    const std::string markup = partOfPage("page.html");
    std::string html;
    bool isField = false; // they stand between two `@`
    for (const std::string_view piece : split(markup, '@'))
        html += std::exchange(isField, !isField) ? std::string_view(fields.at(std::string(piece))) : piece;
    return html;
}

} // namespace fxlens::page
