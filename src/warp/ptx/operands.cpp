#include "base/lists.h"
#include "warp/ptx/lowering.h"

namespace cuvet::warp {

Terms Lowering::terms(size_t operand) const {
  return operand < operands_.size() ? frame_->body.terms_of(operands_[operand]) : Terms();
}

PtxTerm Lowering::term(size_t operand) const {
  return terms(operand).empty() ? PtxTerm() : terms(operand)[0];
}

bool Lowering::has_results() const { return !operands_.empty() && !operands_[0].is_address(); }

std::vector<Reg> Lowering::results() {
  return map_to(has_results() ? terms(0) : Terms(), [&](const PtxTerm& t) { return result(t); });
}

std::vector<Reg> Lowering::sources(size_t first_operand) {
  std::vector<Reg> all;
  for (size_t i = first_operand; i < operands_.size(); ++i)
    for (const PtxTerm& each : terms(i)) all.push_back(source(each));
  return all;
}

Reg Lowering::result(const PtxTerm& term) {
  if (term.kind != TermKind::reg) return new_register();
  Reg& reg = frame_->registers[term.id];
  if (reg == none) {
    const uint8_t bits = frame_->body.register_bits[term.id];
    reg = new_register(bits == 1 ? 0 : ceil_div(bits, 32));
  }
  return reg;
}

Reg Lowering::source(const PtxTerm& term) {
  Reg reg = term.kind == TermKind::number ? number(term.value) : base_of(term);
  if (term.value != 0 && term.kind != TermKind::number)
    reg = computed(Code::add, 64, {reg, number(term.value)});
  return term.negated ? computed(Code::bit_not, 1, {reg}) : reg;
}

Reg Lowering::base_of(const PtxTerm& term) {
  switch (term.kind) {
    case TermKind::reg: return result(term);
    case TermKind::number: return number(0);
    case TermKind::variable:
    case TermKind::module_variable: return address_of(term);
    case TermKind::name: return special_register(term.name);
    default: return computed(Code::unknown, 64);
  }
}

Reg Lowering::address_of(const PtxTerm& term) {
  const PtxVariable& variable = *kernel_.variable(frame_->body, term);
  if (const auto index = kernel_parameter(term)) return number(program_.parameters[*index].offset);
  if (const uint64_t* offset = lookup(shared_offsets_, &variable))
    return number(shared_start + *offset);
  const Origin from = variable.space == PtxSpace::global ? origin::pointer : origin::local;
  const uint64_t key = std::hash<std::string_view>()(variable.name);
  return preset(Preset::Kind::value, 0,
                Value::unknown(key, from, std::countr_zero(variable.alignment)));
}

std::optional<size_t> Lowering::kernel_parameter(const PtxTerm& term) const {
  if (frame_->caller != nullptr || term.kind != TermKind::variable ||
      term.id >= program_.parameters.size())
    return std::nullopt;
  return term.id;
}

}  // namespace cuvet::warp
