#pragma once

#include "core/run/Sequence.h"
#include "core/torch/c10d/Program.h"

namespace fxlens::ranks {

/// A node of a document.
struct Place {
    std::size_t graph = 0;
    NodeId node;
    friend auto operator<=>(const Place&, const Place&) = default;
};

/// A rank starts a collective.
struct Issue {
    const Collective* collective = nullptr;
    Index graph = 0;
    Index run = 0;      ///< Into Sequence::graphs.
    Index use = 0;      ///< Into Rank::uses.
    Index position = 0; ///< Among this rank's collectives on the group, from 0.

    [[nodiscard]] Place place() const { return {graph, collective->node}; }
};

/// A rank blocks until a collective has ended.
struct Wait {
    Index issue = 0;
    Index issuedBefore = 0; ///< How many the rank has started by then.
};

/// A rank's part in a process group.
struct GroupUse {
    std::string name;
    const std::vector<std::int64_t>* recordedMembers = nullptr;
    std::vector<Index> issues;
    Index group = 0; ///< Into Schedule::groups.
};

struct Rank {
    Sequence runs;
    std::vector<Issue> issues;
    std::vector<Wait> waits;
    std::vector<GroupUse> uses; ///< In order of first use.
    bool openEnded = false;     ///< It may go on to any collective after the last that is listed.
};

struct Group {
    struct Member {
        Index rank = 0;      ///< Into Schedule::ranks.
        Index use = NoIndex; ///< None if it never uses the group.
    };

    std::string name;
    std::vector<Member> members; ///< Of the ranks that were opened, in order.
    Index length = 0;            ///< The most collectives that any member issues.
    std::size_t absent = 0;      ///< Further members that never use it. They are among the suspects.
    std::vector<Index> suspects;
    bool ambiguous = false; ///< More ranks use its name than it has members, so it is not checked.
};

/// What every rank of a job issues and waits for, in order. It points into its document.
struct Schedule {
    Programs programs;
    std::vector<Rank> ranks;
    std::vector<Group> groups;
    bool membersRecorded = false;

    // The first of each thing that cannot be checked.
    std::optional<Place> unmatched;   ///< A send, a receive, or a collective that does not tell its group.
    std::optional<Place> conditional; ///< A collective in a branch or loop. Its rank is open-ended there.
    bool tooLong = false;             ///< Some ranks are open-ended because of MostSteps.

    /// What a member issues on its group, as indices into its rank's issues.
    [[nodiscard]] std::span<const Index> issuesOf(Group::Member member) const
    {
        return member.use == NoIndex ? std::span<const Index>() : ranks[member.rank].uses[member.use].issues;
    }
};

/// Issues, waits and calls over all ranks, each of which has an equal share.
constexpr std::size_t MostSteps = 16'000'000;

/// It has no ranks unless the document has several. Linear in the distinct graphs and in the steps.
[[nodiscard]] Schedule scheduleOf(const Document& document, std::size_t runsAgo = 0);

/// The name that PyTorch gives the default group, which holds every rank.
constexpr std::string_view WorldGroup = "0";

/// Makes the groups of a schedule from its ranks' uses of them.
///
/// A capture lists the members. In a log they are the ranks that use the name, and a rank that never does is a member
/// only on evidence: the group is the default one; or it is smaller than a `group_size` argument or than its peers on
/// the same mesh dimension, and the rank has no group on that dimension.
void findGroups(Schedule& schedule);

/// Equal for ranks that issue the same kinds of collective, on groups that correspond.
[[nodiscard]] std::uint64_t patternOf(const Rank& rank);

} // namespace fxlens::ranks
