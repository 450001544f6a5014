#include "core/base/Text.h"
#include "core/lenses/cycles/ranks/RankText.h"
#include "core/lenses/cycles/ranks/Ranks.h"

#include <algorithm>

namespace fxlens::ranks {
namespace {

using Party = RankFinding::Party;
constexpr std::size_t MostClauses = 4;

class Writer
{
public:
    Writer(const Document& document, const Schedule& schedule, const Verdict& verdict)
        : m_document(document)
        , m_schedule(schedule)
        , m_verdict(verdict)
        , m_orderRecorded(std::all_of(schedule.ranks.begin(), schedule.ranks.end(),
                                      [](const Rank& rank) { return rank.runs.end.has_value(); }))
    {
    }

    [[nodiscard]] RankFinding describe(const Deadlock& deadlock) const
    {
        RankFinding finding{.code = "deadlock", .cycle = deadlock.cycle};
        std::vector<std::string> clauses;
        for (std::size_t at = 0; at < deadlock.cycle.size(); ++at) {
            const Hop& hop = deadlock.cycle[at];
            const Rank& rank = m_schedule.ranks[hop.rank];
            const Party& party = finding.parties.emplace_back(
                Party{{hop.rank}, hop.group, rank.waits[m_verdict.blockedAt[hop.rank]].issue});
            const Issue& issue = issueOf(party);
            const Index next = deadlock.cycle[(at + 1) % deadlock.cycle.size()].rank;
            if (at < MostClauses) {
                clauses.push_back(concat(ranksText(m_schedule, party.ranks), " waits for ", issue.collective->kind,
                                         " on ", groupText(hop.group), whereText(m_document, issue.place()),
                                         issue.position == hop.position ? ", which " : ", behind one that ",
                                         ranksText(m_schedule, {&next, 1}), " has not issued"));
            }
        }
        if (deadlock.cycle.size() > MostClauses)
            clauses.push_back(concat("and so on, round ", counted(deadlock.cycle.size(), "rank")));
        finding.message = concat("Deadlock of ", ranksText(m_schedule, deadlock.ranks), ": ", join(clauses, "; "), ".");
        return completed(std::move(finding), {});
    }

    /// Nullopt if the collective is missing only because its ranks hung before they compiled the graph that has it.
    [[nodiscard]] std::optional<RankFinding> describe(const Mismatch& mismatch) const
    {
        const Group& group = m_schedule.groups[mismatch.group];
        RankFinding finding{.code = "collective-mismatch", .parties = partiesOf(mismatch)};
        const Party* lacking = finding.parties.back().issue == NoIndex ? &finding.parties.back() : nullptr;
        const bool missing = mismatch.cause == Mismatch::Cause::Missing;
        if (missing && lacking && hungEarlier(*lacking, issueOf(finding.parties.front())))
            return std::nullopt;

        std::vector<std::string> clauses;
        for (const Party& party : finding.parties) {
            const std::string subject =
                concat(ranksText(m_schedule, party.ranks), party.ranks.size() == 1 ? " issues " : " issue ");
            if (&party == lacking)
                clauses.push_back(subject + (mismatch.position == 0 ? "none" : "no more"));
            else if (clauses.size() < MostClauses)
                clauses.push_back(concat(subject, collectiveText(*issueOf(party).collective),
                                         whereText(m_document, issueOf(party).place())));
        }
        if (!mismatch.detail.empty())
            clauses.push_back(mismatch.detail);
        if (group.absent > 0) {
            clauses.push_back(concat("the group is ", counted(group.absent, "member"),
                                     " short, and nothing like it is used by ", ranksText(m_schedule, group.suspects)));
        }
        constexpr std::string_view Causes[] = {"is missing on some ranks", "differs in kind", "differs in dtype",
                                               "differs in size", "differs in its reduction or source"};
        finding.message =
            concat("Collective ", withCommas(mismatch.position + std::uint64_t{1}), " of ", groupText(mismatch.group),
                   " ", Causes[static_cast<std::size_t>(mismatch.cause)], ": ", join(clauses, "; "), ".");

        std::vector<std::string> assumptions;
        if (missing && lacking && m_schedule.ranks[lacking->ranks.front()].runs.end == RecordedRuns::End::Unfinished)
            assumptions.push_back(
                concat("the unfinished capture of ", ranksText(m_schedule, lacking->ranks), " has all that ran"));
        if (lacking && mismatch.position == 0 && !m_schedule.membersRecorded)
            assumptions.push_back(
                concat("the group includes ", ranksText(m_schedule, lacking->ranks),
                       group.name == WorldGroup ? ", as the default group does" : ", being short otherwise"));
        const bool certain = mismatch.cause == Mismatch::Cause::Kind ||
                             (!missing && group.name == WorldGroup && areInStep(finding.parties));
        finding = completed(std::move(finding), std::move(assumptions));
        if (certain)
            finding.severity = Severity::Error;
        return finding;
    }

private:
    [[nodiscard]] const Issue& issueOf(const Party& party) const
    {
        return m_schedule.ranks[party.ranks.front()].issues[party.issue];
    }

