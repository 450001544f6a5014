#include "core/torch/dtensor/plan/NameIndex.h"

#include "core/base/Text.h"

#include <algorithm>
#include <fnmatch.h>

namespace fxlens::sharding {

void NameIndex::add(std::uint32_t item, std::string_view name, bool loose)
{
    if (name.empty())
        return;
    Names& names = loose ? m_loose : m_exact;
    const auto [entry, isNew] = names.items.try_emplace(loose ? folded(name) : std::string(name));
    entry->second.push_back(item);
    if (isNew)
        names.all.push_back(&*entry);
}

std::vector<std::uint32_t> NameIndex::find(std::string_view glob)
{
    constexpr std::size_t MostRemembered = 1024;
    const std::string key(glob);
    if (const auto known = m_found.find(key); known != m_found.end())
        return known->second;

    std::vector<std::uint32_t> found;
    const auto search = [&](std::string_view variant) {
        collect(m_exact, std::string(variant), found);
        const std::string loose = folded(variant);
        collect(m_loose, loose, found);
        if (std::string_view rest = loose; consume(rest, "self_")) // which export drops from the start of a name
            collect(m_loose, std::string(rest), found);
    };
    search(glob);
    if (consume(glob, "*."))
        search(glob);
    std::ranges::sort(found);
    found.erase(std::unique(found.begin(), found.end()), found.end());
    if (m_found.size() >= MostRemembered)
        m_found.clear();
    if (key.find_first_of("*?[") != key.npos)
        m_found.emplace(key, found);
    return found;
}

const NameIndex::Names::Entries& NameIndex::Names::candidates(std::string_view glob)
{
    constexpr std::size_t FewSearches = 100;
    if (++searches < FewSearches)
        return all;
    for (std::size_t index = 0; searches == FewSearches && index < all.size(); ++index) {
        const std::string_view name = all[index]->first;
        for (std::size_t at = 0; at + 3 <= name.size(); ++at) {
            Entries& entries = byTrigram[name.substr(at, 3)];
            if (entries.empty() || entries.back() != all[index])
                entries.push_back(all[index]);
        }
    }
    static const Entries none;
    const Entries* fewest = &all;
    const std::size_t open = glob.find('[');
    const std::size_t close = glob.rfind(']');
    for (std::size_t at = 0; at + 3 <= glob.size(); ++at) {
        const std::string_view trigram = glob.substr(at, 3);
        if (trigram.find_first_of("*?") != trigram.npos || (at + 3 > open && at <= close))
            continue;
        const auto found = byTrigram.find(trigram);
        if (found == byTrigram.end())
            return none;
        fewest = found->second.size() < fewest->size() ? &found->second : fewest;
    }
    return *fewest;
}

void NameIndex::collect(Names& names, const std::string& glob, std::vector<std::uint32_t>& found)
{
    if (const auto same = names.items.find(glob); same != names.items.end())
        found.insert(found.end(), same->second.begin(), same->second.end());
    const std::size_t first = glob.find_first_of("*?[");
    if (first == glob.npos)
        return;
    // Comparing the plain ends first spares most names the much slower match.
    const std::string_view start = std::string_view(glob).substr(0, first);
    const std::string_view end = std::string_view(glob).substr(glob.find_last_of("*?[]") + 1);
    const bool onlyEnds = glob[first] == '*' && start.size() + 1 + end.size() == glob.size();
    for (const auto* entry : names.candidates(glob)) {
        const auto& [name, items] = *entry;
        if (name.size() >= start.size() + end.size() && name.ends_with(end) && name.starts_with(start) &&
            (onlyEnds || fnmatch(glob.c_str(), name.c_str(), FNM_NOESCAPE) == 0))
            found.insert(found.end(), items.begin(), items.end());
    }
}

std::string folded(std::string_view name)
{
    std::string text(name);
    for (char& c : text)
        c = c == '.' ? '_' : c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    return text;
}

std::string literalGlob(std::string_view text)
{
    std::string glob;
    for (const char c : text)
        glob += c == '*' || c == '?' || c == '[' ? std::string{'[', c, ']'} : std::string{c};
    return glob;
}

std::string familyOf(std::string_view path)
{
    std::string family;
    for (std::size_t start = 0; start < path.size();) {
        const std::size_t end = std::min(path.find_first_of("._", start), path.size());
        const std::string_view word = path.substr(start, end - start);
        // Only the first number counts layers: those after it tell the parts of a Sequential apart.
        if (!word.empty() && end < path.size() && std::ranges::all_of(word, isDigit))
            return concat(family, "*", path.substr(end));
        family += path.substr(start, end + 1 - start);
        start = end + 1;
    }
    return family;
}

} // namespace fxlens::sharding
