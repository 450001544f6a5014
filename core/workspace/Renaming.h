#pragma once

#include "core/workspace/Workspace.h"

#include <stop_token>

namespace fxlens {

struct NamedNodes;

/// What the graphs and nodes that edits name are called in a document that may have changed. One insertion renumbers
/// every later `add_17`, so they are found by structure. A node that is gone, or that cannot be told from another,
/// keeps its name, with ` (gone)` added if that name is taken. Names without an identity stay as they are.
class Renaming
{
public:
    Renaming() = default;
    /// With the document that the identities are of, it follows nodes through more changes. It refers to `after`.
    /// Throws Cancelled when stopped.
    Renaming(const Identities& identities, const Document& after, const Document* before = nullptr,
             const std::stop_token& stop = {});

    void applyTo(Settings& settings) const;
    void applyTo(Annotations& annotations) const;
    void applyTo(SavedView& view) const;
    /// The identities of what was not found, under the new names, so that it is found when it is back.
    [[nodiscard]] const Identities& lost() const { return m_lost; }

private:
    using Names = std::vector<std::string>;

    struct Move {
        std::string oldKey;
        std::size_t oldIndex = 0;
        std::optional<std::size_t> index; ///< Without one, the graph is gone.
        std::map<std::string, std::string> names;

        [[nodiscard]] Names renamed(Names old) const;
    };

    /// An edit for every graph becomes one for each, unless the same names still mean the same nodes everywhere.
    [[nodiscard]] std::vector<NamedNodes> follow(const NamedNodes& edit) const;
    /// For an edit that cannot be tied to a graph. A name that would mean another node in any graph is gone.
    [[nodiscard]] Names followEverywhere(const Names& names) const;
    [[nodiscard]] bool isOnlyIn(const Names& names, const std::vector<const Move*>& moves) const;

    const Document* m_document = nullptr;
    std::vector<std::string> m_keys;
    std::vector<Move> m_moves;
    Identities m_lost;
};

/// A saved workspace, with its edits and view where they belong in the document of today. Only the identities of what
/// is gone are left. Throws Cancelled when stopped.
[[nodiscard]] Workspace followedInto(const Document& document, Workspace workspace, const std::stop_token& stop = {});

} // namespace fxlens
