#include "core/lenses/compat/CompatLens.h"

#include "core/base/Text.h"
#include "core/graph/Nested.h"
#include "core/lenses/compat/Gates.h"

#include <nlohmann/json.hpp>

namespace fxlens {
namespace {

using UseList = std::vector<const OperatorUse*>;

/// The cache's `T`, in a form that a report can keep after the cache is gone.
template <typename T, typename Make>
std::shared_ptr<const T> cached(GraphCache& cache, Make make)
{
    return cache.get<std::shared_ptr<const T>>([&] { return std::make_shared<const T>(make()); });
}

std::optional<Version> torchFor(const TargetSettings& target, const GraphInfo& info)
{
    const std::string torch = withProducer(target, info).torch;
    return torch.empty() ? measuredTorchVersions().back().release(3) : Version::parse(torch);
}

void sortOperators(CompatResult& result)
{
    VersionSet needed = 0;
    if (const auto index = result.torch ? measuredIndexOf(*result.torch) : std::nullopt) {
        result.measuredOn = &measuredTorchVersions()[*index];
        needed = VersionSet{1} << *index;
    } else if (result.torch) {
        needed = neighboursOf(*result.torch);
    }
    for (const OperatorUse& use : result.uses->operators) {
        if (use.versions == 0)
            result.unknown.push_back(&use);
        else if ((use.versions & needed) != needed)
            (result.measuredOn ? result.missing : result.missingNearby).push_back(&use);
    }
}

Finding unknownFinding(const UseList& unknown)
{
    constexpr std::size_t Named = 3;
    Finding finding{"unknown-operator"};
    std::vector<std::string> names;
    for (const OperatorUse* use : unknown) {
        finding.nodes.push_back(use->nodes.front());
        if (names.size() < Named)
            names.push_back(elided(use->target, 80));
    }
    finding.message = concat("The version table does not cover ", counted(unknown.size(), "operator"), ": ",
                             join(names, ", "), unknown.size() > Named ? ", …" : "");
    return finding;
}

std::vector<Finding> findingsFor(const CompatResult& result, const TargetSettings& target)
{
    if (!result.torch) {
        return {{"bad-version", Severity::Warning,
                 concat("'", printable(elided(target.torch, 60)), "' is not a valid torch version")}};
    }
    const bool chosen = !target.torch.empty();
    const std::string torch = "torch " + result.torch->text();
    std::vector<Finding> findings;
    for (const OperatorUse* use : result.missing) {
        findings.push_back({"missing-operator", chosen ? Severity::Error : Severity::Note,
                            concat(torch, " lacks ", use->target, ", which was found in ", versionsText(use->versions)),
                            use->nodes});
    }
    if (!chosen)
        return findings;

    for (const OperatorUse* use : result.missingNearby) {
        findings.push_back({"operator-may-be-missing", Severity::Warning,
                            concat(torch, " was not measured and may lack ", use->target, ", which was found only in ",
                                   versionsText(use->versions)),
                            use->nodes});
    }
    if (!result.measuredOn && !result.uses->operators.empty()) {
        findings.push_back({"unmeasured-version", Severity::Note,
                            concat("The operators of ", torch,
                                   " are unknown; the nearest measured: ", versionsText(neighboursOf(*result.torch)))});
    }
    if (!result.unknown.empty())
        findings.push_back(unknownFinding(result.unknown));
    return findings;
}

std::string operatorSummary(const CompatResult& result, const TargetSettings& target)
{
    if (!result.torch || result.uses->operators.empty() || (target.torch.empty() && result.missing.empty()))
        return {};
    const std::string torch = "torch " + result.torch->text();
    if (!result.missing.empty())
        return concat(torch, " lacks ", counted(result.missing.size(), "operator"));
    if (!result.missingNearby.empty())
        return concat(torch, " may lack ", counted(result.missingNearby.size(), "operator"));
    if (!result.measuredOn || result.unknown.size() == result.uses->operators.size())
        return "operators unknown for " + torch;
    return concat(torch, result.uses->complete ? " has every operator" : " has every known operator");
}

std::string summaryOf(const CompatResult& result, const TargetSettings& target)
{
    std::string summary = operatorSummary(result, target);
    if (const std::size_t count = result.transforms->nodes().size(); count > 0)
        summary += concat(summary.empty() ? "" : ", ", counted(count, "node"), " under functorch");
    return summary;
}

/// Each stack of transforms has a hue. Those past the last hue share it.
void shadeTransforms(const Transforms& transforms, Marks& marks)
{
    constexpr std::array Hues{Hue::Blue, Hue::Green, Hue::Purple, Hue::Sky, Hue::Yellow};
    std::map<NestingId, std::uint8_t> categories;
    Tally tally{.noun = "transformed node"};
    tally.amounts.reserve(transforms.nodes().size());
    marks.badges.reserve(marks.badges.size() + transforms.nodes().size());
    for (const auto& [node, nesting] : transforms.nodes()) {
        tally.amounts.emplace_back(node, 1);
        if (marks.categories[node] != Marks::NoCategory)
            continue;
        const auto [entry, isNew] = categories.try_emplace(nesting);
        if (isNew) {
            if (categories.size() <= Hues.size())
                marks.legend.push_back({"Under " + transforms.name(nesting), Hues[categories.size() - 1]});
            else
                marks.legend.back().label = "Under other transforms";
            entry->second = static_cast<std::uint8_t>(marks.legend.size() - 1);
        }
        marks.categories[node] = entry->second;
        marks.badges.push_back({node, transforms.name(nesting), marks.legend[entry->second].hue});
    }
    marks.tallies.push_back(std::move(tally));
}

void shadeOperators(const UseList& uses, const Category& category, const std::string& badge, Marks& marks)
{
    Tally tally{.noun = badge + " call"};
    for (const OperatorUse* use : uses) {
        for (const NodeId node : use->nodes) {
            marks.categories[node] = static_cast<std::uint8_t>(marks.legend.size());
            marks.badges.push_back({node, badge, category.hue});
            tally.amounts.emplace_back(node, 1);
        }
    }
    marks.legend.push_back(category);
    marks.tallies.push_back(std::move(tally));
}

/// A node that is both missing and under a transform shows as missing.
Marks marksFor(const Graph& graph, const CompatResult& result, const TargetSettings& target)
{
    const bool doubtful = !target.torch.empty() && !result.missingNearby.empty();
    if (result.missing.empty() && !doubtful && result.transforms->nodes().empty())
        return {};
    Marks marks{.legendTitle = "Compatibility"};
    marks.categories.assign(graph.nodeCount(), Marks::NoCategory);
    if (!result.missing.empty())
        shadeOperators(result.missing, {"Missing from torch " + result.torch->text(), Hue::Red}, "missing", marks);
    if (doubtful)
        shadeOperators(result.missingNearby, {"May be missing", Hue::Orange}, "doubtful", marks);
    if (!result.transforms->nodes().empty())
        shadeTransforms(*result.transforms, marks);
    return marks;
}

Json targetsJson(const UseList& uses)
{
    Json targets = Json::array();
    for (const OperatorUse* use : uses)
        targets.push_back(use->target);
    return targets;
}

Json versionJson(const Version* version)
{
    return version ? Json(version->text()) : Json();
}

} // namespace

void CompatResult::writeJson(const Graph& graph, Json& object) const
{
    object["torch"] = versionJson(torch ? &*torch : nullptr);
    object["measured_on"] = versionJson(measuredOn);
    object["missing"] = measuredOn ? targetsJson(missing) : Json();
    object["missing_nearby"] = targetsJson(missingNearby);
    object["unknown"] = targetsJson(unknown);
    object["min_torch"] = versionJson(uses->oldestTorch);
    object["operators_complete"] = uses->complete;
    auto& byNode = (object["transforms"] = Json::object()).get_ref<Json::object_t&>();
    byNode.reserve(transforms->nodes().size());
    for (const auto& [node, nesting] : transforms->nodes()) {
        if (isOwn(graph, node)) // appending directly, because operator[] searches all keys
            byNode.emplace_back(graph.name(node), transforms->name(nesting));
    }
}

Report runCompatLens(const LensInput& input)
{
    const Graph& graph = input.graph();
    const TargetSettings& target = input.settings.target;
    const auto result = std::make_shared<CompatResult>();
    result->uses =
        cached<OperatorUses>(input.cache, [&] { return findOperatorUses(input.document, input.graphIndex); });
    result->transforms = cached<Transforms>(input.cache, [&] { return Transforms(input.document, input.graphIndex); });
    result->torch = torchFor(target, graph.info);
    sortOperators(*result);
    std::vector<Finding> findings = findingsFor(*result, target);
    for (Finding& finding : findings)
        finding.isToldInside = !finding.nodes.empty() &&
                               std::ranges::none_of(finding.nodes, [&](NodeId node) { return isOwn(graph, node); });
    return {summaryOf(*result, target), std::move(findings), marksFor(graph, *result, target), result};
}

std::string versionsText(VersionSet versions)
{
    const std::span<const Version> measured = measuredTorchVersions();
    const auto has = [&](std::size_t index) { return index < measured.size() && (versions >> index & 1) != 0; };
    std::vector<std::string> runs;
    for (std::size_t index = 0; index < measured.size(); ++index) {
        if (!has(index))
            continue;
        const std::size_t first = index;
        while (has(index + 1))
            ++index;
        runs.push_back(measured[first].series().text());
        if (index > first)
            runs.back() += concat(index == first + 1 ? ", " : " to ", measured[index].series().text());
    }
    return join(runs, ", ");
}

} // namespace fxlens
