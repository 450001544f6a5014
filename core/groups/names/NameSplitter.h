#pragma once

#include "core/graph/Graph.h"

#include <unordered_map>

namespace fxlens::grouping {

/// Decides which underscores in `layers_0_self_attn_q_proj` were dots.
///
/// The names form a trie of words. A module's name ends at an index, and where names part ways. Attributes that the
/// source comments mention (`self.q_proj`) and common naming habits settle the rest.
class NameSplitter
{
public:
    using WordId = Id<struct WordTag>;

    explicit NameSplitter(const Graph& graph);

    /// Returns the last word of the name. Add every name before asking for a path.
    WordId add(std::string_view words);
    /// The dotted path of an added name.
    [[nodiscard]] std::string path(WordId last) const;

private:
    struct Word {
        std::string_view text;
        WordId parent;
        std::uint32_t childCount = 0;
        bool endsName = false;
        bool hasChildZero = false;
        bool hasChildOne = false;
    };

    [[nodiscard]] bool isDotBefore(std::span<const WordId> words, std::size_t at) const;
    [[nodiscard]] std::size_t attributeLength(std::span<const WordId> words) const;

    StringPool m_texts;
    StringPool m_attributes;
    Column<WordId, Word> m_words{Word{}};
    std::unordered_map<std::uint64_t, WordId> m_children;
};

} // namespace fxlens::grouping
