#pragma once

#include "core/io/fx/ExpressionParser.h"

namespace fxlens {

/// What one node does.
struct Operation {
    Op op = Op::CallFunction;
    std::string target;
    CallArguments call;
};

/// Parses the right-hand side of an assignment in FX's Python code: a call, a method call, an attribute, an index,
/// or an operator with its operands. It undoes `torch.fx.graph.CodeGen`.
class OperationParser
{
public:
    OperationParser(Tokenizer& tokens, ExpressionParser& values, GraphBuilder& builder)
        : m_tokens(tokens)
        , m_values(values)
        , m_builder(builder)
    {
    }

    /// Fills `operation`, whose buffers are reused. If the right-hand side is only a value, returns that instead.
    std::optional<Argument> parse(Operation& operation);

private:
    [[nodiscard]] bool atModulePath() const;
    void modulePath(Operation& operation);
    std::optional<Argument> startingWithName(Operation& operation);
    std::optional<Argument> continuing(Argument left, Operation& operation);
    void member(Argument object, std::string_view name, Operation& operation);

    Tokenizer& m_tokens;
    ExpressionParser& m_values;
    GraphBuilder& m_builder;
};

/// The target for `+=` and its kin, such as `operator.iadd`; empty for any other symbol.
[[nodiscard]] std::string inPlaceTarget(std::string_view symbol);

} // namespace fxlens
