#pragma once

#include "core/graph/StringPool.h"

#include <deque>
#include <optional>

namespace fxlens {

/// A JSON text that PyTorch wrote, parsed into one flat list in which each distinct string is stored once.
/// An exported program repeats the same stack traces and keys for every node, so this is smaller than its text.
class JsonTree
{
    enum class Type : std::uint8_t { Null, Bool, Integer, Real, String, Array, Object };
    struct Entry {
        Type type = Type::Null;
        StringId key;
        std::int64_t payload = 0; ///< For a container, the index of the first entry after it.
    };

public:
    /// A view of one value. A member that is missing or null is null, and so are its members.
    /// Asking for a type that the value does not have throws Error, naming its key.
    class Item
    {
    public:
        Item() = default;

        explicit operator bool() const { return entry().type != Type::Null; }
        [[nodiscard]] bool isString() const { return entry().type == Type::String; }
        [[nodiscard]] bool isInteger() const { return entry().type == Type::Integer; }
        [[nodiscard]] bool isObject() const { return entry().type == Type::Object; }

        /// Empty for an element of an array.
        [[nodiscard]] std::string_view key() const;
        [[nodiscard]] bool boolean() const { return require(Type::Bool, "true or false").payload != 0; }
        [[nodiscard]] std::int64_t integer() const { return require(Type::Integer, "an integer").payload; }
        [[nodiscard]] double real() const;
        /// Valid while the tree lives. Equal strings have the same address.
        [[nodiscard]] std::string_view string() const;
        [[nodiscard]] std::string_view stringOrEmpty() const { return *this ? string() : ""; }

        /// Takes time in proportion to the number of members.
        [[nodiscard]] Item operator[](std::string_view key) const;
        /// The first element, or the first member that is not null.
        [[nodiscard]] Item first() const;

        // An item is its own iterator, over the elements or members of a container.
        [[nodiscard]] Item begin() const;
        [[nodiscard]] Item end() const { return {m_tree, after()}; }
        Item operator*() const { return *this; }
        void operator++() { m_index = after(); }
        bool operator==(const Item&) const = default;

    private:
        friend class JsonTree;

        Item(const JsonTree* tree, std::size_t index)
            : m_tree(tree)
            , m_index(index)
        {
        }

        [[nodiscard]] Entry entry() const { return m_tree ? m_tree->m_entries[m_index] : Entry(); }
        [[nodiscard]] std::size_t after() const;
        Entry require(Type type, std::string_view what) const;

        const JsonTree* m_tree = nullptr;
        std::size_t m_index = 0;
    };

    /// Throws Error unless `text` starts with a JSON value that is within the limits. What follows it is ignored.
    explicit JsonTree(std::string_view text);
    JsonTree(const JsonTree&) = delete;
    JsonTree& operator=(const JsonTree&) = delete;

    [[nodiscard]] Item root() const { return {this, 0}; }

private:
    class Builder;

    std::deque<Entry> m_entries;
    StringPool m_strings;
};

using JsonItem = JsonTree::Item;

} // namespace fxlens
