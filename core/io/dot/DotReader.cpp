#include "core/io/dot/DotReader.h"

#include "core/base/DotWriter.h"
#include "core/base/Error.h"
#include "core/io/dot/DotLabel.h"
#include "core/io/dot/DotParser.h"
#include "core/io/fx/Annotation.h"
#include "core/io/fx/IrArguments.h"

#include <algorithm>
#include <cgraph.h>
#include <strings.h>

namespace fxlens {
namespace {

class DotConverter
{
public:
    explicit DotConverter(Agraph_t* dot)
        : m_dot(dot)
    {
        const char* charset = attribute(dot, "charset");
        for (const char* name : {"latin1", "latin-1", "l1", "iso-8859-1", "iso_8859-1", "iso8859-1", "iso-ir-100"})
            m_latin1 = m_latin1 || strcasecmp(charset, name) == 0;
    }

    Graph convert()
    {
        const std::string name = decoded(agnameof(m_dot));
        // cgraph numbers a graph that has no name.
        m_builder.info() = {
            .name = name.starts_with('%') ? "" : name, .format = "dot", .directed = agisdirected(m_dot) != 0};
        for (Agnode_t* node = agfstnode(m_dot); node; node = agnxtnode(m_dot, node))
            addNode(node);
        addEdges();
        addClusters(m_dot, "");
        std::vector<GraphBuilder::UnknownName> leftOutOfTheDrawing;
        return m_builder.finish(&leftOutOfTheDrawing);
    }

private:
    static char* attribute(void* object, const char* name)
    {
        static char none[] = "";
        char* value = agget(object, const_cast<char*>(name));
        return value ? value : none;
    }

    [[nodiscard]] std::string decoded(std::string_view text) const
    {
        if (!m_latin1)
            return std::string(text);
        std::string utf8;
        for (const unsigned char byte : text) {
            if (byte >= 0x80)
                utf8 += static_cast<char>(0xC0 | byte >> 6);
            utf8 += static_cast<char>(byte >= 0x80 ? byte & 0xBF : byte);
        }
        return utf8;
    }

    /// Empty if the object has no label of its own.
    std::string wordsOf(void* object) const
    {
        char* label = attribute(object, "label");
        if (*label == 0 || label == std::string_view("\\N") || label == std::string_view("\\G"))
            return {};
        return labelWords(decoded(label), contains(attribute(object, "shape"), "record"), aghtmlstr(label) != 0);
    }

    void addNode(Agnode_t* dot)
    {
        const std::string name = decoded(agnameof(dot));
        NodeId node;
        if (const auto op = opFromName(attribute(dot, "fx_op"))) {
            const auto field = [&](const char* key) { return dotUnquoted(attribute(dot, key)); };
            node = m_builder.addNode(m_builder.uniqueName(field("fx_name")), *op, field("fx_target"));
            if (const auto value = parseAnnotation(field("fx_output")))
                m_builder.addOutput(node, m_builder.intern(*value));
        } else if (const auto label = parseDrawerLabel(decoded(attribute(dot, "label")))) {
            node = m_builder.addNode(name, label->op, label->target.empty() ? name : label->target);
            describe(node, *label);
        } else {
            const std::string words = wordsOf(dot);
            node = m_builder.addNode(name, Op::CallFunction, words.empty() ? name : words);
        }
        m_nodes.emplace(dot, node);
    }

    void describe(NodeId node, const DrawerLabel& label)
    {
        if (label.value.isTensor())
            m_builder.addOutput(node, m_builder.intern(label.value));
        if (label.source)
            m_builder.setStack(node, m_builder.intern(std::vector{*label.source}));
        m_builder.setArguments(node, itemsOf(label.args), itemsOf(label.kwargs));
    }

    /// The drawer shortens long arguments, and then they stay unknown. The edges do not depend on them.
    std::vector<Argument> itemsOf(std::string text)
    {
        if (text.ends_with(",}"))
            text.erase(text.size() - 2, 1);
        if (text.empty() || contains(text, "..."))
            return {};
        try {
            std::string_view rest = text;
            const auto items = m_builder.graph().items(takeIrArgument(rest, m_builder, 0));
            return {items.begin(), items.end()};
        } catch (const Error&) {
            return {};
        }
    }

    void addEdges()
    {
        std::vector<Agedge_t*> edges;
        for (Agnode_t* node = agfstnode(m_dot); node; node = agnxtnode(m_dot, node)) {
            for (Agedge_t* edge = agfstout(m_dot, node); edge; edge = agnxtout(m_dot, edge))
                edges.push_back(edge);
        }
        std::sort(edges.begin(), edges.end(), [](Agedge_t* a, Agedge_t* b) { return AGSEQ(a) < AGSEQ(b); });
        for (Agedge_t* edge : edges) {
            const NodeId user = m_nodes.at(aghead(edge));
            const NodeId producer = m_nodes.at(agtail(edge));
            if (*attribute(edge, "fx_dependency"))
                m_builder.addDependency(user, producer);
            else
                m_builder.addInput(user, producer);
        }
    }

    /// Recurses over subgraphs, whose depth parseDot has bounded. An inner cluster overwrites the outer one's path.
    void addClusters(Agraph_t* parent, const std::string& parentPath)
    {
        std::vector<Agraph_t*> children;
        for (Agraph_t* child = agfstsubg(parent); child; child = agnxtsubg(child))
            children.push_back(child);
        std::sort(children.begin(), children.end(), [](Agraph_t* a, Agraph_t* b) { return AGSEQ(a) < AGSEQ(b); });
        for (Agraph_t* child : children) {
            if (strncasecmp(agnameof(child), "cluster", 7) != 0) {
                addClusters(child, parentPath);
                continue;
            }
            const std::string path = clusterPath(child, parentPath);
            for (Agnode_t* node = agfstnode(child); node; node = agnxtnode(child, node))
                m_builder.setModule(m_nodes.at(node), path);
            addClusters(child, path);
        }
    }

    std::string clusterPath(Agraph_t* cluster, const std::string& parentPath)
    {
        // A subgraph inherits its parent's label.
        std::string name = attribute(cluster, "label") == attribute(agparent(cluster), "label") ? "" : wordsOf(cluster);
        if (name.empty()) {
            name = decoded(agnameof(cluster));
            if (name.starts_with("cluster_") && name.size() > 8)
                name.erase(0, 8);
        }
        std::replace(name.begin(), name.end(), '.', '_');
        const std::string path = parentPath.empty() ? name : concat(parentPath, ".", name);
        const std::size_t uses = ++m_pathUses[path];
        return uses == 1 ? path : concat(path, " (", std::to_string(uses), ")");
    }

    Agraph_t* m_dot;
    bool m_latin1 = false;
    GraphBuilder m_builder;
    std::unordered_map<Agnode_t*, NodeId> m_nodes;
    std::unordered_map<std::string, std::size_t> m_pathUses;
};

} // namespace

Document readDotGraphs(LineCursor& cursor)
{
    Document document;
    parseDot(cursor, [&](Agraph_t* dot) { document.graphs.push_back(DotConverter(dot).convert()); });
    return document;
}

} // namespace fxlens
