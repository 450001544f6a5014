#pragma once

#include "core/graph/Catalogue.h"

namespace fxlens {

/// The arguments of one node, by the names of its operator's parameters, however the file spells the call.
///
/// Of several overloads, the one that the arguments fit best is taken. `input` and `self` are one name, as are NumPy's
/// names and PyTorch's. A TorchScript constant stands for its value, and a list that a node packs for its items.
/// Where overloads or kindred operators name one parameter differently, `mat1|batch1` asks for the first that is given.
/// A call without a schema keeps its arguments as written: keywords go by name, and `self` is the first of the others.
/// It owns nothing, and is cheap to make.
class Call
{
public:
    using Name = std::string_view;

    Call(const Graph& graph, NodeId node, const Operator& op);

    const Graph& graph;
    const NodeId node;
    const Operator& op;

    /// Null if the operator has none.
    [[nodiscard]] const FunctionSchema* schema() const { return m_schema; }

    /// None if it is not given.
    [[nodiscard]] Argument operator[](Name name) const;
    [[nodiscard]] bool has(Name name) const { return !(*this)[name].is(Argument::Kind::None); }
    /// The items of a list, those that are spread as in `x.view(2, 3)`, or else the one argument. Empty for None.
    /// A list that another node packs is cut to `mostPacked` items: any number of calls may share it.
    [[nodiscard]] std::vector<Argument> list(Name name, std::size_t mostPacked = SIZE_MAX) const;
    /// The arguments of a parameter as they stand among the node's own: one, several that are spread, or none.
    [[nodiscard]] std::span<const Argument> given(Name name) const;
    /// The tensors that the results are written to: those of `out=`, or of the overload's own out parameters.
    [[nodiscard]] std::vector<Argument> outs() const;

    // These give the schema's default for an argument that is left out, and nothing for one that is not a literal.
    [[nodiscard]] std::optional<std::int64_t> integer(Name name) const;
    [[nodiscard]] std::optional<double> real(Name name) const;
    [[nodiscard]] bool flag(Name name) const { return integer(name).value_or(0) != 0; }
    /// That of a string, a device, a dtype or anything else that is kept as printed.
    [[nodiscard]] std::string_view text(Name name) const;
    /// Nullopt unless every item of `list` is a whole number.
    [[nodiscard]] std::optional<std::vector<std::int64_t>> integers(Name name) const;
    /// What the file says about an argument that is a node's result, or null.
    [[nodiscard]] const Value* value(Name name) const;

private:
    [[nodiscard]] std::span<const Argument> positional(const FunctionSchema& schema, std::size_t parameter) const;
    [[nodiscard]] std::string_view defaultOf(Name name) const;
    [[nodiscard]] std::size_t misfit(const FunctionSchema& schema) const;
    [[nodiscard]] Argument resolved(Argument argument) const;

    const FunctionSchema* m_schema = nullptr;
};

} // namespace fxlens
