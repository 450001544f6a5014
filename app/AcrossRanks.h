#pragma once

#include "app/Input.h"

namespace fxlens {

namespace ranks {
struct RankReport;
}

/// What `cycles` and `check` say about a document with several ranks. For any other it says nothing.
class AcrossRanks
{
public:
    /// Checks the ranks if `wanted`, and adds the findings to the top-level ones of `results`.
    AcrossRanks(const Input& input, bool wanted, Json& results);

    /// Prints the classes of ranks, and the findings with the source line of each collective.
    void print() const;
    void count(std::map<Severity, std::size_t>& counts) const;

    /// The fields of a thousand ranks do not fit in memory together, so this prints the graphs that `results` has by
    /// now, and drops them.
    void printGraphsEarly(Json& results);
    /// As printJson, for what is left.
    void printRest(Json results) const;

private:
    const Input& m_input;
    std::shared_ptr<const ranks::RankReport> m_report;
    bool m_printing = false;
};

} // namespace fxlens
