#include "core/lenses/sharding/PlanFile.h"

#include "core/base/Error.h"
#include "core/io/InputFile.h"
#include "core/io/json/JsonTree.h"
#include "core/torch/dtensor/plan/Plan.h"

#include <nlohmann/json.hpp>

namespace fxlens {
namespace {

using namespace sharding;

std::string jsonString(std::string_view text)
{
    return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// JsonTree keeps the order of keys, repeated ones too, and this adds the lines that it lacks.
class PlanReader
{
public:
    explicit PlanReader(std::string_view text)
        : m_text(text)
    {
    }

    ShardingPlan read(const std::vector<MeshDimension>& otherMesh)
    {
        checkSyntax();
        const JsonTree tree(m_text);
        const JsonItem root = tree.root();
        if (!root.isObject() || (!root["mesh"] && !root["placements"]))
            throw Error(R"(it is not a sharding plan, which has "mesh" and "placements")", 1);
        ShardingPlan plan{otherMesh};
        within("mesh", [&] {
            if (root["mesh"])
                plan.mesh = meshFrom(root["mesh"]);
            return plan.mesh.empty() && !root["mesh"] ? R"("mesh" is missing)" : meshError(plan.mesh);
        });
        within("devices_per_host", [&] {
            if (const JsonItem devices = root["devices_per_host"])
                plan.devicesPerHost = devices.integer();
            return planError(plan);
        });
        for (const JsonItem item : object(root, "placements")) {
            within(item.key(), [&] {
                plan.placements.push_back({std::string(item.key()), placementsFrom(item)});
                return ruleError(plan.placements.back(), plan.mesh.size());
            });
        }
        for (const JsonItem item : object(root, "rules")) {
            within(item.key(), [&] {
                plan.rules.push_back({std::string(item.key()), std::string(item.string())});
                return ruleError(plan.rules.back());
            });
        }
        if (const std::string error = planError(plan); !error.empty())
            throw Error(error);
        return plan;
    }

private:
    [[nodiscard]] std::size_t lineAt(std::size_t position) const
    {
        return position == m_text.npos
                   ? 0
                   : 1 + static_cast<std::size_t>(std::ranges::count(m_text.substr(0, position), '\n'));
    }

    void checkSyntax() const
    {
        try {
            const auto keepNothing = [](int, nlohmann::json::parse_event_t, nlohmann::json&) { return false; };
            [[maybe_unused]] const auto nothing = nlohmann::json::parse(m_text, keepNothing);
        } catch (const nlohmann::json::parse_error& error) {
            throw Error(error.byte > m_text.size() ? "the plan is cut off" : "the plan is not valid JSON",
                        lineAt(std::max<std::size_t>(error.byte, 1) - 1));
        } catch (const nlohmann::json::out_of_range&) {
            throw Error("a number in the plan is too large");
        }
    }

    /// Blames the line of `key` if `read` throws or returns a cause.
    template <typename Read>
    void within(std::string_view key, const Read& read) const
    {
        std::string cause;
        try {
            cause = read();
        } catch (const Error& error) {
            cause = error.what();
        }
        if (!cause.empty())
            throw Error(cause, lineAt(m_text.find(jsonString(key))));
    }

    [[nodiscard]] JsonItem object(const JsonItem& root, std::string_view key) const
    {
        within(key,
               [&] { return !root[key] || root[key].isObject() ? "" : concat("\"", key, "\" must be an object"); });
        return root[key];
    }

    static std::vector<MeshDimension> meshFrom(const JsonItem& item)
    {
        if (!item.isObject() || !item["dims"] || item["dims"].isObject())
            throw Error(R"("mesh" must be like {"dims": [{"name": "tp", "size": 4}]})");
        std::vector<MeshDimension> mesh;
        for (const JsonItem dimension : item["dims"]) {
            if (!dimension.isObject() || !dimension["size"].isInteger())
                throw Error(R"(each mesh dimension needs a whole number for "size")");
            mesh.push_back({std::string(dimension["name"].stringOrEmpty()), dimension["size"].integer()});
        }
        return mesh;
    }

    static std::vector<std::string> placementsFrom(const JsonItem& item)
    {
        std::vector<std::string> placements;
        if (item.isString() || item.isObject())
            throw Error(
                concat("'", elided(item.key(), 80), R"x(' needs a list of placements, such as ["R", "S(0)"])x"));
        for (const JsonItem placement : item)
            placements.emplace_back(placement.isString() ? placement.string() : "?");
        return placements;
    }

    std::string_view m_text;
};

} // namespace

ShardingPlan parsePlan(std::string_view text, const std::vector<MeshDimension>& otherMesh)
{
    constexpr std::size_t MostBytes = std::size_t{16} << 20;
    if (text.size() > MostBytes)
        throw Error(concat("the plan is larger than ", formatBytes(MostBytes), ", which is the limit"));
    consume(text, "\xEF\xBB\xBF");
    return PlanReader(text).read(otherMesh);
}

ShardingPlan readPlan(const std::string& path, const std::vector<MeshDimension>& otherMesh)
{
    try {
        return parsePlan(InputFile(path).readAll({}), otherMesh);
    } catch (const Error& error) {
        throw Error(error.what(), error.line(), path);
    }
}

std::string planText(const ShardingPlan& plan)
{
    const auto object = [](const std::vector<std::string>& members) {
        return members.empty() ? "{}" : concat("{\n    ", join(members, ",\n    "), "\n  }");
    };
    std::vector<std::string> dimensions;
    for (const auto& [name, size] : plan.mesh)
        dimensions.push_back(concat(R"({"name": )", jsonString(name), R"(, "size": )", std::to_string(size), "}"));
    std::vector<std::string> placements;
    for (PlacementRule rule : plan.placements) {
        std::ranges::transform(rule.placements, rule.placements.begin(), jsonString);
        placements.push_back(concat(jsonString(rule.pattern), ": [", join(rule.placements, ", "), "]"));
    }
    std::vector<std::string> rules;
    for (const auto& [target, equation] : plan.rules)
        rules.push_back(concat(jsonString(target), ": ", jsonString(equation)));
    return concat("{\n  \"mesh\": {\"dims\": [", join(dimensions, ", "), "]},\n",
                  plan.devicesPerHost == ShardingPlan().devicesPerHost
                      ? ""
                      : concat("  \"devices_per_host\": ", std::to_string(plan.devicesPerHost), ",\n"),
                  "  \"placements\": ", object(placements), rules.empty() ? "" : ",\n  \"rules\": " + object(rules),
                  "\n}\n");
}

} // namespace fxlens
