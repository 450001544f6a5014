#pragma once

#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

namespace fxlens::test {

/// A job in which ranks take steps until none can, written to be obviously right.
struct Simulation {
    struct Step {
        std::string group; ///< Empty for a wait.
        std::string type;
        int awaited = 0; ///< Which of the rank's collectives.
    };

    /// Every rank starts from one order that cannot hang. Then some of them get a few faults.
    explicit Simulation(std::mt19937& random);

    /// As `graphText` takes them.
    [[nodiscard]] std::string wordsOf(std::size_t rank) const;

    std::map<std::string, std::vector<std::int64_t>> groups;
    std::vector<std::vector<Step>> steps;

    std::vector<int> blockedAt;                    ///< For each rank, the wait at which it stays, or -1.
    std::set<std::size_t> deadlocked;              ///< The ranks that wait, through others, for themselves.
    std::map<std::string, std::size_t> mismatches; ///< The first position of a group at which its members differ.
    std::set<std::pair<std::size_t, std::size_t>> waitsFor;

private:
    void run();
    /// The types of the collectives on a group among a rank's first steps.
    [[nodiscard]] std::vector<std::string> issued(std::size_t rank, const std::string& group, std::size_t count) const;
    /// How many collectives of a group have ended when the ranks have taken these numbers of steps.
    [[nodiscard]] std::size_t ended(const std::string& group, const std::vector<std::size_t>& taken) const;
    /// The group and the position on it of one of a rank's collectives.
    [[nodiscard]] std::pair<std::string, std::size_t> locate(std::size_t rank, int collective) const;
};

} // namespace fxlens::test
