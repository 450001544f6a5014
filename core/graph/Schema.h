#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace fxlens {

/// A parameter of an operator, or one of its results.
struct Parameter {
    /// The letters are those of resources/rules/schemas.txt.
    enum class Type : char {
        Any = '_',
        Tensor = 'T',
        Tensors = 'L',
        Integer = 'i',
        Integers = 'I',
        Number = 'n',
        Bool = 'b',
        String = 's',
        Dtype = 't',
        Device = 'd',
    };

    std::string_view name; ///< Empty for a result.
    Type type = Type::Any;
    char aliasSet = 0; ///< A result may share the storage of the parameter with the same set. 0 for none.
    bool isWritten = false;
    bool isOut = false;
    bool isRequired = true;
    std::string_view byDefault; ///< As Python prints it.
};

/// One overload of a registered operator, or the signature of a function that PyTorch writes in Python.
struct FunctionSchema {
    std::string_view key; ///< `aten.add.Tensor`, `F.dropout.default`
    std::vector<Parameter> parameters;
    std::size_t positionalCount = 0; ///< In Python, the others go by keyword only.
    std::vector<Parameter> results;  ///< Empty for a Python signature.
};

/// The schemas of `namespace.name`, or the one of `namespace.name.overload`. They live as long as the program.
/// A line of the table is parsed when it is first asked for. Thread-safe.
[[nodiscard]] std::span<const FunctionSchema> findSchemas(std::string_view key);

} // namespace fxlens
