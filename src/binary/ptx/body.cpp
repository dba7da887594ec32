#include "binary/ptx/body.h"

#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "binary/ptx/reader.h"

namespace cuvet {
namespace {

constexpr size_t deepest_scope = 256;

// Names and labels, in the nested scopes that braces open.
class Scopes {
 public:
  struct Declaration {
    PtxTerm term;
    uint8_t bits;
    uint64_t count;             // Of `%r<N>`.
    std::vector<uint32_t> ids;  // Of those registers, plus 1; 0 until one is used.
  };

  void open() {
    parents_.push_back(current());
    open_.push_back({uint32_t(parents_.size() - 1), {}});
  }

  void close() {
    for (const std::string_view name : open_.back().names) names_[name].pop_back();
    open_.pop_back();
  }

  size_t depth() const { return open_.size(); }
  uint32_t current() const { return open_.empty() ? 0 : open_.back().id; }

  void declare(std::string_view name, Declaration declaration) {
    open_.back().names.push_back(name);
    names_[name].push_back(std::move(declaration));
  }

  size_t declarations_of(std::string_view name) { return names_[name].size(); }

  // The innermost declaration of the name itself, or of a run of registers that includes `number`.
  Declaration* find(std::string_view name, std::optional<uint64_t> number = std::nullopt) {
    auto* all = lookup(names_, name);
    if (all == nullptr) return nullptr;
    const auto found = std::find_if(all->rbegin(), all->rend(), [&](const Declaration& each) {
      return number ? *number < each.count : each.count == 0;
    });
    return found == all->rend() ? nullptr : &*found;
  }

  struct Label {
    uint32_t instruction;
    std::vector<std::string_view> table;  // .branchtargets
  };

  Label& add_label(std::string_view name) { return labels_[{current(), name}]; }

  const Label* find_label(std::string_view name, uint32_t scope) const {
    for (;; scope = parents_[scope]) {
      if (const Label* label = lookup(labels_, std::pair(scope, name))) return label;
      if (scope == 0) return nullptr;
    }
  }

 private:
  struct Open {
    uint32_t id;
    std::vector<std::string_view> names;
  };

  std::vector<uint32_t> parents_;
  std::vector<Open> open_;
  std::unordered_map<std::string_view, std::vector<Declaration>> names_;
  std::map<std::pair<uint32_t, std::string_view>, Label> labels_;
};

class BodyParser {
 public:
  BodyParser(const PtxModule& module, const PtxFunction& function)
      : module_(module), function_(function), reader_(function.body, function.line) {}

  PtxBody parse() && {
    scopes_.open();
    for (const auto* list : {&function_.results, &function_.parameters})
      for (const PtxVariable& formal : *list) body_.formals.push_back(declare(formal));
    while (scopes_.depth() > 0) read_statement();
    for (const Jump& jump : jumps_) resolve(jump);
    return std::move(body_);
  }

 private:
  using Kind = PtxTerm::Kind;

  struct Jump {
    size_t operand;
    uint32_t scope;
    uint32_t line;
  };

  void read_statement() {
    const std::string_view word = reader_.peek();
    if (reader_.accept("{")) {
      if (scopes_.depth() == deepest_scope) reader_.fail("braces nest over the limit of 256");
      scopes_.open();
    } else if (reader_.accept("}")) {
      scopes_.close();
    } else if (reader_.accept(".loc")) {
      read_location();
    } else if (!word.starts_with('.') && word != ";") {
      read_instruction_or_label();
    } else if (starts_declaration(word) || word == ".extern") {
      for (const PtxVariable& variable : reader_.take_variables()) declare(variable);
      reader_.expect(";");
    } else {
      reader_.skip_statement();
    }
  }

  PtxTerm new_register(uint8_t bits) {
    body_.register_bits.push_back(bits);
    return {.kind = Kind::reg, .id = uint32_t(body_.register_bits.size() - 1)};
  }

