#include "ui/page/Redactor.h"

#include "ui/scene/QtText.h"

#include <QRegularExpression>
#include <QStringList>
#include <algorithm>

namespace fxlens::page {
namespace {

/// `home` for `/home/ada`. Empty if there is no slash in front.
QString topFolderOf(std::string_view path)
{
    return path.starts_with('/') ? toQt(path.substr(1, path.find('/', 1) - 1)) : QString();
}

const QRegularExpression& pathPattern()
{
    static const QRegularExpression pattern = [] {
        // Not within a word, a sum, a relative path or a URL; but after `-I` and after a line feed that is spelt out.
        const QString start = R"re((?:(?<![\w.~…)\]}/\\*])|(?<=-[IL]|-isystem|\\n|\\t|\\x\w\w)))re";
        const QString root = R"re((?:file:/+|/|[A-Za-z]:(?:/|\\+)|\\\\(?=[\w-]+\\\w)))re";
        const QString word = R"re([^\s/\\"'`<>|:;,()\[\]{}]++)re";
        // A folder may have blanks and brackets in its name only on the way to a file with an ending.
        const QString folder = R"re((?:[\w-]++ ){0,3}+[^\s/\\"'`<>|:;,]++[/\\]++)re";
        const QString file = R"re([\w.-]*\.[A-Za-z]\w*+(?![/\\]))re";
        const QString plain = "(?:" + word + R"re([/\\]++)++(?:)re" + word + ")?";
        return QRegularExpression(start + root + "(?:(?:" + folder + "){1,64}" + file + '|' + plain +
                                      R"re(|[\w-]++\.py\b))re",
                                  QRegularExpression::UseUnicodePropertiesOption);
    }();
    return pattern;
}

bool steersText(char16_t c)
{
    return (c < 0x20 && c != '\n') || (c >= 0x7F && c < 0xA0) || c == 0x61C || c == 0x200E || c == 0x200F ||
           (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

} // namespace

Redactor::Redactor(const Document& document)
{
    std::set<QString> folders{"Users",   "data", "etc", "fsx", "gpfs", "home",     "lustre",
                              "media",   "mnt",  "net", "nfs", "opt",  "root",     "srv",
                              "scratch", "tmp",  "usr", "var", "work", "workspace"};
    std::set<const void*> seen;
    for (const Graph& graph : document.graphs) {
        folders.insert(topFolderOf(graph.info.file));
        if (!seen.insert(graph.storage()).second)
            continue;
        for (const NodeId node : graph.nodes()) {
            if (!graph.name(node).starts_with('/'))
                continue;
            m_scopes.insert(topFolderOf(graph.name(node)));
            for (const Frame& frame : graph.stack(node))
                folders.insert(topFolderOf(frame.file));
        }
    }
    std::erase_if(m_scopes, [&](const QString& scope) { return folders.contains(scope); });
}

QString Redactor::withoutPaths(const QString& text) const
{
    QString result;
    qsizetype done = 0;
    for (const QRegularExpressionMatch& match : pathPattern().globalMatch(text)) {
        const QStringList parts = match.captured().replace('\\', '/').split('/', Qt::SkipEmptyParts);
        if (m_scopes.contains(parts.front()))
            continue;
        const QString above = parts.value(parts.size() - 2);
        result += text.mid(done, match.capturedStart() - done);
        result += above == "home" || above == "Users" ? "~" : parts.back();
        done = match.capturedEnd();
    }
    return result + text.mid(done);
}

std::string Redactor::operator()(std::string_view text) const
{
    if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '/' && c != '\\'; }))
        return std::string(text);
    QString result;
    for (const QChar c : text.find_first_of("/\\") == npos ? toQt(text) : withoutPaths(toQt(text))) {
        if (!steersText(c.unicode()))
            result += c;
        else
            result += QString::asprintf(c.unicode() < 0x100 ? "\\x%02x" : "\\u%04x", unsigned{c.unicode()});
    }
    return result.toStdString();
}

} // namespace fxlens::page
