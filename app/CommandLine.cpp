#include "Commands.h"
#include "Error.h"
#include "Lenses.h"
#include "memory/Gpus.h"

#include <CLI/CLI.hpp>

namespace fxlens {
namespace {

/// A flag that takes one of a few words.
template <typename T>
void addChoice(CLI::App& command, const std::string& flag, T& target,
               const std::vector<std::pair<std::string, T>>& choices, const std::string& help)
{
    std::vector<std::string> words;
    for (const auto& choice : choices)
        words.push_back(choice.first);
    const auto choose = [&target, choices, flag, words](const std::string& word) {
        const auto found = std::find(words.begin(), words.end(), word);
        if (found == words.end())
            throw Error(concat(flag, " must be one of ", join(words, ", "), ", not '", word, "'"));
        target = choices[static_cast<std::size_t>(found - words.begin())].second;
    };
    command.add_option_function<std::string>(flag, choose, help)->type_name(join(words, "|"));
}

template <typename Set>
CLI::Option* addText(CLI::App& command, const std::string& flag, const std::string& typeName, const Set& set,
                     const std::string& help)
{
    return command.add_option_function<std::string>(flag, set, help)->type_name(typeName);
}

void addInputFlags(CLI::App& command, Options& options)
{
    using compute::EngineChoice;
    addText(
        command, "--graph", "NAME|INDEX", [&](const std::string& graph) { options.graph = graph; },
        "One graph of the document");
    addChoice(command, "--engine", options.engine,
              {{"auto", EngineChoice::Auto}, {"cpu", EngineChoice::Cpu}, {"cuda", EngineChoice::Cuda}},
              "Where the lenses compute");
    command.add_option("--workspace", options.workspace, "Start from a workspace's settings and view")->type_name("W");
}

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
    command
        .add_option_function<double>(
            "--scale", [&](double scale) { picture.scale = scale; }, "Pixels of a PNG for each unit")
        ->check(CLI::Range(1e-6, 100.0).description(""))
        ->type_name("N");
}

class CommandLine
{
public:
    explicit CommandLine(Options& options)
        : m_options(options)
    {
        m_app.set_version_flag("--version", "fxlens " FXLENS_VERSION);
        m_app.footer(
            "FILE is a printed FX graph, a log, a .pt2 archive, TorchScript IR, ONNX, DOT or a graph file, gzipped or\n"
            "not; a folder of them; a workspace; or - for standard input.\n"
            "Exit status: 0 done, 1 check failed or graphs differ, 2 bad usage or input.");
        m_app.require_subcommand(0, 1);
        m_app.get_formatter()->column_width(38);
        m_app.add_option("FILE", options.files, "Files to open in the window")->type_name("");
        addInputFlags(m_app, options);
        addSettingsFlags(m_app, options);
        addViewFlags(m_app, options);
        addLookFlags(m_app, options);
        m_app.add_option("--screenshot", options.screenshot, "Save the window once its graph is drawn, and exit")
            ->type_name("OUT.png");
        m_app.add_option("--diff", options.diffFrom, "Show how FILE differs from this one")->type_name("OLD");

        addInspectCommands();
        addWritingCommands();
        addDiffCommand();
    }

    Command parse(int argc, char** argv)
    {
        try {
            m_app.parse(argc, argv);
        } catch (const CLI::Success& request) {
            m_app.exit(request);
            return nullptr;
        } catch (const CLI::ParseError& error) {
            const auto chosen = m_app.get_subcommands();
            throw Error(
                concat(error.what(), "; see fxlens ", chosen.empty() ? "" : chosen[0]->get_name() + " ", "--help"));
        }
        collectAllowlistEdits(m_app, m_options);
        for (const CLI::App* command : m_app.get_subcommands())
            collectAllowlistEdits(*command, m_options);
        if (m_options.flat && m_options.depth)
            throw Error("--flat has no groups for --depth to open");
        return m_command;
    }

private:
    CLI::App& addCommand(std::string_view name, std::string_view purpose, Command run, const Lens* lens = nullptr)
    {
        CLI::App& command = *m_app.add_subcommand(std::string(name), std::string(purpose));
        command.add_option("FILE", m_options.files, "The files to read")->type_name("");
        command.add_flag("--json", m_options.json, "Print one JSON object instead of text");
        addInputFlags(command, m_options);
        command.add_option("--save", m_options.save, "Write the sources and the settings to a workspace")
            ->type_name("W");
        command.callback([this, run, lens] {
            m_command = run;
            m_options.needsGraph = run != runCompat && run != runScript;
            if (lens)
                m_options.lens = lens;
        });
        return command;
    }

