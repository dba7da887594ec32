#include "report/page/markup.h"

#include <fmt/format.h>

#include "base/encoding.h"

namespace cuvet {

std::string html_text(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  for (const char c : printable(text)) {
    switch (c) {
      case '&': out += "&amp;"; break;
      case '<': out += "&lt;"; break;
      case '>': out += "&gt;"; break;
      case '"': out += "&quot;"; break;
      default: out += c;
    }
  }
  return out;
}

std::string html_element(std::string_view tag, std::string_view text, std::string_view name) {
  if (text.empty()) return "";
  const std::string attribute = name.empty() ? "" : fmt::format(R"( class="{}")", name);
  return fmt::format("<{0}{1}>{2}</{0}>", tag, attribute, html_text(text));
}

}  // namespace cuvet
