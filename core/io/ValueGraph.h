#pragma once

#include "core/graph/Document.h"
#include "core/graph/GraphBuilder.h"

namespace fxlens {

/// Builds one graph of a format in which values have the names, and a node makes any number of them.
///
/// A block of TorchScript or a subgraph of ONNX uses the values around it without declaring them. Each such value
/// becomes a placeholder here, and `finish` hands them to the node that owns the block, so no data flow is hidden.
class ValueGraph
{
public:
    struct Result {
        std::string_view name; ///< Empty if nothing can use it.
        Value value;
    };
    enum class Scope : std::uint8_t { Closed, SeesParent };

    /// Takes the next place in the document, so that graphs come in the order in which they were begun.
    /// `parent` may be null, and otherwise outlives this graph.
    ValueGraph(Document& document, GraphInfo info, ValueGraph* parent = nullptr, Scope scope = Scope::Closed);

    [[nodiscard]] GraphBuilder& builder() { return m_builder; }

    /// Says that some of this graph is missing, and so of those around it. From then on a value that nothing has
    /// defined is a placeholder.
    void markPartial();
    [[nodiscard]] bool isPartial() const { return m_builder.graph().info.partial; }

    /// The argument that stands for a value. One that is not known yet must be defined in this graph before `finish`.
    Argument use(std::string_view name, std::size_t line = 0);
    /// Adds a node, with a suffix on `name` if that is taken. Throws Error if a result's name is.
    NodeId addNode(std::string_view name, Op op, std::string_view target, std::span<const Result> results,
                   std::size_t line = 0);
    NodeId addPlaceholder(const Result& input, std::size_t line = 0);
    void addOutput(std::span<const Argument> values, std::size_t line = 0);

    /// Puts the graph in its place, and returns the values that it took from its parent, as arguments there.
    /// Throws Error if a value is used and never defined.
    std::vector<Argument> finish();

private:
    struct Definition {
        Argument result;
        ValueId value;
    };

    /// Null if neither this graph nor one that it sees has the value.
    const Definition* find(const std::string& name);

    Document& m_document;
    std::size_t m_index;
    std::size_t m_depth;
    ValueGraph* m_parent;
    ValueGraph* m_outer; ///< The parent, if this graph sees its values.
    GraphBuilder m_builder;
    std::unordered_map<std::string, Definition> m_definitions;
    std::vector<std::pair<Argument, std::size_t>> m_earlyUses; ///< With their lines.
    std::vector<Argument> m_captured;
};

/// Appends `keyword=value` to the keyword arguments of a node.
void addKeyword(GraphBuilder& builder, std::vector<Argument>& kwargs, std::string_view keyword, Argument value);
/// Appends `captured=[...]`, unless `captured` is empty. Each value is listed once.
void addCaptured(GraphBuilder& builder, std::vector<Argument>& kwargs, std::vector<Argument> captured);

/// The module path for scopes that each give only their own name: `layers`, `layers.0`, `conv` is `layers.0.conv`.
[[nodiscard]] std::string modulePathOf(std::span<const std::string_view> scopes);

} // namespace fxlens
