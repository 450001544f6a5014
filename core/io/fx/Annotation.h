#pragma once

#include "core/graph/GraphBuilder.h"

namespace fxlens {

/// Reads what FX prints after a node's name: `f32[4, s0][s0, 1]cuda:0`, `Sym(s0)`, `DTensor(bf16[8], S(0)R)`.
/// Nullopt for anything else, such as a Python type.
[[nodiscard]] std::optional<Value> parseAnnotation(std::string_view text);

/// Reads the sizes between two brackets, `4, Max(1, s0)`.
[[nodiscard]] Extents parseExtents(std::string_view text);

/// Reads `File: model.py:12 in forward, code: y = f(x)` from a comment. Nullopt if the comment names no place.
[[nodiscard]] std::optional<Frame> parseSourceComment(std::string_view comment);

/// Parses each distinct annotation of a graph once. The annotations' text must outlive it.
class AnnotationCache
{
public:
    /// An invalid id if the annotation describes no value.
    ValueId valueOf(std::string_view text, GraphBuilder& builder);

private:
    std::unordered_map<std::string_view, ValueId> m_values;
};

} // namespace fxlens
