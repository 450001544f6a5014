#pragma once

#include "core/lenses/report/Report.h"
#include "ui/page/Redactor.h"

#include <unordered_map>

namespace fxlens::page {

/// The values that a page has once and refers to by number. Equal layers thus share their shapes and words.
class Pool
{
public:
    explicit Pool(const Document& document)
        : redacted(document)
    {
    }

    const Redactor redacted;

    /// A value as JSON text, with every string in it redacted.
    [[nodiscard]] std::string written(Json value) const;

    std::size_t add(Json value);
    std::size_t addText(const std::string& text);
    /// For JSON text that holds nothing from a file.
    std::size_t addWritten(std::string json);

    [[nodiscard]] std::size_t bytes() const { return m_list.size(); }
    /// All of the values, as a JSON list.
    [[nodiscard]] std::string list() const { return '[' + m_list + ']'; }

private:
    std::string m_list;
    std::unordered_map<std::string, std::size_t> m_numbers;
    std::unordered_map<std::string, std::size_t> m_texts;
};

} // namespace fxlens::page
