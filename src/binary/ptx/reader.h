// The grammar that a module and a function body share.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "binary/ptx/lexer.h"
#include "binary/ptx/module.h"

namespace cuvet {

// Decimal, hex, octal and binary integers, and the bits of `0f` and `0d` floats.
std::optional<uint64_t> ptx_number(std::string_view word);

// Whether a statement that starts with this word declares variables.
bool starts_declaration(std::string_view word);

// Tokens, with one of lookahead.
class PtxReader {
 public:
  explicit PtxReader(Bytes text, uint32_t first_line = 1)
      : lexer_(text), next_(lexer_.next()), counted_(text.data()), line_(first_line) {}

  bool at_end() const { return next_.empty(); }
  std::string_view peek() const { return next_; }

  std::string_view take() {
    if (at_end()) fail("the PTX ends inside a statement");
    return std::exchange(next_, lexer_.next());
  }

  bool accept(std::string_view token) {
    if (next_ != token) return false;
    take();
    return true;
  }

  void expect(std::string_view token);
  uint32_t take_number();

  // Moves past the block that the next token opens, and returns what follows that brace.
  Bytes take_block();
  void skip_item();  // A token, or a whole block.
  void skip_statement();
  void skip_parentheses();

  // Reads `.shared .align 4 .b8 a[16], b[32]` up to what ends it. A parameter has one name only.
  std::vector<PtxVariable> take_variables(bool one_name = false);

  // Of the next token.
  uint32_t line();

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  PtxVariable take_type();
  void take_dimensions(PtxVariable& variable);

  PtxLexer lexer_;
  std::string_view next_;
  const char* counted_;
  uint32_t line_;
};

}  // namespace cuvet
