#include "core/io/Format.h"

#include "core/io/NoGraph.h"

namespace fxlens {
namespace {

using namespace std::string_view_literals;

/// ONNX has no magic number. Writers put `ir_version` first, and another field of ModelProto after it.
bool startsOnnxModel(std::string_view head)
{
    return head.size() > 2 && head[0] == 0x08 && head[1] > 0 && head[1] < 0x20 &&
           contains("\x12\x1A\x22\x28\x32\x3A\x42", head.substr(2, 1));
}

} // namespace

Format formatOf(std::string_view head)
{
    if (head.starts_with("PK\x03\x04") || head.starts_with("PK\x05\x06"))
        return Format::Zip;
    if ((head.size() > 10 && head.substr(4, 6) == "\0\0\0\0{\""sv) || head.starts_with("GGUF\x02") ||
        head.starts_with("GGUF\x03"))
        throw NoGraph(
            concat("it is a ", head.starts_with("GGUF") ? "GGUF" : "safetensors", " checkpoint: ", CheckpointAdvice));
    if (startsOnnxModel(head))
        return Format::Onnx;
    if (head.starts_with("\x80\x02\x8A\x0A\x6C\xFC\x9C\x46"))
        throw NoGraph(concat("it is a torch.save checkpoint: ", CheckpointAdvice));
    if (head.size() > 1 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5)
        throw NoGraph("it is a Python pickle, which fxlens never loads; if it holds a GraphModule, save the output of "
                      "gm.print_readable()");
    if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF"))
        throw NoGraph("it is UTF-16 text, as PowerShell's > writes; save it as UTF-8 (Out-File -Encoding utf8)");
    for (const auto& [magic, tool] :
         {std::pair{"\x28\xB5\x2F\xFD", "zstd"}, {"\xFD\x37zXZ", "xz"}, {"BZh91AY", "bzip2"}}) {
        if (head.starts_with(magic))
            throw NoGraph(concat("it is compressed with ", tool, "; try `", tool, " -dc FILE | fxlens info -`"));
    }
    if (contains(head.substr(0, 4096), "\0"sv))
        throw NoGraph("it is a binary file of no format that fxlens reads");
    return Format::Text;
}

} // namespace fxlens