  PtxTerm declare(const PtxVariable& variable) {
    const auto bits = static_cast<uint8_t>(std::min(variable.bits, 128U));
    PtxTerm term;
    if (variable.space != PtxSpace::reg) {
      term = {.kind = Kind::variable, .id = uint32_t(body_.variables.size())};
      body_.variables.push_back(variable);
    } else if (!variable.is_vector && variable.registers == 0) {
      term = new_register(bits);
    }
    // A scope may declare a name once by itself, and once for a run of registers.
    if (scopes_.declarations_of(variable.name) == 2 * deepest_scope)
      reader_.fail(fmt::format("'{}' is declared again and again", shortened(variable.name, 40)));
    scopes_.declare(variable.name, {term, bits, variable.is_vector ? 0 : variable.registers});
    if (variable.is_vector) vector_registers_ = true;
    return term;
  }

  PtxTerm numbered_register(Scopes::Declaration& run, uint64_t number) {
    // A table costs memory in proportion to the number, so the text's length bounds that.
    constexpr uint64_t spare = 1 << 16;
    if (number >= run.ids.size()) {
      register_slots_ += number + 1 - run.ids.size();
      if (register_slots_ > function_.body.size() * 4 + spare)
        reader_.fail("register numbers are out of proportion to the function");
      run.ids.resize(number + 1);
    }
    if (run.ids[number] == 0) run.ids[number] = new_register(run.bits).id + 1;
    return {.kind = Kind::reg, .id = run.ids[number] - 1};
  }

  PtxTerm resolve_name(std::string_view name) {
    const size_t digits = name.find_last_not_of("0123456789") + 1;
    if (const auto number = parse_number<uint64_t>(name.substr(digits)))
      if (auto* run = scopes_.find(name.substr(0, digits), number))
        return numbered_register(*run, *number);
    if (const auto* declared = scopes_.find(name)) return declared->term;
    if (const PtxVariable* variable = module_.variable(name))
      return {.kind = Kind::module_variable, .id = uint32_t(variable - module_.variables().data())};
    if (name == "WARP_SZ") return {.kind = Kind::number, .value = 32};
    return {.kind = name == "_" ? Kind::unknown : Kind::name, .name = name};
  }

  // .loc FILE LINE COLUMN [, function_name LABEL [+ N], inlined_at FILE LINE COLUMN]
  void read_location() {
    const auto read_place = [&] {
      return std::array{reader_.take_number(), reader_.take_number(), reader_.take_number()};
    };
    const auto add = [&](const std::array<uint32_t, 3>& place, uint32_t inlined_at) {
      body_.locations.push_back({place[0], place[1], place[2], inlined_at});
      return latest_location_[place] = body_.locations.size() - 1;
    };
    const auto place = read_place();
    uint32_t inlined_at = 0;
    while (reader_.accept(",")) {
      if (reader_.take() == "inlined_at") {
        const auto caller = read_place();
        const uint32_t* known = lookup(latest_location_, caller);
        inlined_at = known != nullptr ? *known : add(caller, 0);
      } else {
        reader_.take();
        if (reader_.accept("+")) reader_.take();
      }
    }
    location_ = add(place, inlined_at);
  }

  void read_label(std::string_view name) {
    Scopes::Label& label = scopes_.add_label(name);
    label.instruction = body_.instructions.size();
    if (!reader_.accept(".branchtargets")) return;
    do label.table.push_back(reader_.take());
    while (reader_.accept(","));
  }

  void read_instruction_or_label() {
    PtxInstruction instruction{.location = location_, .line = reader_.line()};
    if (reader_.accept("@")) {
      const bool negated = reader_.accept("!");
      instruction.guard = resolve_name(reader_.take());
      instruction.guard->negated = negated;
    }
    std::string_view word = reader_.take();
    if (reader_.accept(":")) return read_label(word);
    if (!is_letter(word[0]))
      reader_.fail(
          fmt::format("the PTX has '{}' where an instruction belongs", shortened(word, 40)));
    while (reader_.peek().starts_with('.')) {  // Spaces may come between its modifiers.
      const std::string_view more = reader_.take();
      word = {word.data(), more.data() + more.size()};
    }
    instruction.opcode = word;
    instruction.first_operand = body_.operands.size();
    while (!reader_.accept(";")) {
      read_operand();
      if (reader_.peek() != ";") reader_.expect(",");
    }
    instruction.operand_count = body_.operands.size() - instruction.first_operand;
    const std::string_view name = word.substr(0, word.find_first_of(". \t\r\n"));
    if (name == "bra" || name == "brx") {
      if (instruction.operand_count == 0) reader_.fail("a branch has no target");
      jumps_.push_back({body_.operands.size() - 1, scopes_.current(), instruction.line});
    }
    body_.instructions.push_back(instruction);
  }

