#include "core/io/json/JsonTwins.h"

#include "core/base/Text.h"
#include "core/graph/Limits.h"
#include "core/io/InputFile.h"
#include "core/io/json/JsonReader.h"

namespace fxlens {
namespace {

/// Where the `[` of the next `"nodes": [` is.
std::size_t findNodes(std::string_view text)
{
    constexpr std::string_view Key = "\"nodes\"";
    for (std::size_t at = text.find(Key); at != npos; at = text.find(Key, at + 1)) {
        std::string_view rest = trimmed(text.substr(at + Key.size()));
        if (consume(rest, ":") && trimmed(rest).starts_with('['))
            return static_cast<std::size_t>(trimmed(rest).data() - text.data());
    }
    return npos;
}

/// The list with which `text` starts, or all of the text if the list does not end.
std::string_view leadingList(std::string_view text)
{
    std::size_t depth = 0;
    bool inString = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '"')
            inString = !inString;
        else if (inString)
            at += text[at] == '\\' ? 1 : 0;
        else if (text[at] == '[')
            ++depth;
        else if (text[at] == ']' && --depth == 0)
            return text.substr(0, at + 1);
    }
    return text;
}

/// Throws Error unless the passage is one graph file from its first line to its last.
Document readAlone(const Passage& passage, const ReadJob& job)
{
    const std::vector<LogStream> streams = splitIntoStreams(passage);
    if (streams.size() != 1 || streams[0].rank)
        throw Error("it is a log");
    LineCursor cursor(streams[0], job);
    Document document = readJsonGraphs(cursor);
    if (!cursor.atEnd() || document.graphs.empty())
        throw Error("it is not one graph file");
    return document;
}

Twins::Match readNodes(const std::string& key, const Passage& rest, Twins& twins, const ReadJob& job)
{
    const auto parse = [&](const Passage& list) {
        const std::string file =
            concat(R"({"format":"fxlens-graph","version":1,"graphs":[{"nodes":)", list.text, "}]}");
        return readAlone({file, list.firstLine}, job);
    };
    if (std::optional<Twins::Match> twin = twins.find(key, rest, Twins::Reach::Start, parse))
        return std::move(*twin);
    const Passage list{leadingList(rest.text), rest.firstLine};
    Document document = parse(list);
    twins.add(key, list, document, '"');
    return {std::move(document), list.text.size(), countLines(list.text)};
}

std::string standInName(std::size_t index)
{
    return "the nodes of graph " + std::to_string(index);
}

/// Parses the file with one stand-in node for each list. Where each turns up shows that the list was a graph's.
Document readInParts(std::string_view text, Twins& twins, const ReadJob& job)
{
    std::string frame;
    std::vector<Graph> graphs;
    std::size_t line = 1;
    for (std::size_t start = findNodes(text); start != npos; start = findNodes(text)) {
        throwIfStopped(job.stop);
        line += countLines(text.substr(0, start));
        limits::require(graphs.size() + 1, limits::Graphs, "graphs", line);
        frame += concat(text.substr(0, start), R"([{"name":")", standInName(graphs.size()), R"("}])");
        Twins::Match nodes = readNodes(standInName(graphs.size()), {text.substr(start), line}, twins, job);
        graphs.push_back(std::move(nodes.document.graphs.front()));
        line += nodes.lineBreaks;
        text.remove_prefix(start + nodes.length);
    }
    Document document = readAlone({frame.append(text)}, job);
    if (document.graphs.size() != graphs.size())
        throw Error("a list of nodes is not a graph's");
    for (std::size_t index = 0; index < graphs.size(); ++index) {
        Graph& standIn = document.graphs[index];
        if (standIn.nodeCount() != 1 || standIn.name(NodeId(0)) != standInName(index))
            throw Error("a list of nodes is not a graph's");
        graphs[index].info = std::move(standIn.info);
    }
    document.graphs = std::move(graphs);
    return document;
}

} // namespace

std::optional<Document> readGraphFileWithTwins(std::string_view text, Twins& twins, const ReadJob& job)
{
    constexpr std::size_t MarkReach = 4096;
    if (!text.starts_with('{') || !contains(text.substr(0, MarkReach), "\"fxlens-graph\""))
        return std::nullopt;
    try {
        return readInParts(text, twins, job);
    } catch (const limits::Exceeded&) {
        throw;
    } catch (const Error&) {
        return std::nullopt; // reading the file whole says what is wrong, and where
    }
}

} // namespace fxlens
