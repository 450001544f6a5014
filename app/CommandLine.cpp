#include "app/Flags.h"
#include "core/lenses/Lenses.h"

#include <algorithm>

namespace fxlens {
namespace {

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
        addSamplesCommand();
        addRecordCommand();
    }

    Command parse(int argc, char** argv)
    {
        char** const end = argv + argc;
        // CLI11 would take a word such as [1,2] for a list, so it does not get to see the command.
        char** const mark =
            argc > 1 && argv[1] == std::string_view("record") ? std::find(argv, end, std::string_view("--")) : end;
        try {
            m_app.parse(static_cast<int>(mark - argv), argv);
        } catch (const CLI::Success& request) {
            m_app.exit(request);
            return nullptr;
        } catch (const CLI::ParseError& error) {
            const auto chosen = m_app.get_subcommands();
            throw Error(
                concat(error.what(), "; see fxlens ", chosen.empty() ? "" : chosen[0]->get_name() + " ", "--help"));
        }
        if (m_command == runRecord) {
            if (!m_options.command.empty() || end - mark < 2)
                throw Error("give the command after --, as in: fxlens record -- python train.py");
            m_options.command.assign(mark + 1, end);
        }
        collectTurns(m_app, m_options.flags);
        for (const CLI::App* command : m_app.get_subcommands())
            collectTurns(*command, m_options.flags);
        if (m_options.program) { // which may have to repeat them
            for (const char* name : {"--workspace", "--graph", "--runs-ago", "--engine"}) {
                for (const std::string& text : m_app.get_subcommands().front()->get_option(name)->results())
                    m_options.flags.values.push_back({name, text});
            }
        }
        if (m_command == runLens && (*m_options.lens)->needsGraph)
            m_options.needsGraph = (*m_options.lens)->needsGraph(m_options.flags);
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
        command.callback([this, run, lens, &command] {
            m_command = run;
            m_options.needsGraph = run != runScript;
            const bool takesNoGraph = m_options.program && !m_options.program->needsGraph;
            m_options.takesNoticesAlone = (run == runInfo || run == runCheck || takesNoGraph) && m_options.save.empty();
            m_options.isAboutFiles = run == runInfo || run == runConvert || run == runDiff;
            m_options.coversEveryGraph =
                (run == runInfo || run == runConvert) && !m_options.graph && command.count("--runs-ago") == 0;
            if (lens)
                m_options.lens = lens;
        });
        return command;
    }

    void addInspectCommands()
    {
        addCommand("info", "List the graphs with their formats and sizes", runInfo);
        for (const ProgramCommand& program : allProgramCommands()) {
            CLI::App& command = addCommand(program.id, program.purpose, runProgramCommand);
            command.preparse_callback([this, &program](std::size_t) { m_options.program = &program; });
            addSettingsFlags(command, m_options);
            for (const Flag& flag : program.flags)
                addFlag(command, flag, m_options.flags);
        }
        for (const Lens& lens : allLenses()) {
            if (std::ranges::count(allProgramCommands(), lens.id, &ProgramCommand::id) > 0)
                continue;
            CLI::App& command = addCommand(lens.id, lens.purpose, runLens, &lens);
            addSettingsFlags(command, m_options);
            for (const Flag& flag : lens.flags)
                addFlag(command, flag, m_options.flags);
        }
        CLI::App& check = addCommand("check", "Run every lens, and exit with 1 on a finding", runCheck);
        addSettingsFlags(check, m_options);
        addChoice(check, "--fail-on", m_options.failOn, {{"error", Severity::Error}, {"warning", Severity::Warning}},
                  "The least severity that fails; the default is error");
        check.add_option("--baseline", m_options.baseline, "Fail only on what this file or folder does not have")
            ->check(CLI::Validator([](const std::string& text) { return text.empty() ? "it is empty" : ""; }, ""))
            ->type_name("OLD");
    }

    void addWritingCommands()
    {
        addSettingsFlags(addCommand("script", "Print the Python that applies the settings", runScript), m_options);
        CLI::App& convert = addCommand("convert", "Write the graphs as a graph file or as DOT", runConvert);
        convert.add_option("-o,--output", m_options.output, "A name that ends in .json or .dot")
            ->required()
            ->type_name("OUT");

        CLI::App& picture =
            addCommand("export", "Write the program as an HTML page, or one graph as a picture", runExport);
        picture.add_option("-o,--output", m_options.output, "A name that ends in .html, .svg, .png, .pdf or .dot")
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
        static const Flag symbol{"--symbol", "s0=128", "A value for a symbolic size in the totals; repeatable",
                                 Flag::Takes::Many};
        addFlag(diff, symbol, m_options.flags);
        diff.add_option("-o,--output", m_options.output, "Draw the differences as .svg, .png, .pdf or .dot")
            ->type_name("OUT");
        addViewFlags(diff, m_options);
        addChoice(diff, "--theme", m_options.dark, {{"light", false}, {"dark", true}}, "The colours");
        addAnnotationFlags(diff, m_options.picture);
        addPictureFlags(diff, m_options.picture);
    }

    void addSamplesCommand()
    {
        CLI::App& samples = *m_app.add_subcommand("samples", "Write the bundled samples into a folder");
        samples.add_option("DIR", m_options.output, "The folder; the default is samples")->type_name("");
        samples.callback([this] { m_command = runSamples; });
    }

    void addRecordCommand()
    {
        CLI::App& record = *m_app.add_subcommand("record", "Run a Python program, and capture what it compiles");
        record.add_option("-o,--output", m_options.output, "A folder, or a name that ends in .json")->type_name("OUT");
        record.add_option("COMMAND", m_options.command, "After --, such as: python train.py")->type_name("");
        record.positionals_at_end();
        record.callback([this] { m_command = runRecord; });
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
