// The pieces of a web page. All text goes through `html_text`, so nothing from an input is markup.
#pragma once

#include <string>
#include <string_view>

#include "report/report.h"

namespace cuvet {

// Safe between tags and in a quoted attribute. It holds no tab and no line end.
std::string html_text(std::string_view text);

// `<tag class="name">text</tag>`, or nothing if there is no text.
std::string html_element(std::string_view tag, std::string_view text, std::string_view name = {});

std::string html_table(const Table& table);

// An SVG picture and its legend, for a card of the page's whole width or half of it.
std::string html_plot(const Plot& plot, bool wide);

}  // namespace cuvet
