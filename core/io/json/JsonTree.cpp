#include "core/io/json/JsonTree.h"

#include "core/base/Error.h"
#include "core/graph/Limits.h"

#include <bit>
#include <nlohmann/json.hpp>

namespace fxlens {

/// Receives nlohmann's SAX events.
class JsonTree::Builder
{
public:
    explicit Builder(JsonTree& tree)
        : m_tree(tree)
    {
    }

    bool null() { return std::exchange(m_key, {}).valid() || add(Type::Null, 0); }
    bool boolean(bool value) { return add(Type::Bool, value); }
    bool number_integer(std::int64_t value) { return add(Type::Integer, value); }
    bool number_unsigned(std::uint64_t value)
    {
        return value > INT64_MAX ? number_float(static_cast<double>(value), {})
                                 : number_integer(static_cast<std::int64_t>(value));
    }
    bool number_float(double value, const std::string&) { return add(Type::Real, std::bit_cast<std::int64_t>(value)); }
    bool string(std::string& value) { return add(Type::String, m_tree.m_strings.intern(value).index); }
    bool binary(nlohmann::json::binary_t&) { return false; }
    bool start_object(std::size_t) { return open(Type::Object); }
    bool start_array(std::size_t) { return open(Type::Array); }
    bool end_object() { return close(); }
    bool end_array() { return close(); }
    bool key(std::string& name)
    {
        m_key = m_tree.m_strings.intern(name);
        return true;
    }

    bool parse_error(std::size_t position, const std::string&, const std::exception&)
    {
        throw Error(concat("the JSON is damaged or cut off at byte ", withCommas(position)));
    }

private:
    bool add(Type type, std::int64_t payload)
    {
        m_tree.m_entries.push_back({type, std::exchange(m_key, {}), payload});
        limits::require(m_tree.m_entries.size(), limits::Items, "JSON values");
        return true;
    }

    bool open(Type type)
    {
        m_open.push_back(m_tree.m_entries.size());
        limits::require(m_open.size(), limits::Nesting, "brackets within each other");
        return add(type, 0);
    }

    bool close()
    {
        m_tree.m_entries[m_open.back()].payload = std::ssize(m_tree.m_entries);
        m_open.pop_back();
        return true;
    }

    JsonTree& m_tree;
    std::vector<std::size_t> m_open;
    StringId m_key;
};

JsonTree::JsonTree(std::string_view text)
{
    Builder builder(*this);
    nlohmann::json::sax_parse(text.begin(), text.end(), &builder, nlohmann::json::input_format_t::json,
                              /*strict=*/false);
}

JsonTree::Entry JsonItem::require(Type type, std::string_view what) const
{
    if (!*this)
        throw Error(concat("a field that must be ", what, " is missing"));
    if (entry().type != type)
        throw Error(concat(key().empty() ? "an element" : concat("\"", elided(key(), 60), "\""), " must be ", what));
    return entry();
}

std::size_t JsonItem::after() const
{
    return entry().type >= Type::Array ? static_cast<std::size_t>(entry().payload) : m_index + 1;
}

std::string_view JsonItem::key() const
{
    return m_tree ? m_tree->m_strings[entry().key] : "";
}

double JsonItem::real() const
{
    return isInteger() ? static_cast<double>(integer())
                       : std::bit_cast<double>(require(Type::Real, "a number").payload);
}

std::string_view JsonItem::string() const
{
    const StringId id(static_cast<std::size_t>(require(Type::String, "a string").payload));
    return m_tree->m_strings[id];
}

JsonItem JsonItem::begin() const
{
    if (*this && !isObject())
        require(Type::Array, "a list or an object");
    return {m_tree, m_index + 1};
}

JsonItem JsonItem::first() const
{
    return begin() == end() ? Item() : begin();
}

JsonItem JsonItem::operator[](std::string_view key) const
{
    if (*this)
        require(Type::Object, "an object");
    for (const Item member : *this) {
        if (member.key() == key)
            return member;
    }
    return {};
}

} // namespace fxlens
