#include "python/condition.h"

#include "base/lists.h"
#include "base/text.h"

namespace cuvet {
namespace {

// The value of an expression that is the same on every import under Linux, or "".
std::string_view known_value(const std::string& spelling) {
  if (spelling == "sys.platform") return "linux";
  if (spelling == "platform.system()") return "Linux";
  if (spelling == "platform.system().lower()") return "linux";
  if (spelling == "os.name") return "posix";
  return spelling == "__name__" ? "some.module" : "";
}

std::optional<bool> truth_of_test(Tokens test) {
  std::string subject;
  size_t at = 0;
  const auto ends_subject = [](const Token& token) {
    return token.kind == Token::Kind::string || token.is("=") || token.is("!") || token.is("in") ||
           token.is("not") || token.is("startswith");
  };
  for (; at < test.size() && !ends_subject(test[at]); ++at) subject += test[at].text;
  if (at == test.size()) {
    const std::string name = lower_case(subject.substr(subject.rfind('.') + 1));
    for (const char* never : {"type_checking", "is_windows", "is_windows()", "is_macos"})
      if (name == never || name == std::string("_") + never) return false;
    return subject == "False" || subject == "0" ? std::optional(false) : std::nullopt;
  }
  const bool by_start = test[at].is("startswith") && subject.ends_with('.');
  if (by_start) subject.pop_back();
  const std::string_view value = known_value(subject);
  bool matches = false;
  for (const Token& token : test.subspan(at + 1)) {
    if (token.kind == Token::Kind::word && !token.is("in")) return std::nullopt;
    if (token.kind == Token::Kind::string)
      matches |= by_start ? value.starts_with(token.text) : value == token.text;
  }
  if (value.empty()) return std::nullopt;
  return matches != (test[at].is("!") || test[at].is("not"));
}

std::optional<bool> truth_at(Tokens condition, int depth) {
  constexpr int deepest = 16;
  if (condition.empty() || depth == deepest) return std::nullopt;
  // One true part decides an `or`, and one false part an `and`.
  for (const bool decisive : {true, false}) {
    const size_t at = find_outside_brackets(condition, decisive ? "or" : "and");
    if (at == condition.size()) continue;
    const auto left = truth_at(condition.first(at), depth + 1);
    const auto right = truth_at(condition.subspan(at + 1), depth + 1);
    if (left == decisive || right == decisive) return decisive;
    return left && right ? std::optional(!decisive) : std::nullopt;
  }
  if (condition[0].is("not")) {
    const auto inner = truth_at(condition.subspan(1), depth + 1);
    return inner ? std::optional(!*inner) : std::nullopt;
  }
  if (condition[0].is("(") &&
      find_outside_brackets(condition.subspan(1), ")") + 2 == condition.size())
    return truth_at(condition.subspan(1, condition.size() - 2), depth + 1);
  return truth_of_test(condition);
}

}  // namespace

size_t find_outside_brackets(Tokens tokens, std::string_view word) {
  int depth = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (depth == 0 && tokens[i].is(word)) return i;
    if (tokens[i].kind != Token::Kind::sign) continue;
    const char c = tokens[i].text[0];
    if (c == '(' || c == '[' || c == '{') ++depth;
    if (c == ')' || c == ']' || c == '}') --depth;
  }
  return tokens.size();
}

std::optional<bool> truth_of(Tokens condition) { return truth_at(condition, 0); }

}  // namespace cuvet
