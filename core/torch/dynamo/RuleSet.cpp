#include "core/torch/dynamo/RuleSet.h"

#include "core/torch/dynamo/PythonNames.h"

#include <algorithm>
#include <charconv>
#include <mutex>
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
constexpr char TablesBetween[] =
#include "resources/rules/allowlist-between.txt.inc"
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

/// `2.14.1` as 2014.
std::int64_t releaseOf(std::string_view version)
{
    const std::int64_t major = leadingNumber(take(version, '.'));
    return major * 1000 + leadingNumber(version);
}

std::int64_t releaseOfTable(std::string_view table)
{
    constexpr std::string_view Mark = "\nversion ";
    return releaseOf(table.substr(table.find(Mark) + Mark.size()));
}

/// The newest table, and then the differences that lead from it to each older one.
std::vector<std::string_view> chainOfTables()
{
    std::vector<std::string_view> tables{{NewTable, sizeof NewTable - 1}};
    for (std::string_view rest(TablesBetween, sizeof TablesBetween - 1); !rest.empty();) {
        tables.push_back(rest.substr(0, std::min(rest.find("\n#"), rest.size() - 1) + 1));
        rest.remove_prefix(tables.back().size());
    }
    return tables;
}

const RuleSet& ruleSetOf(std::span<const std::string_view> tables)
{
    static std::mutex mutex;
    static std::map<const char*, RuleSet> ruleSets;
    const std::scoped_lock lock(mutex);
    return ruleSets.try_emplace(tables.back().data(), tables).first->second;
}

} // namespace

struct RuleSet::Entry {
    Spelling spelling;
    std::uint32_t rule;
    std::string_view aliasOf;
    bool removed;

    bool operator<(const Entry& other) const { return comesBefore(spelling, other.spelling); }
};

std::string Spelling::fullName() const
{
    return concat(space, space.empty() ? "" : ".", name);
}

std::vector<RuleSet::Entry> RuleSet::read(std::string_view table)
{
    const auto firstRule = static_cast<std::uint32_t>(m_rules.size());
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
            if (const std::string_view rule = take(line); rule == "-")
                m_prefixes.erase(line);
            else
                m_prefixes[line] = firstRule + leadingNumber(rule);
        } else if (head == "in") {
            space = line;
            spaceStart = std::ssize(entries);
        } else if (head != "#") {
            const std::ptrdiff_t lineStart = std::ssize(entries);
            while (!line.empty()) {
                std::string_view word = take(line);
                const std::string_view name = take(word, '=');
                entries.push_back({{space, name}, firstRule + leadingNumber(head), word, head == "-"});
            }
            std::inplace_merge(entries.begin() + spaceStart, entries.begin() + lineStart, entries.end(),
                               [](const Entry& a, const Entry& b) { return a.spelling.name < b.spelling.name; });
        }
    }
    return entries;
}

RuleSet::RuleSet(std::span<const std::string_view> tables)
{
    std::vector<Entry> entries = read(tables.front());
    for (const std::string_view table : tables.subspan(1)) {
        const std::vector<Entry> changes = read(table);
        std::vector<Entry> changed;
        std::set_union(changes.begin(), changes.end(), entries.begin(), entries.end(), std::back_inserter(changed));
        std::erase_if(changed, [](const Entry& entry) { return entry.removed; });
        entries = std::move(changed);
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

bool RuleSet::keepsModulesWhole() const
{
    return releaseOf(m_version) <= releaseOf("2.4");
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
    const std::int64_t release = isVersion ? releaseOf(parts) : INT64_MAX;

    static const std::vector<std::string_view> chain = chainOfTables();
    const std::string_view old(OldTable, sizeof OldTable - 1);
    const auto nearest = std::min_element(chain.begin(), chain.end(), [&](std::string_view a, std::string_view b) {
        return std::abs(releaseOfTable(a) - release) < std::abs(releaseOfTable(b) - release);
    });
    const bool isOld = release < releaseOfTable(chain.back()); // it has `allowed_functions`
    RuleChoice choice{&ruleSetOf(isOld ? std::span(&old, 1) : std::span(chain.data(), &*nearest + 1))};
    const std::string_view chosen = choice.rules->version();
    if (!version.empty() && release != releaseOf(chosen)) {
        choice.note = concat("torch ", printable(elided(version, 40)), " has no rule set of its own, so the ",
                             isVersion ? "nearest" : "newest", " one is used, that of ", chosen);
    }
    return choice;
}

} // namespace fxlens
