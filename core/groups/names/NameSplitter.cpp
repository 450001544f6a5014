#include "core/groups/names/NameSplitter.h"

#include "core/base/Text.h"
#include "core/groups/names/MangledName.h"

#include <algorithm>

namespace fxlens::grouping {
namespace {

constexpr std::size_t MaxWords = 128;
constexpr std::size_t MaxAttributeWords = 5;

bool isOneOf(std::string_view word, std::initializer_list<std::string_view> words)
{
    return std::find(words.begin(), words.end(), word) != words.end();
}

/// True if `word` does not name a module without `next`: `q_proj`, `self_attn`, `embed_tokens`.
bool needsNext(std::string_view word, std::string_view next)
{
    return word.size() == 1 || isOneOf(word, {"pre", "post", "input", "final", "ln", "cross", "kv"}) ||
           isOneOf(next, {"before", "after"}) || (word == "self" && isOneOf(next, {"attn", "attention"})) ||
           (word == "layer" && next == "norm") || (word == "encoder" && next == "attn") ||
           (word == "embed" && isOneOf(next, {"tokens", "positions", "in", "out"})) || (word == "gate" && next == "up");
}

/// True for the usual names of modules that hold others.
bool isContainer(std::string_view word)
{
    return isOneOf(word, {"model", "module", "encoder", "decoder", "transformer", "backbone", "mlp", "attn", "ffn"});
}

} // namespace

NameSplitter::NameSplitter(const Graph& graph)
{
    std::vector<bool> seen;
    for (const NodeId node : graph.nodes()) {
        const StackId stack = graph.stackId(node);
        if (!stack.valid())
            continue;
        seen.resize(std::max<std::size_t>(seen.size(), stack.index + 1));
        if (seen[stack.index])
            continue;
        seen[stack.index] = true;
        for (const Frame& frame : graph.stack(node)) {
            const std::string_view code = frame.code;
            for (std::size_t at = code.find("self."); at != code.npos; at = code.find("self.", at)) {
                const std::size_t start = at += 5;
                while (at < code.size() && isWordChar(code[at]))
                    ++at;
                m_attributes.intern(code.substr(start, at - start));
            }
        }
    }
}

NameSplitter::WordId NameSplitter::add(std::string_view words)
{
    WordId last(0);
    for (std::size_t count = 0; !words.empty() && count < MaxWords;) {
        const std::string_view text = words.substr(0, words.find_first_of("_."));
        words.remove_prefix(std::min(words.size(), text.size() + 1));
        if (text.empty())
            continue;
        const StringId id = m_texts.intern(text);
        const auto [child, isNew] = m_children.try_emplace(std::uint64_t{last.index} << 32 | id.index);
        if (isNew) {
            child->second = m_words.add({m_texts[id], last});
            Word& parent = m_words[last];
            ++parent.childCount;
            parent.hasChildZero |= text == "0";
            parent.hasChildOne |= text == "1";
        }
        last = child->second;
        ++count;
    }
    m_words[last].endsName = true;
    return last;
}

std::string NameSplitter::path(WordId last) const
{
    std::vector<WordId> words;
    for (WordId word = last; m_words[word].parent.valid(); word = m_words[word].parent)
        words.push_back(word);
    std::reverse(words.begin(), words.end());

    std::string result;
    std::size_t attributeEnd = 0;
    for (std::size_t at = 0; at < words.size(); ++at) {
        const bool startsPart = at == attributeEnd || (at > attributeEnd && isDotBefore(words, at));
        if (const std::size_t length = startsPart ? attributeLength(std::span(words).subspan(at)) : 0)
            attributeEnd = at + length;
        if (at > 0)
            result += startsPart ? '.' : '_';
        result += m_words[words[at]].text;
    }
    return result;
}

/// The number of leading words that make the longest attribute of several words that the source mentions, or 0.
std::size_t NameSplitter::attributeLength(std::span<const WordId> words) const
{
    std::size_t length = 0;
    std::string name(m_words[words[0]].text);
    for (std::size_t at = 1; at < std::min(words.size(), MaxAttributeWords); ++at) {
        name.append("_").append(m_words[words[at]].text);
        if (m_attributes.find(name).valid())
            length = at + 1;
    }
    return length;
}

bool NameSplitter::isDotBefore(std::span<const WordId> words, std::size_t at) const
{
    const Word& before = m_words[words[at - 1]];
    const Word& word = m_words[words[at]];
    const std::string_view after = at + 1 < words.size() ? m_words[words[at + 1]].text : "";
    if (isNumber(before.text))
        return true;
    if (isNumber(word.text)) // Containers count from 0, and `ln_1` and `ln_2` from 1.
        return before.hasChildZero || !before.hasChildOne || word.childCount > 0;
    // The norm of `self_attn` stands beside it, in BART and all that took its names.
    if (needsNext(before.text, word.text) || (before.text == "attn" && word.text == "layer" && after == "norm"))
        return false;
    if (before.childCount > 1 || before.endsName || isContainer(before.text) || (after.empty() && word.text == "dense"))
        return true;
    return !after.empty() && !isNumber(after) && (after == "proj" || needsNext(word.text, after)) &&
           word.text != "layer";
}

} // namespace fxlens::grouping
