#include "ui/page/Redactor.h"

#include "core/base/Text.h"
#include "core/graph/CommLog.h"
#include "core/graph/CompileLog.h"
#include "core/io/snapshot/Snapshot.h"
#include "ui/scene/QtText.h"

#include <QDir>
#include <QRegularExpression>
#include <QStringList>
#include <algorithm>
#include <optional>
#include <utility>

namespace fxlens::page {
namespace {

/// `home` for `/home/ada`. Empty if there is no slash in front.
QString topFolderOf(std::string_view path)
{
    return path.starts_with('/') ? toQt(path.substr(1, path.find('/', 1) - 1)) : QString();
}

QRegularExpression patternOf(const QString& text)
{
    return QRegularExpression(text, QRegularExpression::UseUnicodePropertiesOption);
}

bool isSeparator(QChar c)
{
    return c == '/' || c == '\\';
}

/// Where a path ends that has got as far as `from`, if a quote opened it: at the next one, or where it is cut short.
std::optional<qsizetype> quotedEnd(const QString& text, qsizetype from, QChar quote)
{
    constexpr qsizetype LongestPath = 4096;
    if (!QStringView(u"'\"`").contains(quote))
        return std::nullopt;
    for (qsizetype at = from; at < std::min(text.size(), from + LongestPath) && text[at] != '\n'; ++at) {
        if (text[at] == quote)
            return at;
        if (text[at] == u'…' && (at + 1 == text.size() || text[at + 1].isSpace()))
            return at + 1;
    }
    return std::nullopt;
}

/// Likewise in prose, where a blank may or may not end it. In doubt, words are lost and no folder is kept.
qsizetype bareEnd(const QString& text, qsizetype from)
{
    static const QRegularExpression pattern = [] {
        const QString word = R"re((?:[^\s/\\"'`<>|:;,()\[\]{}]|(?<=\w)'(?=\w)|[(\[][\w .-]{0,80}+[)\]](?=[/\\ ]))++)re";
        // A file with an ending, or a full stop, is the end. A flag, `3/4` and `GB/s` are not part of a path.
        const QString words = R"re((?:(?![^\s/\\]*\.(?:[a-z]\w*)? ))re" + word + " ){1,5}";
        const QString folder = word + R"re([/\\]++|)re" + words + R"re((?!-|[^\s/\\]*=))re" + word +
                               R"re((?<=[\w)\]])[/\\]++(?!(?:\d++|\w)(?![\w/\\-]|\.\w)))re";
        return patternOf("(?:" + folder + ")*+(?:" + words + "(?:" + word + ")(?<=…)|" + word + ")?");
    }();
    const auto options =
        QRegularExpression::AnchorAtOffsetMatchOption | QRegularExpression::DontCheckSubjectStringMatchOption;
    const QRegularExpressionMatch match = pattern.match(text, from, QRegularExpression::NormalMatch, options);
    return match.hasMatch() ? match.capturedEnd() : text.size();
}

