#include "core/lenses/LensRow.h"
#include "core/lenses/allowlist/AllowlistLens.h"
#include "core/torch/dynamo/PythonNames.h"

#include <set>

namespace fxlens {
namespace {

using namespace dynamo;

/// The module to import before `name` can be spelt.
std::string moduleOf(const RuleSet& rules, std::string_view name)
{
    for (const std::string_view part : {"torch.Tensor", "torch.ops", "torch._C", "torch._VF"}) {
        if (isWithin(name, part))
            return "torch";
    }
    std::string_view module = ownerOf(name);
    // Outside the table, only its capital letter tells a class from a module.
    const auto isClass = [](std::string_view part) { return part.front() >= 'A' && part.front() <= 'Z'; };
    while (!rules.isNamespace(module) && contains(module, ".") && isClass(afterLast(module, '.')))
        module = ownerOf(module);
    return std::string(module);
}

/// Calls `function` on each name: a line for each, or a loop where a namespace has many.
std::string calls(std::string_view function, const std::vector<std::string_view>& names)
{
    constexpr std::size_t FewNames = 8;
    constexpr std::size_t LineWidth = 100;
    std::map<std::string_view, std::vector<std::string_view>> bySpace;
    for (const std::string_view name : names)
        bySpace[ownerOf(name)].push_back(afterLast(name, '.'));

    std::string text;
    for (const auto& [space, members] : bySpace) {
        if (members.size() <= FewNames) {
            for (const std::string_view member : members)
                text += concat(function, "(", space, ".", member, ")\n");
            continue;
        }
        text += "for name in \"\"\"";
        std::size_t column = LineWidth;
        for (const std::string_view member : members) {
            const bool wraps = column + member.size() >= LineWidth;
            text += concat(wraps ? "\n    " : " ", member);
            column = member.size() + (wraps ? 4 : column + 1);
        }
        text += concat("\n\"\"\".split():\n    ", function, "(getattr(", space, ", name))\n");
    }
    return text;
}

/// A pattern for fnmatch, which also knows character classes.
std::string fnmatchLiteral(std::string_view glob)
{
    std::string pattern;
    for (const char c : glob)
        pattern += c == '[' ? "[[]" : std::string(1, c);
    return pythonString(pattern);
}

std::string disableFunction(const std::vector<AllowlistEdit>& edits, std::set<std::string>& modules)
{
    constexpr std::string_view Disable = "module.forward = torch.compiler.disable(module.forward)\n";
    const std::string head = "def disable_modules(model):\n"
                             "    \"\"\"Call this on the model before torch.compile.\"\"\"\n";
    std::vector<std::string> items;
    if (std::all_of(edits.begin(), edits.end(), [](const auto& edit) {
            return edit.action == AllowlistAction::Disable && !isGlob(edit.pattern);
        })) {
        for (const AllowlistEdit& edit : edits)
            items.push_back(pythonString(edit.pattern));
        return concat(head, "    for path in [", join(items, ", "), "]:\n",
                      "        module = model.get_submodule(path)\n        ", Disable);
    }
    modules.insert("fnmatch");
    for (const AllowlistEdit& edit : edits) {
        const bool disables = edit.action == AllowlistAction::Disable;
        items.push_back(concat("(", fnmatchLiteral(edit.pattern), disables ? ", True)" : ", False)"));
        if (!disables)
            items.push_back(concat("(", fnmatchLiteral(edit.pattern + ".*"), ", False)"));
    }
    return concat(head, "    rules = [", join(items, ", "), "]  # the last match wins\n",
                  "    for path, module in model.named_modules():\n",
                  "        matches = [disabled for glob, disabled in rules if fnmatch.fnmatchcase(path, glob)]\n",
                  "        if path and matches and matches[-1]:\n            ", Disable);
}

} // namespace

ScriptPart allowlistScript(const Allowlist& allowlist)
{
    std::set<std::string> modules;
    std::vector<std::string_view> allowed;
    std::vector<std::string_view> disallowed;
    for (const auto& [name, change] : allowlist.changes()) { // Allowlist rejects any name that is not dotted
        modules.insert({"torch._dynamo", moduleOf(allowlist.rules(), name)});
        if (change.allowed)
            allowed.push_back(name);
        if (change.disallowed)
            disallowed.push_back(name);
    }

    ScriptPart script;
    for (const auto& [edit, reason] : allowlist.rejected())
        script.statements +=
            concat("# Left out: ", actionName(edit.action), " ", pythonString(edit.pattern), "\n#   ", reason, "\n");
    script.statements += calls("torch._dynamo.allow_in_graph", allowed);
    script.statements += calls("torch._dynamo.disallow_in_graph", disallowed);
    if (!allowlist.moduleEdits().empty()) {
        modules.insert("torch");
        script.statements +=
            concat(script.statements.empty() ? "" : "\n\n", disableFunction(allowlist.moduleEdits(), modules));
    }
    for (const std::string& module : modules)
        script.imports.push_back("import " + module);
    return script;
}

} // namespace fxlens
