#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cuvet {

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// The non-empty pieces between any of the `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

// Removes `prefix` if the text starts with it.
inline bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Shell-style matching, in which `*` also crosses slashes.
bool glob_match(const std::string& pattern, const std::string& text);

// The whole text as a number. Integers take a base.
template <class T, class... Base>
std::optional<T> parse_number(std::string_view text, Base... base) {
  T value{};
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, value, base...);
  return result.ec == std::errc() && result.ptr == end ? std::optional(value) : std::nullopt;
}

// The index of the candidate that `text` is most likely a misspelling of.
std::optional<size_t> closest_spelling(std::string_view text,
                                       const std::vector<std::string>& candidates);

// A C++ name as people write it. Any other name is returned as it is.
std::string demangle(std::string_view name);

// "at::fill" for the mangled `void at::fill<float>(float*)`.
std::string short_name(std::string_view name);

}  // namespace cuvet
