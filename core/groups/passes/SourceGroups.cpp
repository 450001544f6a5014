#include "core/base/Error.h"
#include "core/base/Text.h"
#include "core/groups/passes/Passes.h"

#include <algorithm>
#include <unordered_map>

namespace fxlens::grouping {
namespace {

/// A group with no more entries than this reads well as it is.
constexpr std::size_t FewEntries = 16;
constexpr std::size_t MinNodes = 3;
constexpr std::int64_t MaxLineGap = 2;
constexpr std::size_t MaxNameLength = 48;

/// `q_proj` for `x = self.q_proj(h).view(s)`, `mask` for `m = mask(`: what a line calls first, if that is a function
/// or a submodule. Empty for methods, for calls through a package, and where one submodule is applied to another.
std::string_view calleeOf(std::string_view code)
{
    const std::size_t open = code.find('(');
    if (open == code.npos)
        return {};
    const std::string_view arguments = code.substr(open + 1);
    if (const std::size_t next = arguments.find_first_of("(),");
        arguments.starts_with("self.") && next != code.npos && arguments[next] == '(')
        return {};
    std::size_t start = open;
    while (start > 0 && isWordChar(code[start - 1]))
        --start;
    const std::string_view before = code.substr(0, start);
    const bool isWholeStatement = before.empty() || before.ends_with("= ") || before == "return ";
    return isWholeStatement || before.ends_with("self.") ? code.substr(start, open - start) : std::string_view();
}

/// Finds the stretches of one group's nodes that come from one function, one call or a few lines.
class SourceFinder
{
public:
    SourceFinder(const Draft& draft, DraftId group)
        : m_hasModules(draft.modules.size() > 1)
    {
        for (const Entry entry : draft.groups[group].entries)
            m_frames.push_back(entry.isGroup() ? nullptr : draft.graph.source(entry.node));
    }

    std::vector<Fold> run()
    {
        for (std::size_t at = 0; at < m_frames.size();) {
            if (!m_frames[at])
                ++at;
            else if (isHelper(at))
                at = takeHelpers(at);
            else
                at = takeLines(at);
        }
        return std::move(m_folds);
    }

private:
    /// Every module has a `forward`, so only other functions have names worth showing.
    [[nodiscard]] bool isHelper(std::size_t at) const
    {
        const Frame* frame = at < m_frames.size() ? m_frames[at] : nullptr;
        return frame && !frame->function.empty() && frame->function != "forward" && !frame->function.starts_with('<');
    }

    /// A function takes with it the others that it calls between its first node and its last.
    std::size_t takeHelpers(std::size_t first)
    {
        std::unordered_map<std::string_view, std::size_t> ends;
        std::size_t end = first;
        for (; isHelper(end); ++end)
            ends[m_frames[end]->function] = end + 1;
        for (std::size_t at = first; at < end;) {
            const std::string& function = m_frames[at]->function;
            const std::size_t last = ends[function];
            if (last - at == m_frames.size()) { // The whole group: its lines may still tell its parts apart.
                while (at < last)
                    at = takeLines(at);
            } else {
                add(at, last, concat(function, "()"));
            }
            at = last;
        }
        return end;
    }

    std::size_t takeLines(std::size_t first)
    {
        const Frame& top = *m_frames[first];
        std::string_view callee = calleeOf(top.code);
        if (m_hasModules && contains(top.code, concat("self.", callee, "("))) // That module's nodes are elsewhere.
            callee = {};
        std::size_t last = first + 1;
        while (last < m_frames.size() && m_frames[last] && continues(*m_frames[last - 1], *m_frames[last]))
            ++last;

        const std::int64_t bottom = m_frames[last - 1]->line;
        if (!callee.empty())
            add(first, last, concat(callee, "()"));
        else if (bottom == top.line)
            add(first, last, top.shortPlace());
        else
            add(first, last,
                concat(afterLast(top.file, '/'), ":", std::to_string(std::min(top.line, bottom)), "–",
                       std::to_string(std::max(top.line, bottom))));
        return last;
    }

    /// Lines may run either way, as those of a backward graph do. A line that calls something stands alone.
    static bool continues(const Frame& a, const Frame& b)
    {
        return &a == &b || (std::max(a.line, b.line) - MaxLineGap <= std::min(a.line, b.line) && a.file == b.file &&
                            a.function == b.function &&
                            (a.line == b.line || (calleeOf(a.code).empty() && calleeOf(b.code).empty())));
    }

    void add(std::size_t first, std::size_t last, std::string_view name)
    {
        if (last - first >= MinNodes && last - first < m_frames.size() && !name.empty())
            m_folds.push_back({first, last, elided(name, MaxNameLength), GroupKind::Source});
    }

    bool m_hasModules;
    std::vector<const Frame*> m_frames;
    std::vector<Fold> m_folds;
};

} // namespace

void groupBySource(Draft& draft)
{
    for (const DraftId group : draft.preorder()) {
        throwIfStopped(draft.stop);
        if (draft.groups[group].entries.size() > FewEntries)
            draft.fold(group, SourceFinder(draft, group).run());
    }
}

} // namespace fxlens::grouping
