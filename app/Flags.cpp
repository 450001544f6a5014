#include "app/Flags.h"

#include "core/lenses/Lenses.h"
#include "core/settings/Gpus.h"

namespace fxlens {
namespace {

std::string checkedGpu(const std::string& id)
{
    std::vector<std::string> ids;
    for (const Gpu& gpu : knownGpus())
        ids.push_back(gpu.id);
    if (!findGpu(id))
        throw Error(concat("--gpu must be one of ", join(ids, ", "), ", not '", id, "'; for another, give --capacity"));
    return id;
}

void addPlanFlags(CLI::App& command, ShardingFlags& flags)
{
    const CLI::Validator given([](const std::string& text) { return text.empty() ? "it is empty" : ""; }, "");
    command.add_option("--plan", flags.plan, "A sharding plan")->type_name("PLAN.json")->check(given);
    command.add_option("--mesh", flags.mesh, "The plan's mesh")->type_name("dp=2,tp=4")->check(given);
    command.add_option("--preset", flags.presets, "Fill in a mesh dimension; repeatable")
        ->type_name("dp|fsdp|tp|sp[:DIM]")
        ->allow_extra_args(false);
    command.add_option("--compare", flags.compare, "Pin another plan to compare with")
        ->type_name("PLAN.json")
        ->check(given);
}

void addFusionFlags(CLI::App& command, Options& options)
{
    addText(
        command, "--fuser", "PRESET", [&](const std::string& name) { options.fuser = name; },
        "te, old, legacy, set_jit_legacy, nvfuser, nvf or inductor");
    command.add_option("--set", options.fuserSwitches, "One switch of a fuser, after the preset; repeatable")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
    addText(
        command, "--against", "PRESET", [&](const std::string& name) { options.comparedFuser = name; },
        "Mark the nodes that this preset groups otherwise");
}

} // namespace

void addInputFlags(CLI::App& command, Options& options)
{
    using compute::EngineChoice;
    addText(
        command, "--graph", "NAME|INDEX", [&](const std::string& graph) { options.graph = graph; },
        "One graph of the document");
    command.add_option("--runs-ago", options.runsAgo, "An earlier run, if the files hold several of one job")
        ->type_name("N");
    addChoice(command, "--engine", options.engine,
              {{"auto", EngineChoice::Auto}, {"cpu", EngineChoice::Cpu}, {"cuda", EngineChoice::Cuda}},
              "Where the lenses compute");
    command.add_option("--workspace", options.workspace, "Start from a workspace's settings and view")->type_name("W");
}

void addSettingsFlags(CLI::App& command, Options& options)
{
    addPlanFlags(command, options.sharding);
    command.add_option("--dep", options.dependencies, "NODE must run after NEEDED; repeatable")
        ->type_name("NODE:NEEDED")
        ->allow_extra_args(false);
    command.add_option("--merge", options.merges, "Try these nodes as one kernel or partition; repeatable")
        ->type_name("A,B,C")
        ->allow_extra_args(false);
    command.add_option("--symbol", options.symbols, "A value for a symbolic size; repeatable")
        ->type_name("s0=128")
        ->allow_extra_args(false);
    addText(
        command, "--gpu", "ID", [&](const std::string& id) { options.gpu = checkedGpu(id); },
        "The GPU that the graph must fit, such as h100");
    command
        .add_option_function<double>(
            "--capacity", [&](double gib) { options.capacityGib = gib; }, "The GPU's memory, in place of the table's")
        ->check(CLI::Range(1e-9, 1e6).description(""))
        ->type_name("GIB");

    for (const auto& [flag, help] : {std::pair{"--allow", "Make a function one node of the graph"},
                                     {"--disallow", "Break the graph at a callable, a namespace or a glob"},
                                     {"--disable", "Run a module eagerly"}})
        command.add_option(flag)->description(std::string(help) + "; repeatable")->type_name("NAME")->take_all();
    addFusionFlags(command, options);
    const auto addVersion = [&](const std::string& flag, std::string& version, const std::string& help) {
        addText(
            command, flag, "VERSION",
            [&version, flag](const std::string& text) {
                version = trimmed(text).empty() ? throw Error(flag + " needs a version") : text;
            },
            help);
    };
    addVersion("--torch", options.target.torch, "The PyTorch to judge against");
    addVersion("--python", options.target.python, "The Python to judge against");
    addVersion("--min-torch", options.target.minTorch, "The oldest PyTorch that will do");
    addVersion("--max-torch", options.target.maxTorch, "The newest PyTorch that will do");
}

/// A later edit overrides an earlier one, so their order across the three flags counts.
void collectAllowlistEdits(const CLI::App& command, Options& options)
{
    std::map<const CLI::Option*, std::size_t> taken;
    for (const CLI::Option* option : command.parse_order()) {
        if (const auto action = actionFromName(option->get_single_name()))
            options.allowlistEdits.push_back({*action, option->results().at(taken[option]++)});
    }
}

void addViewFlags(CLI::App& command, Options& options)
{
    addChoice(command, "--layout", options.layout,
              {{"auto", LayoutEngine::Layered}, {"layered", LayoutEngine::Layered}, {"dot", LayoutEngine::Dot}},
              "The layout engine");
    const auto setDepth = [&](const std::string& text) {
        const std::int64_t depth = toInteger(text).value_or(-1);
        if (depth < 0 && text != "all")
            throw Error(concat("--depth must be a number of levels or 'all', not '", text, "'"));
        options.depth = depth < 0 ? SIZE_MAX : static_cast<std::size_t>(depth);
    };
    addText(command, "--depth", "N|all", setDepth, "How many levels of groups to open");
    addText(
        command, "--focus", "NODE|MODULE", [&](const std::string& name) { options.focus = name; },
        "Only the paths through a node, or only one module");
    command.add_flag("--flat", options.flat, "No groups, chips or stubs: every node and edge whole");
    command.add_flag("--fold-kernels", options.foldsKernels, "Draw each of the fusion lens's groups as one box");
}

void addAnnotationFlags(CLI::App& command, PictureFlags& picture)
{
    addText(
        command, "--title", "TEXT", [&](const std::string& title) { picture.title = title; }, "The diagram's title");
    command.add_option("--note", picture.addedNotes, "Pin a note to a node, a module or an edge A->B; repeatable")
        ->type_name("NODE=TEXT")
        ->allow_extra_args(false);
    command.add_option("--highlight", picture.highlighted, "Colour these nodes; repeatable")
        ->type_name("A,B")
        ->delimiter(',')
        ->allow_extra_args(false);
}

void addLookFlags(CLI::App& command, Options& options)
{
    std::vector<std::pair<std::string, std::optional<const Lens*>>> lenses{{"structure", nullptr}};
    for (const Lens& lens : allLenses())
        lenses.emplace_back(lens.id, &lens);
    addChoice(command, "--lens", options.lens, lenses, "The lens whose marks are drawn");
    addChoice(command, "--heat", options.heat,
              {{"memory", Measure::Memory},
               {"flops", Measure::Flops},
               {"bytes-moved", Measure::BytesMoved},
               {"bound", Measure::Bound}},
              "What the memory lens colours by");
    addChoice(command, "--theme", options.dark, {{"light", false}, {"dark", true}}, "The colours");
    addAnnotationFlags(command, options.picture);
}

void addPictureFlags(CLI::App& command, PictureFlags& picture)
{
    using Scope = PictureOptions::Scope;
    using Background = PictureOptions::Background;
    addChoice(command, "--scope", picture.scope,
              {{"graph", Scope::Graph}, {"view", Scope::View}, {"selection", Scope::Selection}},
              "All of it, or a workspace's view or selection");
    addChoice(command, "--background", picture.background,
              {{"light", Background::Light}, {"dark", Background::Dark}, {"transparent", Background::Transparent}},
              "What is behind the drawing");
    for (const auto& [name, part] :
         {std::pair{"legend", &picture.legend}, {"notes", &picture.notes}, {"findings", &picture.findings}})
        command.add_flag_function(
            concat("--", name, ",!--no-", name), [part = part](std::int64_t count) { *part = count > 0; },
            concat("Draw the ", name, ", or not"));
    command.add_flag_function(
        "--source,!--no-source", [&](std::int64_t count) { picture.source = count > 0; },
        "Put the model's files, lines and code into an SVG's tooltips");
    command
        .add_option_function<double>(
            "--scale", [&](double scale) { picture.scale = scale; }, "Pixels of a PNG for each unit")
        ->check(CLI::Range(1e-6, 100.0).description(""))
        ->type_name("N");
}

} // namespace fxlens
