#pragma once

#include "core/graph/Document.h"

#include <QString>
#include <set>

namespace fxlens::page {

/// Makes text fit to be handed to others.
class Redactor
{
public:
    /// The document tells names such as ONNX's `/encoder/layer.0/MatMul` from paths.
    explicit Redactor(const Document& document);

    /// Cuts each absolute path down to its last part, and spells out the characters that steer text, but line feeds.
    [[nodiscard]] std::string operator()(std::string_view text) const;

private:
    [[nodiscard]] QString withoutPaths(const QString& text) const;

    std::set<QString> m_scopes; ///< The first parts of names that start with a slash, and are no paths.
};

} // namespace fxlens::page