    void addInspectCommands()
    {
        addCommand("info", "List the graphs with their formats and sizes", runInfo);
        for (const Lens& lens : allLenses()) {
            const Command run = lens.id == "allowlist"  ? runAllowlist
                                : lens.id == "compat"   ? runCompat
                                : lens.id == "fusion"   ? runFusion
                                : lens.id == "sharding" ? runSharding
                                                        : runLens;
            addSettingsFlags(addCommand(lens.id, lens.purpose, run, &lens), m_options);
        }
        CLI::App& sharding = *m_app.get_subcommand("sharding");
        addText(
            sharding, "--ranks", "NODE", [this](const std::string& node) { m_options.sharding.ranks = node; },
            "List each rank's part of a tensor");
        sharding.add_option("--save-plan", m_options.sharding.savePlan, "Write the plan")->type_name("PLAN.json");
        CLI::App& allowlist = *m_app.get_subcommand("allowlist");
        allowlist.add_option("--name", m_options.names, "Give the verdict for a name, without a graph; repeatable")
            ->type_name("NAME")
            ->allow_extra_args(false);
        allowlist.add_option("--names", m_options.namesFile, "The same for each line of a file")->type_name("FILE");
        m_app.get_subcommand("fusion")->add_flag("--all-presets", m_options.comparesFusers,
                                                 "Add the totals of no fusion and of each preset");
        CLI::App& check = addCommand("check", "Run every lens, and exit with 1 on a finding", runCheck);
        addSettingsFlags(check, m_options);
        addChoice(check, "--fail-on", m_options.failOn, {{"error", Severity::Error}, {"warning", Severity::Warning}},
                  "The least severity that fails; the default is error");
    }

    void addWritingCommands()
    {
        addSettingsFlags(addCommand("script", "Print the Python that applies the settings", runScript), m_options);
        CLI::App& convert = addCommand("convert", "Write the graphs as a graph file or as DOT", runConvert);
        convert.add_option("-o,--output", m_options.output, "A name that ends in .json or .dot")
            ->required()
            ->type_name("OUT");

        CLI::App& picture = addCommand("export", "Draw one graph as SVG, PNG, PDF or DOT", runExport);
        picture.add_option("-o,--output", m_options.output, "A name that ends in .svg, .png, .pdf or .dot")
            ->required()
            ->type_name("OUT");
        addSettingsFlags(picture, m_options);
        addViewFlags(picture, m_options);
        addLookFlags(picture, m_options);
        addPictureFlags(picture, m_options.picture);

        CLI::App& layout = addCommand("layout", "Lay one graph out, and print the positions", runLayout);
        addSettingsFlags(layout, m_options);
        addViewFlags(layout, m_options);
    }

    void addDiffCommand()
    {
        CLI::App& diff = addCommand("diff", "Compare two graphs, and exit with 1 if they differ", runDiff);
        diff.get_option("FILE")->description("A and B, or one file that holds both graphs");
        diff.get_option("--graph")->description("The graph of A; the default is the main one");
        diff.add_option("--graph-b", m_options.graphB, "The graph of B; the default is the one like A's")
            ->type_name("NAME|INDEX");
        diff.add_option("--rank", m_options.rank, "Take A's graph from this rank")->type_name("N");
        diff.add_option("--rank-b", m_options.rankB, "Take B's graph from this rank")->type_name("N");
        diff.add_option("--symbol", m_options.symbols, "A value for a symbolic size in the totals; repeatable")
            ->type_name("s0=128")
            ->allow_extra_args(false);
        diff.add_option("-o,--output", m_options.output, "Draw the differences as .svg, .png, .pdf or .dot")
            ->type_name("OUT");
        addViewFlags(diff, m_options);
        addChoice(diff, "--theme", m_options.dark, {{"light", false}, {"dark", true}}, "The colours");
        addAnnotationFlags(diff, m_options.picture);
        addPictureFlags(diff, m_options.picture);
    }

    Options& m_options;
    CLI::App m_app{"Inspect PyTorch model graphs. Without a subcommand, fxlens opens its window.", "fxlens"};
    Command m_command = runWindow;
};

} // namespace

Command parseCommandLine(int argc, char** argv, Options& options)
{
    return CommandLine(options).parse(argc, argv);
}

} // namespace fxlens
