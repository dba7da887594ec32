#include "binary/ptx/reader.h"

#include "base/prose.h"
#include "base/text.h"

namespace cuvet {

std::optional<uint64_t> ptx_number(std::string_view word) {
  if (word.empty() || !is_digit(word[0])) return std::nullopt;
  if (word.ends_with('U')) word.remove_suffix(1);
  if (word.size() == 1 || word[0] != '0') return parse_number<uint64_t>(word, 10);
  switch (word[1] | 0x20) {
    case 'x':
    case 'f':
    case 'd': return parse_number<uint64_t>(word.substr(2), 16);
    case 'b': return parse_number<uint64_t>(word.substr(2), 2);
    default: return parse_number<uint64_t>(word, 8);
  }
}

bool starts_declaration(std::string_view word) {
  return consume(word, ".") && ptx_space(word.substr(0, word.find('.'))) != PtxSpace::generic;
}

void PtxReader::fail(std::string_view problem) const {
  throw Malformed(lexer_.offset() - next_.size(), "{}", problem);
}

void PtxReader::expect(std::string_view token) {
  if (!accept(token))
    fail(fmt::format("the PTX has '{}' where '{}' belongs", shortened(next_, 40), token));
}

uint32_t PtxReader::take_number() {
  const auto number = ptx_number(next_);
  if (!number || *number > UINT32_MAX)
    fail(fmt::format("the PTX has '{}' where a 32-bit number belongs", shortened(next_, 40)));
  take();
  return *number;
}

Bytes PtxReader::take_block() {
  if (next_ != "{") expect("{");
  const uint64_t start = lexer_.offset();
  lexer_.skip_block();
  const Bytes block({next_.data() + 1, lexer_.offset() - start}, start);
  next_ = lexer_.next();
  return block;
}

void PtxReader::skip_item() {
  if (next_ == "{")
    take_block();
  else
    take();
}

void PtxReader::skip_statement() {
  while (!accept(";")) skip_item();
}

void PtxReader::skip_parentheses() {
  expect("(");
  for (size_t depth = 1; depth > 0;) {
    const std::string_view token = take();
    if (token == "(") ++depth;
    if (token == ")") --depth;
  }
}

uint32_t PtxReader::line() {
  if (at_end()) return line_;
  for (; counted_ < next_.data(); ++counted_)
    if (counted_[0] == '\n' || (counted_[0] == '\r' && counted_[1] != '\n')) ++line_;
  return line_;
}

PtxVariable PtxReader::take_type() {
  PtxVariable type;
  uint32_t elements = 1;
  uint32_t alignment = 0;
  uint32_t pointee_alignment = 0;
  while (next_.starts_with('.')) {
    for (const std::string_view word : split(take(), ".")) {
      if (type.space == PtxSpace::generic) type.space = ptx_space(word);
      if (const uint32_t bits = ptx_type_bits(word)) type.bits = bits;
      if (word == "v2" || word == "v4" || word == "v8") elements = word[1] - '0';
      if (word == "ptr") type.is_pointer = true;
      if (word == "texref" || word == "samplerref" || word == "surfref") type.bits = 64;

      if (word == "align") (type.is_pointer ? pointee_alignment : alignment) = take_number();
      if (word == "attribute") skip_parentheses();
    }
  }
  type.is_vector = elements > 1;
  type.size = ceil_div(type.bits, 8) * elements;
  type.alignment = std::max<uint64_t>({alignment, type.size, 1});
  return type;
}

void PtxReader::take_dimensions(PtxVariable& variable) {
  constexpr uint64_t largest_variable = 1024 * gib;
  if (accept("<")) {
    variable.registers = take_number();
    expect(">");
  }
  while (accept("[")) {
    uint64_t length = next_ == "]" ? 0 : 1;
    while (!accept("]")) {  // A product, at most.
      const auto factor = ptx_number(take());
      if (!factor) fail("an array's length is not a number");
      if (__builtin_mul_overflow(length, *factor, &length)) length = UINT64_MAX;
      accept("*");
    }
    if (__builtin_mul_overflow(variable.size, length, &variable.size) ||
        variable.size > largest_variable)
      fail("a variable is over the limit of 1 TiB");
  }
}

std::vector<PtxVariable> PtxReader::take_variables(bool one_name) {
  const PtxVariable type = take_type();
  std::vector<PtxVariable> variables;
  do {
    PtxVariable& variable = variables.emplace_back(type);
    variable.name = take();
    take_dimensions(variable);
    if (accept("="))
      while (next_ != "," && next_ != ";") skip_item();
  } while (!one_name && accept(","));
  return variables;
}

}  // namespace cuvet
