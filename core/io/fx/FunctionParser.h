#pragma once

#include "core/graph/Document.h"
#include "core/io/fx/Annotation.h"
#include "core/io/fx/OperationParser.h"

namespace fxlens {

/// Parses one `def forward` of FX's Python code into nodes.
class FunctionParser
{
public:
    /// The cursor is on the line of the `def`.
    FunctionParser(LineCursor& cursor, GraphBuilder& builder, std::vector<Notice>& notices);

    /// Reads through the `return`, and leaves the cursor after it. If the text is cut off, keeps the nodes that are
    /// whole and adds a notice. Throws Error for anything that FX would not print.
    void parse();

    /// Whether the function has shown a mark of generated code, as opposed to a model's own `forward`.
    [[nodiscard]] bool looksGenerated() const { return m_looksGenerated; }
    /// Whether a line of the body was reached.
    [[nodiscard]] bool hasBody() const { return m_hasBody; }

private:
    struct Variable {
        std::string_view name;
        ValueId value;
        std::optional<Argument> fallback;
        std::string_view stars; ///< Of `*args` and `**kwargs`.
        std::size_t line = 0;
    };

    void signature();
    Variable variable();
    [[nodiscard]] bool inBody(std::string_view line) const;
    [[nodiscard]] bool bodyResumes() const;
    bool parseLineUnlessCut();
    void parseLine();
    void comment(std::string_view text);
    void skipDocString();

    void statement();
    void returnStatement();
    void unpacking(const Variable& first);
    void assignment(const Variable& assigned);
    void mutation(std::string_view object);
    [[nodiscard]] bool skipRelease();
    void bindValue(const Variable& assigned, Argument value, bool usesTemporary);
    void requireStatementEnd();

    void addPlaceholders();
    void addNode(const Variable& assigned);
    void reportCutOff(std::size_t line);

    LineCursor& m_cursor;
    GraphBuilder& m_builder;
    std::vector<Notice>& m_notices;
    Tokenizer m_tokens;
    ExpressionParser m_values;
    OperationParser m_operations;
    AnnotationCache m_annotations;

    /// The function's inputs, until the first node. An unpacking replaces them with the real placeholders.
    std::vector<Variable> m_inputs;
    std::unordered_map<std::string_view, ValueId> m_declared;
    std::unordered_map<std::string_view, StackId> m_stacks;
    StackId m_stack;
    Operation m_operation;
    bool m_mutationPending = false; ///< `a += b` was read into m_operation, and `x = a` will name it.
    std::size_t m_bodyIndent = 0;
    bool m_hasBody = false;
    bool m_returned = false;
    bool m_looksGenerated = false;
};

} // namespace fxlens
