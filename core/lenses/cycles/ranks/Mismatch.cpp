#include "core/lenses/cycles/ranks/Mismatch.h"

#include "core/base/Text.h"

#include <algorithm>
#include <set>

namespace fxlens::ranks {
namespace {

using Cause = Mismatch::Cause;
using Count = Collective::Count;

/// What each member issues in one place of its group, or null.
using Members = std::vector<const Collective*>;

/// Takes in a value, and says whether it contradicts the one that is known.
template <typename T>
bool contradicts(const T*& known, const T& value)
{
    if (value == T())
        return false;
    if (!known)
        known = &value;
    return *known != value;
}

std::optional<Mismatch> disagreement(const Members& members)
{
    const std::string_view* kind = nullptr;
    const std::string* option = nullptr;
    std::vector<std::pair<const std::string*, const Count*>> tensors;
    for (const Collective* member : members) {
        if (member && contradicts(kind, member->kind))
            return Mismatch{.cause = Cause::Kind};
    }
    for (const Collective* member : members) {
        if (!member)
            continue;
        if (tensors.empty())
            tensors.resize(member->tensors.size());
        if (!member->tensors.empty() && member->tensors.size() != tensors.size())
            return Mismatch{.cause = Cause::Size, .detail = "they pass different numbers of tensors"};
        for (std::size_t index = 0; index < member->tensors.size(); ++index) {
            const bool inDtype = contradicts(tensors[index].first, member->tensors[index].dtype);
            if (inDtype || contradicts(tensors[index].second, member->tensors[index].elements))
                return Mismatch{.cause = inDtype ? Cause::Dtype : Cause::Size,
                                .detail =
                                    tensors.size() > 1 ? concat("tensor ", std::to_string(index + 1), " differs") : ""};
        }
        if (contradicts(option, member->option))
            return Mismatch{.cause = Cause::Option};
    }
    return std::nullopt;
}

/// The place of each member that was opened among all `size` of them. Empty if that is not known.
std::vector<std::size_t> placesOf(const Schedule& schedule, const Group& group, std::size_t size)
{
    const auto user = std::find_if(group.members.begin(), group.members.end(),
                                   [](Group::Member member) { return member.use != NoIndex; });
    const std::vector<std::int64_t>* recorded = schedule.ranks[user->rank].uses[user->use].recordedMembers;
    std::vector<std::size_t> places;
    for (const Group::Member member : group.members) {
        const std::int64_t rank = schedule.ranks[member.rank].runs.rank;
        std::size_t place = size;
        if (recorded)
            place = static_cast<std::size_t>(std::lower_bound(recorded->begin(), recorded->end(), rank) -
                                             recorded->begin());
        else if (group.name == WorldGroup)
            place = static_cast<std::size_t>(rank);
        else if (group.members.size() == size)
            place = places.size();
        if (place >= size)
            return {};
        places.push_back(place);
    }
    return places;
}

/// Whether what each member of an `all_to_all_single` sends to another is what that one expects.
std::optional<Mismatch> unequalExchange(const Schedule& schedule, const Group& group, const Members& members)
{
    std::size_t size = 0;
    for (const Collective* member : members) {
        for (const std::size_t listed : {member ? member->sends.size() : 0, member ? member->receives.size() : 0}) {
            if (listed > 0 && size > 0 && listed != size)
                return Mismatch{.cause = Cause::Size,
                                .detail = "their split sizes are for different numbers of members"};
            size = std::max(size, listed);
        }
    }
    const auto part = [size](const Collective& member, const std::vector<Count>& parts, std::size_t place) -> Count {
        const Count whole = member.tensors.empty() ? std::nullopt : member.tensors[0].elements;
        return !parts.empty() ? parts[place] : whole ? Count(*whole / static_cast<std::int64_t>(size)) : std::nullopt;
    };
    const auto rankText = [&](std::size_t member) {
        return "rank " + std::to_string(schedule.ranks[group.members[member].rank].runs.rank);
    };
    const std::vector<std::size_t> places = size == 0 ? std::vector<std::size_t>() : placesOf(schedule, group, size);
    for (std::size_t from = 0; from < places.size(); ++from) {
        for (std::size_t to = 0; to < places.size() && members[from]; ++to) {
            const Count sent = part(*members[from], members[from]->sends, places[to]);
            const Count expected = members[to] ? part(*members[to], members[to]->receives, places[from]) : std::nullopt;
            if (sent && expected && sent != expected)
                return Mismatch{.cause = Cause::Size,
                                .detail = concat(rankText(from), " sends ", counted(*sent, "element"), " to ",
                                                 rankText(to), ", which expects ", std::to_string(*expected))};
        }
    }
    return std::nullopt;
}

} // namespace

std::optional<Mismatch> firstMismatch(const Schedule& schedule, Index index)
{
    const Group& group = schedule.groups[index];
    std::set<Members> exchanges; // that are known to agree, since a graph may run many times
    Members members;
    for (Index position = 0; position < group.length; ++position) {
        bool missing = group.absent > 0;
        members.clear();
        for (const Group::Member member : group.members) {
            const Rank& rank = schedule.ranks[member.rank];
            const std::span<const Index> issues = schedule.issuesOf(member);
            members.push_back(position < issues.size() ? rank.issues[issues[position]].collective : nullptr);
            missing |= !members.back() && !rank.openEnded;
        }
        const bool twins = std::all_of(members.begin(), members.end(), [&](auto each) { return each == members[0]; });
        const bool uneven = std::any_of(members.begin(), members.end(),
                                        [](const Collective* each) { return each && !each->sends.empty(); });
        std::optional<Mismatch> mismatch = twins ? std::nullopt : disagreement(members);
        if (!mismatch && uneven && exchanges.insert(members).second)
            mismatch = unequalExchange(schedule, group, members);
        if (mismatch || missing) {
            Mismatch found = std::move(mismatch).value_or(Mismatch());
            found.group = index;
            found.position = position;
            return found;
        }
    }
    return std::nullopt;
}

} // namespace fxlens::ranks
