// The instructions of one PTX function, with names resolved. The grammar is the same for every
// opcode, so an instruction from a later ISA parses like any other.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "binary/ptx/module.h"

namespace cuvet {

// `%r1`, `tile+64`, `-4`, `!%p2`
struct PtxTerm {
  enum class Kind : uint8_t {
    unknown,  // `_`, a part of a vector register, or an expression beyond sums and products.
    number,
    reg,
    variable,         // Of the function: `id` is its index in PtxBody::variables.
    module_variable,  // `id` is its index in PtxModule::variables.
    label,            // `id` is the index of an instruction.
    name,             // A special register or a function.
  };

  Kind kind = Kind::unknown;
  bool negated = false;
  uint32_t id = 0;
  uint64_t value = 0;  // The number, or what is added to the rest.
  std::string_view name;
};

// One term, or those inside `[ ]`, `{ }` or `( )`, or on both sides of `|`.
struct PtxOperand {
  char bracket = 0;
  uint32_t first_term = 0;
  uint32_t term_count = 0;

  bool is_address() const { return bracket == '['; }
};

struct PtxLocation {
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t column = 0;
  uint32_t inlined_at = 0;  // Another location, which comes earlier. 0 is nowhere.
};

struct PtxInstruction {
  std::string_view opcode;  // "ld.shared.v2.f32"
  std::optional<PtxTerm> guard;
  uint32_t first_operand = 0;
  uint32_t operand_count = 0;  // The table of a `brx` is given as one operand of labels.
  uint32_t location = 0;
  uint32_t line = 0;  // In the PTX.
};

struct PtxBody {
  std::vector<PtxInstruction> instructions;
  std::vector<PtxOperand> operands;
  std::vector<PtxTerm> terms;
  std::vector<uint8_t> register_bits;  // By id. Only registers in use have one.
  std::vector<PtxVariable> variables;
  std::vector<PtxTerm> formals;  // The function's results, then its parameters.
  std::vector<PtxLocation> locations{1};

  std::span<const PtxOperand> operands_of(const PtxInstruction& instruction) const {
    return std::span(operands).subspan(instruction.first_operand, instruction.operand_count);
  }
  std::span<const PtxTerm> terms_of(const PtxOperand& operand) const {
    return std::span(terms).subspan(operand.first_term, operand.term_count);
  }
};

PtxBody parse_body(const PtxModule& module, const PtxFunction& function);

}  // namespace cuvet
