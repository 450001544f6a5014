#pragma once

#include "core/io/fx/OperationParser.h"
#include "core/io/fx/RowReader.h"

namespace fxlens {

/// Parses one `def forward` of FX's Python code into nodes.
class FunctionParser : public RowReader
{
public:
    FunctionParser(LineCursor& cursor, GraphBuilder& builder, std::vector<Notice>& notices);

    /// Reads the `def`, on which the cursor is, and moves past it. Throws Error if it is damaged and no rows follow.
    void readSignature();
    /// For rows that have no `def` above them.
    void startInBody();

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
    [[nodiscard]] bool atRow() const override;
    void parseRow(std::string_view row) override;
    void endEarly() override;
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
    void addOperation(const Variable& assigned);

    OperationParser m_operations;

    /// The function's inputs, until the first node. An unpacking replaces them with the real placeholders.
    std::vector<Variable> m_inputs;
    std::unordered_map<std::string_view, ValueId> m_declared;
    std::unordered_map<std::string_view, StackId> m_stacks;
    StackId m_stack;
    Operation m_operation;
    bool m_mutationPending = false; ///< `a += b` was read into m_operation, and `x = a` will name it.
    std::size_t m_leastIndent = 0;
    std::optional<std::size_t> m_rowIndent; ///< Of the last statement.
    bool m_hasBody = false;
    bool m_returned = false;
};

} // namespace fxlens
