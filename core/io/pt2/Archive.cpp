#include "core/io/pt2/Archive.h"

#include "core/graph/Limits.h"
#include "core/io/NoGraph.h"
#include "core/io/json/JsonTree.h"
#include "core/io/pt2/ProgramReader.h"

#include <algorithm>
#include <zip.h>

namespace fxlens {
namespace {

class Archive
{
public:
    explicit Archive(File file)
    {
        zip_error_t error;
        zip_error_init(&error);
        if (zip_source_t* source = zip_source_filep_create(file.get(), 0, -1, &error)) {
            static_cast<void>(file.release()); // the source closes it
            m_zip.reset(zip_open_from_source(source, ZIP_RDONLY, &error));
            if (!m_zip)
                zip_source_free(source);
        }
        const std::string cause =
            zip_error_code_zip(&error) == ZIP_ER_NOZIP ? "its list of members is missing" : zip_error_strerror(&error);
        zip_error_fini(&error);
        if (!m_zip)
            throw Error("this zip archive is cut off or damaged: " + cause);
    }

    [[nodiscard]] std::vector<std::string_view> names() const
    {
        std::vector<std::string_view> names;
        for (zip_int64_t index = 0; index < zip_get_num_entries(m_zip.get(), 0); ++index) {
            const char* name = zip_get_name(m_zip.get(), static_cast<zip_uint64_t>(index), 0);
            names.emplace_back(name ? name : "");
        }
        return names;
    }

    /// Nullopt if there is no such member, or it is empty.
    [[nodiscard]] std::optional<std::size_t> findFilled(const std::string& name) const
    {
        zip_stat_t status;
        const bool filled = zip_stat(m_zip.get(), name.c_str(), 0, &status) == 0 && status.size > 0;
        return filled ? std::optional<std::size_t>(status.index) : std::nullopt;
    }

    /// The limit on text holds for all the members that are read, together.
    std::string read(std::size_t index, const ReadJob& job)
    {
        constexpr std::size_t ChunkBytes = 1 << 20;
        zip_stat_t status;
        const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member(zip_fopen_index(m_zip.get(), index, 0),
                                                                       zip_fclose);
        if (!member || zip_stat_index(m_zip.get(), index, 0, &status) != 0)
            throw Error(concat("cannot unpack it: ", zip_strerror(m_zip.get())));
        if (status.size > limits::TextBytes - m_bytesRead)
            throw Error(
                concat("it unpacks to more than ", formatBytes(limits::TextBytes), " of text, which is the limit"));
        m_bytesRead += status.size;

        // Reading past the end makes libzip compare the checksum. The stated size may be untrue.
        std::string text;
        text.reserve(status.size + ChunkBytes);
        for (zip_int64_t got = 1; got > 0;) {
            throwIfStopped(job.stop);
            const std::size_t size = text.size();
            text.resize(size + ChunkBytes);
            got = zip_fread(member.get(), text.data() + size, ChunkBytes);
            if (got < 0)
                throw Error(concat("cannot unpack it: ", zip_file_strerror(member.get())));
            text.resize(size + static_cast<std::size_t>(got));
            if (text.size() > status.size)
                throw Error("it unpacks to more than the size that the archive states");
        }
        return text;
    }

private:
    std::unique_ptr<zip_t, void (*)(zip_t*)> m_zip{nullptr, zip_discard};
    std::size_t m_bytesRead = 0;
};

/// The name of the program in a member; empty if it holds none. Archives have `STEM/models/NAME.json` from torch 2.8.
std::string_view programIn(std::string_view path)
{
    std::string_view file = afterLast(path, '/');
    if (file == "serialized_exported_program.json")
        return "model";
    path.remove_suffix(file.size());
    if (!file.ends_with(".json") || file.starts_with("._") || (path != "models/" && !path.ends_with("/models/")))
        return {};
    return file.substr(0, file.rfind('.'));
}

/// Weights that lie in one storage are saved as one member. Fake and meta tensors are too, whatever they share, but
/// theirs is empty. `member` is the one that holds the program.
TiedWeights tiedWeights(Archive& archive, std::string_view member, std::string_view program, const ReadJob& job)
{
    TiedWeights tied;
    for (const std::string_view kind : {"weights", "constants"}) {
        const std::string folder = concat(member.substr(0, member.rfind("models/")), "data/", kind, "/");
        const auto config = archive.findFilled(concat(folder, program, "_", kind, "_config.json"));
        if (!config)
            continue;
        const JsonTree tree(archive.read(*config, job));
        std::map<std::string_view, std::vector<JsonItem>> byStorage;
        for (const JsonItem weight : tree.root()["config"])
            byStorage[weight["path_name"].stringOrEmpty()].push_back(weight);
        for (const auto& [storage, weights] : byStorage) {
            if (weights.size() < 2 || !archive.findFilled(concat(folder, storage)))
                continue;
            for (const JsonItem weight : weights) {
                const JsonItem offset = weight["tensor_meta"]["storage_offset"]["as_int"];
                tied[std::string(weight.key())] = {std::string(storage),
                                                   offset ? std::max<std::int64_t>(offset.integer(), 0) : 0};
            }
        }
    }
    return tied;
}

NoGraph explainNoProgram(const std::vector<std::string_view>& names)
{
    const auto has = [&](std::string_view part) {
        return std::any_of(names.begin(), names.end(), [&](std::string_view name) { return contains(name, part); });
    };
    if (has("/aotinductor/"))
        return NoGraph("it is an AOTInductor package, which holds compiled code and no graph; save the program that it "
                       "was compiled from with torch.export.save(program, \"model.pt2\")");
    if (has("/constants.pkl") && has("/code/"))
        return NoGraph("it is a saved TorchScript module, which holds source code and no graph; make one with "
                       "print(torch.jit.load(\"model.pt\").inlined_graph) and open that text");
    if (has("/data.pkl"))
        return NoGraph(concat("it is a torch.save checkpoint", CheckpointAdvice));
    return NoGraph("it is a zip archive that torch.export.save did not write; unpack it and open the folder");
}

} // namespace

Document readArchive(File file, const ReadJob& job)
{
    Archive archive(std::move(file));
    const std::vector<std::string_view> names = archive.names();
    Document document;
    for (std::size_t index = 0; index < names.size(); ++index) {
        const std::string_view program = programIn(names[index]);
        if (program.empty())
            continue;
        try {
            readProgram(archive.read(index, job), program, document, job,
                        tiedWeights(archive, names[index], program, job));
        } catch (const Error& error) {
            throw Error(concat("in ", names[index], ": ", error.what()));
        }
    }
    if (document.graphs.empty())
        throw explainNoProgram(names);
    return document;
}

} // namespace fxlens
