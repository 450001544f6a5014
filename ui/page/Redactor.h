#pragma once

#include "core/graph/Document.h"

#include <QString>
#include <set>

namespace fxlens::page {

/// Makes text fit to be handed to others.
class Redactor
{
public:
    /// The document tells names such as ONNX's `/encoder/layer.0/MatMul` from paths. Its files, the home folder and
    /// the working folder tell where a folder's name ends, whatever is in it.
    explicit Redactor(const Document& document);

    /// Cuts each absolute path down to its last part, and spells out the characters that steer text, but line feeds.
    [[nodiscard]] std::string operator()(std::string_view text) const;

    /// What a page calls a path: its last part, unless that names a user or is cut short.
    [[nodiscard]] QString nameOf(QString path) const;

private:
    void know(const QString& path);
    /// How much of the start of a text is a known folder, with the separator after it if the text has that.
    [[nodiscard]] qsizetype knownLength(QStringView text) const;
    [[nodiscard]] QString withoutPaths(const QString& text) const;

    std::set<QString> m_scopes; ///< The first parts of names that start with a slash, and are no paths.
    std::set<QString, std::less<>> m_paths;
    std::set<QString> m_users;
};

} // namespace fxlens::page
