#include "tests/core/lenses/ranks/Jobs.h"

#include "core/base/Text.h"

namespace fxlens::test {

std::string graphText(std::string_view words)
{
    std::string inputs;
    std::string body;
    int line = 0;
    int count = 0;
    const auto call = [&](const std::string& name, std::string_view target, const std::string& arguments) {
        body += concat("        ", name, " = torch.ops.", target, ".default(", arguments, ")\n");
    };
    for (std::string_view word : split(words, ' ')) {
        const std::string number = std::to_string(++line);
        body += concat("        # File: model.py:", number, " in step, code: y = f(x)\n");
        const bool async = word.ends_with('&');
        word.remove_suffix(async ? 1 : 0);
        if (consume(word, "wait")) {
            call("wait_" + number, "_c10d_functional.wait_tensor", concat("c", word));
        } else if (word == "tangents") {
            inputs += ", tangents_1";
        } else if (!contains(word, "@")) {
            call(concat(word, "_", number), concat("aten.", word), "x");
        } else {
            const std::string name = "c" + std::to_string(count++);
            const std::string_view kind = word.substr(0, word.find('@'));
            const std::vector<std::string_view> parts = split(afterLast(word, '@'), ':');
            inputs += concat(", in_", name, ": \"", parts.size() > 1 ? parts[1] : "f32[4]", "\"");
            const std::string_view middle = kind == "all_gather" ? "2" : kind == "max" ? "'max'" : "'sum'";
            const std::string_view target = kind == "all_gather" ? "all_gather_into_tensor"
                                            : kind == "max"      ? "all_reduce"
                                                                 : kind;
            call(name, concat("_c10d_functional.", target), concat("in_", name, ", ", middle, ", '", parts[0], "'"));
            if (!async)
                call("wait_" + number, "_c10d_functional.wait_tensor", name);
        }
    }
    return concat("class GraphModule(torch.nn.Module):\n    def forward(self, x: \"f32[4]\"", inputs, "):\n", body,
                  "        return (x,)\n");
}

std::string record(int rank, std::string_view words, std::string_view kind, std::string_view id)
{
    std::string text =
        concat("V0102 03:04:05.678000 9", std::to_string(rank), " torch/x.py:1] {\"", kind,
               "\": {}, \"rank\": ", std::to_string(rank), ", \"frame_id\": ", id.substr(0, id.find('/')),
               ", \"frame_compile_id\": ", afterLast(id, '/'), ", \"has_payload\": \"0\"}\n");
    const std::string graph = graphText(words);
    for (const std::string_view line : split(graph, '\n'))
        text += concat("\t", line, "\n");
    return text;
}

} // namespace fxlens::test
