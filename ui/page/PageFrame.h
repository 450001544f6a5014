#pragma once

#include <optional>
#include <string>

namespace fxlens::page {

/// Puts a page's two JSON texts, which hold no `<`, into the markup, style and script of resources/page.
[[nodiscard]] std::string pageHtml(const std::string& title, std::optional<bool> dark, const std::string& data,
                                   const std::string& pool);

} // namespace fxlens::page
