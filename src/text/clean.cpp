#include "text/clean.h"

#include <cstring>

#include "base/text.h"

namespace cuvet::host {
namespace {

// What to put in place of the first `length` bytes. It is never longer than they are.
struct Rewrite {
  size_t length = 0;
  std::string_view with;
};

// Asks `rule` about each `lead` byte. Text without one costs a memchr.
template <class Rule>
void rewrite(std::string& text, size_t from, char lead, const Rule& rule) {
  size_t out = from;
  size_t kept = from;  // Where the text that has yet to be moved to `out` starts.
  for (size_t at = text.find(lead, from); at != std::string::npos;) {
    const Rewrite change = rule(std::string_view(text).substr(at));
    if (change.length > 0) {
      if (out != kept) std::memmove(&text[out], &text[kept], at - kept);
      out += at - kept;
      out += change.with.copy(&text[out], change.with.size());
      kept = at + change.length;
    }
    at = text.find(lead, at + std::max<size_t>(change.length, 1));
  }
  text.erase(out, kept - out);
}

// A control sequence whose escape character takes `introducer` bytes.
Rewrite control_sequence(std::string_view text, size_t introducer) {
  constexpr size_t longest = 24;
  if (text.substr(introducer).starts_with("(B")) return {introducer + 2};
  if (!text.substr(introducer).starts_with('[')) return {};
  const size_t end = text.substr(0, longest).find_first_not_of("0123456789;:?", introducer + 1);
  return end != std::string_view::npos && is_letter(text[end]) ? Rewrite{end + 1} : Rewrite{};
}

// JSON, C and /dev/kmsg. Text that was escaped twice has more backslashes.
Rewrite backslash_escape(std::string_view text) {
  if (text.size() > 1 && text[1] == '"') return {1};  // By far the most common.
  const size_t slashes = text.substr(0, 5).find_first_not_of('\\');
  if (slashes == std::string_view::npos) return {};
  const std::string_view rest = text.substr(slashes);
  for (const std::string_view code : {"n", "x0a", "012"})
    if (rest.starts_with(code)) return {slashes + code.size(), escaped_break};
  for (const std::string_view code : {"t", "r", "x09", "u00a0"})
    if (rest.starts_with(code)) return {slashes + code.size(), " "};
  for (const std::string_view code : {"u001b", "u001B", "x1b", "033", "e"})
    if (rest.starts_with(code)) return control_sequence(text, slashes + code.size());
  // Quotes and slashes in JSON, and punctuation in Markdown.
  return contains("\"'/_*[]()<>", rest.substr(0, 1)) ? Rewrite{slashes} : Rewrite{};
}

Rewrite syslog_escape(std::string_view text) {
  if (text.starts_with("#012")) return {4, escaped_break};
  if (text.starts_with("#011") || text.starts_with("#015")) return {4, " "};
  return text.starts_with("#033") ? control_sequence(text, 4) : Rewrite{};
}

Rewrite html_entity(std::string_view text) {
  constexpr std::pair<std::string_view, std::string_view> entities[] = {
      {"&quot;", "\""}, {"&#39;", "'"}, {"&#x27;", "'"}, {"&lt;", "<"},
      {"&gt;", ">"},    {"&amp;", "&"}, {"&nbsp;", " "}};
  for (const auto& [entity, meaning] : entities)
    if (text.starts_with(entity)) return {entity.size(), meaning};
  return {};
}

}  // namespace

void clean_text(std::string& text, size_t from) {
  using View = std::string_view;
  if (text.find('\0', from) != std::string::npos)
    text.erase(std::remove(text.begin() + from, text.end(), '\0'), text.end());
  rewrite(text, from, '\x1b', [](View rest) { return control_sequence(rest, 1); });
  rewrite(text, from, '^',
          [](View rest) { return rest.starts_with("^[") ? control_sequence(rest, 2) : Rewrite{}; });
  rewrite(text, from, '\\', backslash_escape);
  rewrite(text, from, '#', syslog_escape);
  rewrite(text, from, '&', html_entity);
  rewrite(text, from, '\xc2', [](View rest) {
    return rest.starts_with("\xc2\xa0") ? Rewrite{2, " "} : Rewrite{};
  });
}

}  // namespace cuvet::host
