#include "core/torch/versions/VersionTable.h"

#include <nlohmann/json.hpp>
#include <set>
#include <unordered_map>

namespace fxlens {
namespace {

constexpr std::string_view TableText =
#include "resources/rules/operators-by-version.json.inc"
    ;

struct Table {
    std::vector<Version> versions;
    std::vector<CompileTrial> trials;
    std::vector<std::string> pythonFirst;
    std::unordered_map<std::string, VersionSet> operators; ///< By `name.overload` and by `name`.

    Table()
    {
        const auto table = nlohmann::json::parse(TableText);
        table.at("python_first").get_to(pythonFirst);
        for (const auto& version : table.at("versions"))
            versions.push_back(versionIn(version));
        for (const auto& trial : table.at("compile")) {
            trials.push_back(
                {versionIn(trial.at("torch")), versionIn(trial.at("python")), trial.at("error").get<std::string>()});
        }
        for (const auto& [mask, overloads] : table.at("operators").get_ref<const nlohmann::json::object_t&>()) {
            VersionSet set = 0;
            for (std::size_t index = 0; index < mask.size(); ++index)
                set |= mask[index] == '1' ? VersionSet{1} << index : 0;
            for (const auto& overload : overloads) {
                const auto& spelling = overload.get_ref<const std::string&>();
                operators[spelling] = set;
                operators[spelling.substr(0, spelling.find('.'))] |= set;
            }
        }
    }

    static Version versionIn(const nlohmann::json& text)
    {
        return Version::require(text.get_ref<const std::string&>(), "version in the operator table");
    }
};

const Table& table()
{
    static const Table parsed;
    return parsed;
}

} // namespace

std::span<const Version> measuredTorchVersions()
{
    return table().versions;
}

std::span<const CompileTrial> compileTrials()
{
    return table().trials;
}

VersionSet versionsWith(std::string_view atenOperator)
{
    const auto found = table().operators.find(std::string(atenOperator));
    return found == table().operators.end() ? 0 : found->second;
}

VersionSet versionsWithCallable(std::string_view name)
{
    const std::vector<std::string>& older = table().pythonFirst;
    return std::find(older.begin(), older.end(), name) == older.end() ? versionsWith(name) : 0;
}

bool standsFor(const Version& measured, const Version& torch)
{
    return measured.series() == torch.series() && torch >= torch.series();
}

std::optional<std::size_t> measuredIndexOf(const Version& torch)
{
    const std::span<const Version> versions = measuredTorchVersions();
    for (std::size_t index = 0; index < versions.size(); ++index) {
        if (standsFor(versions[index], torch))
            return index;
    }
    return std::nullopt;
}

VersionSet neighboursOf(const Version& torch)
{
    const std::span<const Version> versions = measuredTorchVersions();
    const auto next = std::upper_bound(versions.begin(), versions.end(), torch);
    const auto index = next - versions.begin();
    return (index > 0 ? VersionSet{1} << (index - 1) : 0) | (next != versions.end() ? VersionSet{1} << index : 0);
}

std::vector<std::string> knownTorchVersions()
{
    std::vector<std::string> names;
    for (const Version& version : measuredTorchVersions())
        names.push_back(version.release(3).text());
    return names;
}

std::vector<std::string> knownPythonVersions()
{
    std::set<Version> versions;
    for (const CompileTrial& trial : compileTrials())
        versions.insert(trial.python);
    std::vector<std::string> names;
    for (const Version& version : versions)
        names.push_back(version.text());
    return names;
}

} // namespace fxlens
