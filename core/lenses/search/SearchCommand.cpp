#include "core/lenses/search/SearchCommand.h"

#include "core/base/Error.h"
#include "core/base/ShellWord.h"
#include "core/lenses/LensRow.h"
#include "core/lenses/report/OrNull.h"
#include "core/lenses/search/PlanText.h"

#include <chrono>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <unistd.h>

namespace fxlens::search {
namespace {

template <std::int64_t Most>
void checkCount(const std::string& flag, const std::string& text)
{
    if (const std::int64_t count = toInteger(text).value_or(0); count < 1 || count > Most)
        throw Error(concat(flag, " must be a whole number from 1 to ", withCommas(Most), ", not '", text, "'"));
}

/// All that `step FILE --gpu ID` needs to give this plan.
std::vector<std::string> stepFlags(const Plan& plan, const Question& question)
{
    std::vector<std::string> flags;
    for (const GivenFlags::Value& given : question.flags.values) {
        const auto isOneOf = [&](std::initializer_list<std::string_view> names) {
            return std::ranges::count(names, given.name) > 0;
        };
        if (isOneOf({"--workspace", "--graph", "--runs-ago", "--plan"}) ||
            (!plan.mesh->split && isOneOf({"--mesh", "--preset"})))
            flags.insert(flags.end(), {given.name, given.text});
    }
    const std::vector<std::string> own = plan.flags(question.settings);
    flags.insert(flags.end(), own.begin(), own.end());
    return flags;
}

Json planJson(const Plan& plan, const Result& result, const Question& question)
{
    return {{"flags", stepFlags(plan, question)},
            {"peak_bytes", plan.cost.peakBytes},
            {"seconds", plan.seconds()},
            {"samples_per_second", plan.samplesPerSecond()},
            {"tokens_per_second", result.tokensPerSample ? Json(throughputOf(plan, result)) : Json()}};
}

Json resultJson(const Result& result, const Question& question)
{
    Json fields = {{"engine", result.engine}, {"plans", Json::array()}};
    if (!result.engineNote.empty())
        fields["engine_note"] = result.engineNote;
    for (const Plan& plan : result.plans)
        fields["plans"].push_back(planJson(plan, result, question));
    fields["searched"] = result.searched;
    fields["complete"] = result.missing.empty();
    fields["limit_bytes"] = result.limit;
    fields["nearest"] = result.plans.empty() ? planJson(result.first(), result, question) : Json();
    fields["fewest_gpus"] = orNull(result.fewestGpus);
    fields["missing"] = result.missing;
    fields["assumed"] = result.first().mesh->assumed;
    fields["left_out"] = Json::array();
    for (const auto& [order, each] : result.leftOut)
        fields["left_out"].push_back({{"mesh", each.first}, {"reason", each.second}});
    return fields;
}

void addTable(Lines& lines, const std::vector<Plan>& plans, const Result& result)
{
    std::vector<Cells> rows{columnTitles(result)};
    for (const Plan& plan : plans)
        rows.push_back(cellsOf(plan, result));
    Lines table(rows.size());
    for (std::size_t column = 0; column < rows.front().size(); ++column) {
        if (std::all_of(rows.begin() + 1, rows.end(), [&](const Cells& row) { return row[column].empty(); }))
            continue;
        std::size_t width = 0;
        for (const Cells& row : rows)
            width = std::max(width, characterCount(row[column]));
        for (std::size_t row = 0; row < rows.size(); ++row) {
            const std::string& cell = rows[row][column];
            const std::string room(width - characterCount(cell), ' ');
            table[row] += column < FirstFigure ? concat("  ", cell, room) : concat("  ", room, cell);
        }
    }
    lines.insert(lines.end(), table.begin(), table.end());
}

Lines resultLines(const Result& result, const Question& question)
{
    constexpr std::size_t Rows = 10;
    const std::vector<Plan> plans = shortlist(result, Rows);
    Lines lines{headline(result, question.settings), ""};
    addTable(lines, plans, result);
    lines.emplace_back();
    for (std::string& remark : remarks(result))
        lines.push_back(std::move(remark));
    lines.push_back(effortText(result));
    if (result.plans.size() > plans.size())
        lines.back() += concat(" --json lists all ", withCommas(result.plans.size()), " of the front.");
    std::vector<std::string> words = stepFlags(plans.front(), question);
    std::ranges::transform(words, words.begin(), shellWord);
    lines.push_back("The first row, for `fxlens step` and `fxlens script`:");
    lines.push_back("  " + join(words, " "));
    return lines;
}

/// One line on a terminal, from the time that the search has come to feel long until it ends.
class ProgressLine
{
public:
    ProgressLine() = default;
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine()
    {
        if (m_isShown)
            std::fputs(Wipe, stderr);
    }

    void show(const Result& result)
    {
        if (!isatty(STDERR_FILENO) || std::chrono::steady_clock::now() - m_start < std::chrono::milliseconds(500))
            return;
        m_isShown = true;
        std::fprintf(stderr, "%s%s", Wipe, printable(elided(progressText(result), 79)).c_str());
    }

private:
    static constexpr const char* Wipe = "\r\x1b[K";
    std::chrono::steady_clock::time_point m_start = std::chrono::steady_clock::now();
    bool m_isShown = false;
};

void answerSearch(const Question& question, Answer& answer)
{
    const auto count = [&](const char* flag) { return toInteger(question.flags.find(flag).value_or("")); };
    const ShardingPlan& plan = question.settings.sharding.plan;
    if (!count("--gpus") && plan.mesh.empty())
        throw Error("a search needs the number of GPUs, such as --gpus 8");
    const std::string engine = question.flags.find("--engine").value_or("auto");
    ProgressLine progress;
    const Result result = findPlans(
        {.document = question.document,
         .graphIndex = question.graphs.size() == 1 ? question.graphs[0] : question.document.mainGraph(question.runsAgo),
         .settings = question.settings,
         .gpus = count("--gpus").value_or(sharding::degreesOf(plan).ranks()),
         .globalBatch = count("--global-batch"),
         .engine = engine == "auto"  ? compute::EngineChoice::Auto
                   : engine == "cpu" ? compute::EngineChoice::Cpu
                                     : compute::EngineChoice::Cuda,
         .progress = [&](const Result& soFar) { progress.show(soFar); }});
    if (question.wantsJson)
        answer.fields = resultJson(result, question);
    else
        answer.above = resultLines(result, question);
    answer.listsNotices = true;
}

} // namespace

ProgramCommand searchCommand()
{
    return {.id = "search",
            .purpose = "Find the fastest training plans that fit",
            .answer = answerSearch,
            .flags = {{.name = "--gpus", .value = "N", .help = "How many GPUs to use", .check = checkCount<MostGpus>},
                      {.name = "--global-batch",
                       .value = "N",
                       .help = "The samples in a step, on all GPUs together",
                       .check = checkCount<MostInGlobalBatch>}}};
}

} // namespace fxlens::search