    /// Whether they meet in the same run of the same compilation, so that the assumed order does not pair them.
    [[nodiscard]] bool areInStep(const std::vector<Party>& parties) const
    {
        const Issue& first = issueOf(parties.front());
        return std::all_of(parties.begin(), parties.end(), [&](const Party& party) {
            return party.issue != NoIndex && issueOf(party).run == first.run &&
                   m_document.graphs[issueOf(party).graph].info.compileId ==
                       m_document.graphs[first.graph].info.compileId;
        });
    }

    [[nodiscard]] std::string groupText(Index group) const
    {
        return concat("group '", elided(m_schedule.groups[group].name, 44), "'");
    }

    [[nodiscard]] bool hungEarlier(const Party& lacking, const Issue& issue) const
    {
        return std::all_of(lacking.ranks.begin(), lacking.ranks.end(), [&](Index index) {
            const Sequence& runs = m_schedule.ranks[index].runs;
            return m_verdict.blockedAt[index] != NoIndex &&
                   (runs.end ? runs.end != RecordedRuns::End::Whole : runs.graphs.size() <= issue.run);
        });
    }

    /// The largest comes first, and those that lack the collective last.
    [[nodiscard]] std::vector<Party> partiesOf(const Mismatch& mismatch) const
    {
        std::vector<Party> parties;
        Party lacking{.group = mismatch.group};
        std::map<std::string, std::size_t> indices;
        for (const Group::Member member : m_schedule.groups[mismatch.group].members) {
            const Rank& rank = m_schedule.ranks[member.rank];
            if (const std::span<const Index> issues = m_schedule.issuesOf(member); mismatch.position < issues.size()) {
                const Index issue = issues[mismatch.position];
                const auto [entry, isNew] =
                    indices.try_emplace(collectiveText(*rank.issues[issue].collective), parties.size());
                (isNew ? parties.emplace_back(Party{{}, mismatch.group, issue}) : parties[entry->second])
                    .ranks.push_back(member.rank);
            } else if (!rank.openEnded) {
                lacking.ranks.push_back(member.rank);
            }
        }
        std::stable_sort(parties.begin(), parties.end(),
                         [](const Party& a, const Party& b) { return a.ranks.size() > b.ranks.size(); });
        if (!lacking.ranks.empty())
            parties.push_back(std::move(lacking));
        return parties;
    }

    [[nodiscard]] RankFinding completed(RankFinding finding, std::vector<std::string> assumptions) const
    {
        for (const Party& party : finding.parties) {
            if (party.issue != NoIndex)
                finding.places.push_back(issueOf(party).place());
        }
        if (!m_schedule.membersRecorded)
            assumptions.emplace_back("ranks that use one name are in one group");
        if (!m_orderRecorded)
            assumptions.emplace_back("each graph ran once, forward graphs in the order of the file and then backward "
                                     "graphs in reverse");
        finding.severity = assumptions.empty() ? Severity::Error : Severity::Warning;
        if (!assumptions.empty()) {
            finding.assumptionAt = finding.message.size() + 1;
            finding.message += concat(
                " This assumes that ", join(assumptions, ", and that "), ".",
                m_schedule.membersRecorded && m_orderRecorded ? "" : " fxlens.capture records members and runs.");
        }
        return finding;
    }

    const Document& m_document;
    const Schedule& m_schedule;
    const Verdict& m_verdict;
    bool m_orderRecorded;
};

void addNotes(const Document& document, const Schedule& schedule, std::vector<RankFinding>& findings)
{
    const auto note = [&](std::string message) -> RankFinding& {
        return findings.emplace_back(RankFinding{.code = "ranks-unchecked", .message = std::move(message)});
    };
    const auto nameOf = [&](Place place) {
        return concat(elided(document.graphs[place.graph].name(place.node), 60), whereText(document, place));
    };
    if (const std::optional<Place> place = schedule.unmatched) {
        note(concat("Sends, receives and collectives that do not name their group are not matched across ranks. The "
                    "first is ",
                    nameOf(*place), "."))
            .places = {*place};
    }
    if (const std::optional<Place> place = schedule.conditional) {
        note(concat("A branch or loop decides whether ", nameOf(*place),
                    " runs, so its rank is not checked from there on."))
            .places = {*place};
    }
    if (schedule.tooLong)
        note(concat("Only the first ", withCommas(MostSteps / schedule.ranks.size()),
                    " issues and waits of each rank are checked."));
    const auto ambiguous =
        std::find_if(schedule.groups.begin(), schedule.groups.end(), [](const Group& each) { return each.ambiguous; });
    if (ambiguous != schedule.groups.end()) {
        note(concat("More ranks use the name '", elided(ambiguous->name, 44),
                    "' than its group has members, so such "
                    "groups are not checked. fxlens.capture records the members."));
    }
}

} // namespace

std::vector<RankFinding> findingsOf(const Document& document, const Schedule& schedule, const Verdict& verdict)
{
    const Writer writer(document, schedule, verdict);
    std::vector<RankFinding> findings;
    for (const Deadlock& deadlock : verdict.deadlocks)
        findings.push_back(writer.describe(deadlock));
    for (const Mismatch& mismatch : verdict.mismatches) {
        if (std::optional<RankFinding> finding = writer.describe(mismatch))
            findings.push_back(std::move(*finding));
    }
    addNotes(document, schedule, findings);
    return findings;
}

} // namespace fxlens::ranks