  void read_operand() {
    PtxOperand operand{.first_term = uint32_t(body_.terms.size())};
    for (int depth = 0;;) {
      const char next = reader_.at_end() ? ';' : reader_.peek()[0];
      if (next == ';' && depth > 0) reader_.fail("a bracket in an instruction is not closed");
      if (depth == 0 && contains(",;]})", {&next, 1})) break;
      if (next == '[' || next == '{' || next == '(') {
        if (depth++ == 0 && operand.bracket == 0) operand.bracket = next;
      } else if (next == ']' || next == '}' || next == ')') {
        --depth;
      } else if (next != ',' && next != '|') {
        body_.terms.push_back(read_term());
        continue;
      }
      reader_.take();
    }
    operand.term_count = body_.terms.size() - operand.first_term;
    body_.operands.push_back(operand);
  }

  // A sum of products of numbers, and at most one name.
  PtxTerm read_term() {
    PtxTerm term{.kind = Kind::number};
    const bool negated = reader_.accept("!");
    uint64_t sum = 0;
    uint64_t factor = 1;
    bool understood = true;
    bool after_word = false;
    while (!reader_.at_end() && !contains(",;|[]{}()", reader_.peek().substr(0, 1))) {
      const std::string_view token = reader_.take();
      const bool is_word =
          token.size() > 1 || token == "_" || is_letter(token[0]) || is_digit(token[0]);
      if (is_word && after_word) reader_.fail("an instruction lacks a comma or its semicolon");
      after_word = is_word;
      if (token == "-") {
        factor = -factor;
      } else if (const auto number = ptx_number(token)) {
        factor *= *number;
        after_word = !reader_.accept("*");
        if (after_word) sum += std::exchange(factor, 1);
      } else if (is_word && !is_digit(token[0]) && term.kind == Kind::number && factor == 1) {
        term = resolve_name(token);
      } else if (token != "+") {
        understood = false;
      }
    }
    term.value += sum;
    term.negated = negated;
    // `%v.x` is no special register.
    if (term.kind == Kind::name && vector_registers_ && contains(term.name, ".") &&
        !contains(term.name, "id."))
      understood = false;
    return understood ? term : PtxTerm{};
  }

  void resolve(const Jump& jump) {
    const auto find = [&](std::string_view name) {
      const Scopes::Label* label = scopes_.find_label(name, jump.scope);
      if (label == nullptr)
        throw Malformed(function_.body.origin(), "the branch on line {} of the PTX has no label",
                        jump.line);
      return label;
    };
    PtxOperand& operand = body_.operands[jump.operand];
    const auto* label = find(operand.term_count > 0 ? body_.terms[operand.first_term].name : "");
    operand = {.first_term = uint32_t(body_.terms.size())};
    if (label->table.empty())
      body_.terms.push_back({.kind = Kind::label, .id = label->instruction});
    for (const std::string_view name : label->table)
      body_.terms.push_back({.kind = Kind::label, .id = find(name)->instruction});
    operand.term_count = body_.terms.size() - operand.first_term;
    if (body_.terms.size() > function_.body.size())
      throw Malformed(function_.body.origin(), "jump tables are out of proportion to the function");
  }

  const PtxModule& module_;
  const PtxFunction& function_;
  PtxReader reader_;
  PtxBody body_;
  Scopes scopes_;
  std::vector<Jump> jumps_;
  std::map<std::array<uint32_t, 3>, uint32_t> latest_location_;
  uint32_t location_ = 0;
  uint64_t register_slots_ = 0;
  bool vector_registers_ = false;
};

}  // namespace

PtxBody parse_body(const PtxModule& module, const PtxFunction& function) {
  return BodyParser(module, function).parse();
}

}  // namespace cuvet