bool steersText(char16_t c)
{
    return (c < 0x20 && c != '\n') || (c >= 0x7F && c < 0xA0) || c == 0x61C || c == 0x200E || c == 0x200F ||
           (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

} // namespace

Redactor::Redactor(const Document& document)
    : m_users{QDir::home().dirName(), qEnvironmentVariable("USER")}
{
    std::set<std::string_view> files;
    const auto add = [&](std::span<const Frame> frames) {
        for (const Frame& frame : frames)
            files.insert(frame.file);
    };
    std::set<const void*> seen;
    for (const Graph& graph : document.graphs) {
        files.insert(graph.info.file);
        if (!seen.insert(graph.storage()).second)
            continue;
        std::set<StackId> stacks;
        for (const NodeId node : graph.nodes()) {
            if (graph.name(node).starts_with('/'))
                m_scopes.insert(topFolderOf(graph.name(node)));
            if (stacks.insert(graph.stackId(node)).second)
                add(graph.stack(node));
        }
    }
    for (const Notice& notice : document.notices) {
        files.insert(notice.file);
        if (notice.source)
            files.insert(notice.source->file);
    }
    for (const auto& attachment : document.attachments)
        files.insert(attachment->file);
    for (const auto* log : document.attached<compiles::CompileLog>()) {
        for (const compiles::CompiledFrame& frame : log->frames) {
            files.insert(frame.code.file);
            add(frame.callers);
        }
    }
    for (const auto* log : document.attached<CommLog>())
        add(log->frames);
    for (const auto* snapshot : document.attached<snapshot::Snapshot>())
        add(snapshot->frames);

    for (const std::string_view file : files) {
        know(toQt(file));
        m_scopes.erase(topFolderOf(file));
    }
    know(QDir::homePath() + '/');
    know(QDir::currentPath() + '/');
    for (const char* folder :
         {"Users", "data", "etc",  "fsx", "gpfs",    "home", "lustre", "media", "mnt",  "net",
          "nfs",   "opt",  "root", "srv", "scratch", "tmp",  "usr",    "var",   "work", "workspace"})
        m_scopes.erase(folder);
}

void Redactor::know(const QString& path)
{
    static const QRegularExpression home = patternOf(R"re([/\\](?:home|Users)[/\\]([^/\\]+)[/\\])re");
    m_paths.insert(path);
    m_users.insert(home.match(path).captured(1));
}

qsizetype Redactor::knownLength(QStringView text) const
{
    // The path that shares most with the text is next to it in their order.
    const auto after = m_paths.lower_bound(text);
    qsizetype longest = 0;
    for (const auto& path : {after, after == m_paths.begin() ? m_paths.end() : std::prev(after)}) {
        if (path == m_paths.end())
            continue;
        qsizetype length = std::ranges::mismatch(text, *path).in1 - text.begin();
        const bool endsWithFolder = length < path->size() && isSeparator(path->at(length)) &&
                                    (length == text.size() || !text[length].isLetterOrNumber());
        const bool isCutShort = text.mid(length).startsWith(u'…');
        while (!endsWithFolder && !isCutShort && length > 0 && !isSeparator(text[length - 1]))
            --length;
        longest = std::max(longest, length);
    }
    return longest;
}

QString Redactor::nameOf(QString path) const
{
    const QStringList parts = path.replace('\\', '/').split('/', Qt::SkipEmptyParts);
    const QString above = parts.value(parts.size() - 2);
    const QString last = parts.value(parts.size() - 1);
    if (last.contains(u'…')) // what stands before it may be of any folder
        return last.mid(last.lastIndexOf(u'…'));
    if (above == "home" || above == "Users" || (!last.isEmpty() && m_users.contains(last)))
        return "~";
    return last.startsWith("torchinductor_") ? "torchinductor_…" : last;
}

QString Redactor::withoutPaths(const QString& text) const
{
    // Not within a word, a sum, a relative path or a URL; but after `-I` and after a line feed that is spelt out.
    static const QRegularExpression root =
        patternOf(R"re((?:(?<![\w.~…)\]}/\\*])|(?<=-[IL]|-isystem|\\n|\\t|\\x\w\w)))re"
                  R"re((?:file:/*)?((?:/|[A-Za-z]:(?:/|\\+)|\\\\(?=[\w-]+\\\w))(?=[^\s/\\"'`<>|:;,)\]}])))re");
    QString result;
    qsizetype done = 0;
    for (const QRegularExpressionMatch& match : root.globalMatch(text)) {
        const qsizetype start = match.capturedStart(1);
        if (match.capturedStart() < done ||
            (!m_scopes.empty() && m_scopes.contains(text.mid(start, 200).section('/', 1, 1))))
            continue;
        const qsizetype known = std::max(match.capturedEnd(), start + knownLength(QStringView(text).mid(start)));
        const QChar before = match.capturedStart() > 0 ? text[match.capturedStart() - 1] : QChar();
        const std::optional<qsizetype> quoted = quotedEnd(text, known, before);
        const qsizetype end = quoted ? *quoted : bareEnd(text, known);
        const QString path = text.mid(start, end - start);
        if (!path.endsWith(".py") && std::none_of(text.begin() + match.capturedEnd(), text.begin() + end, isSeparator))
            continue;
        result += text.mid(done, match.capturedStart() - done) + nameOf(path);
        done = end;
    }
    return result + text.mid(done);
}

std::string Redactor::operator()(std::string_view text) const
{
    // PyTorch's comments drop the start of a path, as in `# ome/ada/model.py:12 in forward`.
    static const QRegularExpression comment = patternOf(R"re((?<= # )[^#\n]{1,1000}/(?=[^/\n]+\.py:\d+ in ))re");
    // `tensorboard_trace_handler` names a profile after the host and the process.
    static const QRegularExpression host = patternOf(R"re((?<![\w.-])[\w.-]+_\d+\.\d{10,}\.(?=pt\.trace\.json))re");
    const bool namesHost = contains(text, ".pt.trace.json");
    const auto isPlain = [](char c) { return c >= ' ' && c <= '~' && c != '/' && c != '\\'; };
    if (!namesHost && std::ranges::all_of(text, isPlain))
        return std::string(text);
    QString shown = toQt(text);
    if (text.find_first_of("/\\") != npos)
        shown = withoutPaths(shown.remove(comment));
    if (namesHost)
        shown.replace(host, "…");
    QString result;
    for (const QChar c : std::as_const(shown)) {
        if (!steersText(c.unicode()))
            result += c;
        else
            result += QString::asprintf(c.unicode() < 0x100 ? "\\x%02x" : "\\u%04x", unsigned{c.unicode()});
    }
    return result.toStdString();
}

} // namespace fxlens::page
