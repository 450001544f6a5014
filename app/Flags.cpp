#include "app/Flags.h"

#include "core/lenses/Lenses.h"
#include "core/settings/FieldTable.h"

#include <charconv>

namespace fxlens {
namespace {

using Takes = Flag::Takes;

const std::vector<Flag>& flagsOfFields()
{
    static const std::vector<Flag> flags = [] {
        std::vector<Flag> all;
        Settings settings;
        for (const Field& field : fieldsOf(settings))
            all.insert(all.end(), field.flags.begin(), field.flags.end());
        return all;
    }();
    return flags;
}

void addFieldFlags(CLI::App& command, Flag::Among among, GivenFlags& given)
{
    for (const Flag& flag : flagsOfFields()) {
        if (flag.among == among)
            addFlag(command, flag, given);
    }
}

/// They replace those that the flag has had before the subcommand.
void setValues(const Flag& flag, const std::vector<std::string>& texts, GivenFlags& given)
{
    std::erase_if(given.values, [&](const GivenFlags::Value& value) { return value.name == flag.name; });
    for (const std::string& text : texts) {
        if (flag.takes == Takes::Word) {
            const std::vector<std::string_view> words = split(flag.value, '|');
            static_cast<void>(chosenWord(flag.name, {words.begin(), words.end()}, text));
        }
        if (flag.check)
            flag.check(flag.name, text);
        given.values.push_back({flag.name, text, flag.takes});
    }
}

} // namespace

std::size_t chosenWord(const std::string& flag, const std::vector<std::string>& words, const std::string& word)
{
    const auto found = std::find(words.begin(), words.end(), word);
    if (found == words.end())
        throw Error(concat(flag, " must be one of ", join(words, ", "), ", not '", word, "'"));
    return static_cast<std::size_t>(found - words.begin());
}

void addFlag(CLI::App& command, const Flag& flag, GivenFlags& given)
{
    using Texts = std::vector<std::string>;
    const auto set = [&flag, &given](const Texts& texts) { setValues(flag, texts, given); };
    CLI::Option* option = nullptr;
    if (flag.takes == Takes::Nothing) {
        option = command.add_flag_callback(flag.name, [set] { set({""}); });
    } else if (flag.takes == Takes::Many) {
        option = command.add_option_function<Texts>(flag.name, set)->allow_extra_args(false);
    } else if (flag.takes == Takes::Turns) {
        option = command.add_option(flag.name)->take_all();
    } else if (flag.takes == Takes::Number) {
        option = command.add_option_function<double>(flag.name, [set](double number) {
            std::array<char, 32> text{};
            set({std::string(text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr)});
        });
        option->check(CLI::Range(1e-9, 1e6).description(""));
    } else {
        option = command.add_option_function<std::string>(flag.name, [set](const std::string& text) { set({text}); });
    }
    option->description(flag.help)->type_name(flag.value);
    if (flag.refusesEmpty)
        option->check(CLI::Validator([](const std::string& text) { return text.empty() ? "it is empty" : ""; }, ""));
}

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
    addFieldFlags(command, Flag::Among::Plans, options.flags);
    addFieldFlags(command, Flag::Among::Edits, options.flags);
}

void collectTurns(const CLI::App& command, GivenFlags& given)
{
    std::map<const CLI::Option*, std::size_t> taken;
    for (const CLI::Option* option : command.parse_order()) {
        const auto flag = std::ranges::find(flagsOfFields(), option->get_name(), &Flag::name);
        if (flag != flagsOfFields().end() && flag->takes == Takes::Turns)
            given.values.push_back({flag->name, option->results().at(taken[option]++), flag->takes});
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
    command.add_flag("--step", options.showsStep, "The training step in the place of the graph");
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
    addFieldFlags(command, Flag::Among::Looks, options.flags);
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
        "Put the model's code into an SVG's tooltips or a page's details");
    command
        .add_option_function<double>(
            "--scale", [&](double scale) { picture.scale = scale; }, "Pixels of a PNG for each unit")
        ->check(CLI::Range(1e-6, 100.0).description(""))
        ->type_name("N");
}

} // namespace fxlens
