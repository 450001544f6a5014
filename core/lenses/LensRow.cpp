#include "core/lenses/LensRow.h"

#include "core/base/Text.h"

namespace fxlens {

std::string sourceText(const Frame& source)
{
    return concat(source.file, source.line > 0 ? ":" + std::to_string(source.line) : "",
                  source.code.empty() ? "" : ": ", elided(source.code, 160));
}

void addFindingLines(Lines& lines, Severity severity, std::string_view message, const Lines& details)
{
    constexpr std::size_t Indent = 11;
    std::string label = concat("  ", severityName(severity));
    label.resize(Indent, ' ');
    lines.push_back(concat(label, message));
    for (const std::string& detail : details)
        lines.push_back(std::string(Indent, ' ') + detail);
}

} // namespace fxlens
