#include "core/lenses/allowlist/RuleSet.h"

#include "core/lenses/allowlist/PythonNames.h"

#include <charconv>
#include <tuple>

namespace fxlens {
namespace {

using namespace dynamo;

constexpr char OldTable[] =
#include "resources/rules/allowlist-2.1.txt.inc"
    ;
constexpr char NewTable[] =
#include "resources/rules/allowlist-2.14.txt.inc"
    ;

/// Drops the text up to and including the next `separator`, and returns it without that.
std::string_view take(std::string_view& text, char separator = ' ')
{
    const std::string_view first = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(first.size() + 1, text.size()));
    return first;
}

/// The number that the text starts with, or 0.
std::uint32_t leadingNumber(std::string_view text)
{
    std::uint32_t number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number);
    return number;
}

Rule ruleFrom(std::string_view line)
{
    take(line);
    const std::string_view verdict = take(line);
    const std::string_view flags = take(line);
    return {.verdict = verdict,
            .reason = line,
            .callable = !contains(flags, "n"),
            .isClass = contains(flags, "c"),
            .canDisallow = contains(flags, "d"),
            .canAllow = !contains(flags, "w"),
            .mayLeaveNoNode = contains(flags, "f")};
}

bool comesBefore(const Spelling& a, const Spelling& b)
{
    return std::tie(a.space, a.name) < std::tie(b.space, b.name);
}

} // namespace

std::string Spelling::fullName() const
{
    return concat(space, space.empty() ? "" : ".", name);
}

RuleSet::RuleSet(std::string_view table)
{
    struct Entry {
        Spelling spelling;
        std::uint32_t rule;
        std::string_view aliasOf;
    };
    std::vector<Entry> entries;
    std::string_view space;
    std::ptrdiff_t spaceStart = 0;
    while (!table.empty()) {
        std::string_view line = take(table, '\n');
        const std::string_view head = take(line);
        if (head == "version") {
            m_version = take(line);
            m_allowedVerdict = take(line);
            m_disallowedVerdict = take(line);
        } else if (head == "rule") {
            m_rules.push_back(ruleFrom(line));
        } else if (head == "prefix") {
            const std::uint32_t rule = leadingNumber(take(line));
            m_prefixes.emplace_back(line, rule);
        } else if (head == "in") {
            space = line;
            spaceStart = std::ssize(entries);
        } else if (head != "#") {
            const std::ptrdiff_t lineStart = std::ssize(entries);
            while (!line.empty()) {
                std::string_view word = take(line);
                const std::string_view name = take(word, '=');
                entries.push_back({{space, name}, leadingNumber(head), word});
            }
            std::inplace_merge(entries.begin() + spaceStart, entries.begin() + lineStart, entries.end(),
                               [](const Entry& a, const Entry& b) { return a.spelling.name < b.spelling.name; });
        }
    }

    for (Entry& entry : entries) {
        if (entry.aliasOf.empty())
            entry.spelling.callable = m_callables.add({static_cast<std::uint32_t>(m_spellings.size()), entry.rule});
        m_spellings.push_back(entry.spelling);
    }
    for (std::size_t index = 0; index < entries.size(); ++index) {
        const std::string_view other = entries[index].aliasOf;
        if (!other.empty())
            m_spellings[index].callable = find(concat(other, other.ends_with('.') ? m_spellings[index].name : ""));
    }
}

CallableId RuleSet::find(std::string_view name) const
{
    const Spelling wanted{ownerOf(name), afterLast(name, '.')};
    const auto found = std::lower_bound(m_spellings.begin(), m_spellings.end(), wanted, comesBefore);
    return found == m_spellings.end() || comesBefore(wanted, *found) ? CallableId() : found->callable;
}

bool RuleSet::isNamespace(std::string_view name) const
{
    // A dot sorts before every character of a name, so the namespaces below this one come first.
    const auto found = std::lower_bound(m_spellings.begin(), m_spellings.end(), Spelling{name}, comesBefore);
    return !name.empty() && found != m_spellings.end() && isWithin(found->space, name);
}

std::vector<std::string> RuleSet::aliases(CallableId id) const
{
    std::vector<std::string> names{preferred(id).fullName()};
    for (const Spelling& spelling : m_spellings) {
        if (spelling.callable == id && &spelling != &preferred(id))
            names.push_back(spelling.fullName());
    }
    return names;
}

const Rule& RuleSet::infer(std::string_view name) const
{
    // They are sorted and start with the empty one, so the last that fits is the longest.
    const auto found = std::find_if(m_prefixes.rbegin(), m_prefixes.rend(),
                                    [&](const auto& prefix) { return name.starts_with(prefix.first); });
    return m_rules[found->second];
}

RuleChoice chooseRules(std::string_view target, std::string_view producer)
{
    const std::string_view version = target.empty() ? producer : target;
    std::string_view parts = trimmed(version);
    consume(parts, "v");
    const bool isVersion = !parts.empty() && isDigit(parts.front());
    const std::uint32_t major = leadingNumber(take(parts, '.'));
    const std::pair release(major, leadingNumber(parts));

    RuleChoice choice;
    if (isVersion && release <= std::pair(2U, 7U)) {
        static const RuleSet old({OldTable, sizeof OldTable - 1});
        choice.rules = &old;
    } else {
        static const RuleSet newest({NewTable, sizeof NewTable - 1});
        choice.rules = &newest;
    }
    const std::string_view chosen = choice.rules->version();
    if (!version.empty() && concat(std::to_string(release.first), ".", std::to_string(release.second)) != chosen) {
        choice.note = concat("torch ", printable(elided(version, 40)), " has no rule set of its own, so the ",
                             isVersion ? "nearer" : "newest", " one is used, that of ", chosen);
    }
    return choice;
}

} // namespace fxlens
