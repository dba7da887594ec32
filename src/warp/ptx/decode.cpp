#include "warp/ptx/compile.h"

#include <unordered_map>

#include "base/lists.h"
#include "base/text.h"

namespace cuvet::warp {
namespace {

using Words = std::vector<std::string_view>;

Code code_of(std::string_view name) {
  static const auto table = [] {
    using enum Code;
    const std::pair<Code, std::string_view> rows[] = {
        {move, "mov"},
        {add, "add"},
        {subtract, "sub"},
        {multiply, "mul mad"},
        {divide, "div"},
        {remainder, "rem"},
        {absolute, "abs"},
        {negate, "neg"},
        {bit_and, "and"},
        {bit_or, "or"},
        {bit_xor, "xor"},
        {bit_not, "not"},
        {bit_table, "lop3"},
        {shift_left, "shl"},
        {shift_right, "shr"},
        {funnel_left, "shf"},
        {extract, "bfe"},
        {insert, "bfi"},
        {permute, "prmt"},
        {count_ones, "popc"},
        {leading_zeros, "clz"},
        {highest_one, "bfind"},
        {reverse, "brev"},
        {convert, "cvt"},
        {to_generic, "cvta"},
        {opaque,
         "fma rcp sqrt rsqrt sin cos lg2 ex2 tanh copysign testp set slct sad dp2a dp4a mul24 "
         "mad24 cnot fns bmsk szext mapa isspacep"},
        {minimum, "min"},
        {maximum, "max"},
        {compare, "setp"},
        {select, "selp"},
        {shuffle, "shfl"},
        {vote, "vote"},
        {active_mask, "activemask"},
        {elect, "elect"},
        {same_unknown, "redux"},
        {access, "ld ldu st atom red ldmatrix stmatrix cp wmma"},
        {jump, "bra brx"},
        {call, "call"},
        {leave, "ret"},
        {exit, "exit"},
        {trap, "trap"},
        {barrier, "bar barrier membar fence"},
        {nothing, "nanosleep pmevent brkpt stackrestore"},
    };
    std::unordered_map<std::string_view, Code> codes;
    for (const auto& [code, names] : rows)
      for (const std::string_view each : split(names, " ")) codes[each] = code;
    return codes;
  }();
  const Code* code = lookup(table, name);
  return code != nullptr ? *code : Code::unknown;
}

void decode_comparison(const Words& words, Opcode& opcode) {
  constexpr std::string_view names[] = {"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"};
  for (size_t i = 0; i < std::size(names); ++i)
    if (has(words, names[i])) opcode.relation = static_cast<Relation>(i < 6 ? i : i - 4);
  if (has(words, "and")) opcode.combine = Code::bit_and;
  if (has(words, "or")) opcode.combine = Code::bit_or;
  if (has(words, "xor")) opcode.combine = Code::bit_xor;
}

// ptxas turns the common shapes into ldmatrix and into 64-bit accesses.
void decode_wmma(const Words& words, Opcode& opcode) {
  const bool operand = has(words, "a") || has(words, "b");
  opcode.kind = has(words, "store") ? AccessKind::store : AccessKind::load;
  opcode.mode = Mode::undocumented;
  if (has(words, "mma")) opcode.code = Code::unknown;
  if (!has(words, "m16n16k16")) return;
  if (operand && opcode.bits == 16 && opcode.space == Space::shared) {
    opcode.mode = Mode::tile;
    opcode.kind = AccessKind::matrix;
  }
  if (!operand && opcode.bits == 32 && has(words, "row")) opcode.mode = Mode::accumulators;
}

void decode_access(const Words& words, Opcode& opcode) {
  const std::string_view name = words[0];
  if (has(words, "volatile") || has(words, "relaxed") || has(words, "acquire") ||
      has(words, "release"))
    opcode.mode = Mode::no_joining;
  if (name == "st") opcode.kind = AccessKind::store;
  if (name == "atom" || name == "red")
    opcode.kind = has(words, "add") && (has(words, "u32") || has(words, "s32"))
                      ? AccessKind::increment  // If its operand turns out to be 1.
                      : AccessKind::atomic;
  if (name.ends_with("matrix")) {
    opcode.kind = AccessKind::matrix;
    if (!has(words, "m8n8")) opcode.mode = Mode::undocumented;
  }
  if (name == "wmma") decode_wmma(words, opcode);
  if (name == "cp") {  // Bulk copies have no lanes, and the other forms move nothing.
    opcode.kind = AccessKind::async_copy;
    if (!has(words, "ca") && !has(words, "cg")) opcode.code = Code::barrier;
  }
}

// Returns whether every type is a plain integer.
bool decode_types(const Words& words, Opcode& opcode) {
  bool integer = true;
  bool first = true;
  for (const std::string_view word : std::span(words).subspan(1)) {
    if (opcode.space == Space::generic) opcode.space = space_of(ptx_space(word));
    if (word.size() == 2 && (word[0] == 'v' || word[0] == 'x') && contains("1248", word.substr(1)))
      opcode.vector = word[1] - '0';
    const uint32_t bits = ptx_type_bits(word);
    if (bits == 0) {
      if (word.size() > 3 && is_digit(word[1]) && word[0] == 'e') integer = false;  // e4m3
      continue;
    }
    integer = integer && !contains(word, "f") && !word.ends_with("x2") && bits <= 64;
    opcode.source_bits = std::min(bits, 128U);
    opcode.source_signed = word[0] == 's';
    if (std::exchange(first, false)) {
      opcode.bits = opcode.source_bits;
      opcode.is_signed = opcode.source_signed;
    }
  }
  return integer;
}

void decode_mode(const Words& words, Opcode& opcode) {
  const auto choose = [&](std::string_view word, Mode mode) {
    if (has(words, word)) opcode.mode = mode;
  };
  const auto become = [&](std::string_view word, Code code) {
    if (has(words, word)) opcode.code = code;
  };
  switch (opcode.code) {
    case Code::multiply: choose("wide", Mode::wide), become("hi", Code::multiply_high); break;
    case Code::funnel_left: choose("clamp", Mode::clamped), become("r", Code::funnel_right); break;
    case Code::highest_one: become("shiftamt", Code::opaque); break;
    case Code::permute: opcode.code = words.size() > 2 ? Code::opaque : Code::permute; break;
    case Code::compare: decode_comparison(words, opcode); break;
    case Code::shuffle:
      choose("up", Mode::up), choose("down", Mode::down), choose("bfly", Mode::butterfly);
      break;
    case Code::vote:
      choose("all", Mode::all), choose("any", Mode::any), become("uni", Code::same_unknown);
      break;
    case Code::to_generic:
      become("to", Code::from_generic), become("global", Code::move);
      choose("global", Mode::pointer);
      break;
    case Code::barrier: become("red", Code::same_unknown); break;
    case Code::access: decode_access(words, opcode); break;
    default: break;
  }
}

}  // namespace

Space space_of(PtxSpace space) {
  switch (space) {
    case PtxSpace::generic: return Space::generic;
    case PtxSpace::param: return Space::parameter;
    case PtxSpace::shared: return Space::shared;
    case PtxSpace::global: return Space::global;
    case PtxSpace::constant: return Space::constant;
    default: return Space::local;
  }
}

Opcode decode(std::string_view text) {
  const Words words = split(text, ". \t\r\n");
  Opcode opcode{.code = code_of(words.at(0)), .key = std::hash<std::string_view>()(text)};
  const bool integer = decode_types(words, opcode);
  opcode.is_fp64 = has(words, "f64") && contains(" add sub mul mad fma div rcp sqrt rsqrt ",
                                                 fmt::format(" {} ", words[0]));
  const bool computes = (opcode.code > Code::move && opcode.code <= Code::compare);
  if (computes && (!integer || has(words, "sat") || has(words, "relu") || has(words, "pack")))
    opcode.code = Code::opaque;
  decode_mode(words, opcode);
  return opcode;
}

}  // namespace cuvet::warp
