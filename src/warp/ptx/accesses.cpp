#include "base/lists.h"
#include "warp/ptx/lowering.h"

namespace cuvet::warp {

void Lowering::add_access(Opcode opcode) {
  if (opcode.space == Space::parameter) return add_parameter_access(opcode);
  if (opcode.kind == AccessKind::async_copy) return add_async_copy(opcode);
  const size_t address = has_results() ? 1 : 0;
  if (opcode.kind == AccessKind::increment &&
      (term(address + 1).kind != TermKind::number || term(address + 1).value != 1))
    opcode.kind = AccessKind::atomic;
  // A variable's name stands for its address in its own space.
  if (const PtxVariable* named = kernel_.variable(frame_->body, term(address));
      named != nullptr && opcode.space == Space::generic)
    opcode.space = space_of(named->space);

  std::vector<Reg> others = sources(address + 1);
  uint32_t bytes = opcode.kind == AccessKind::matrix ? 16 : opcode.bits / 8 * opcode.vector;
  if (opcode.mode == Mode::tile || opcode.mode == Mode::accumulators) {
    others.insert(others.begin(), operands_.size() > 2 ? source(term(2)) : number(16));  // Stride
    if (opcode.mode == Mode::accumulators) bytes = 8;
  }
  emit_access(opcode, address, bytes, guard_, std::move(others));
}

void Lowering::add_parameter_access(const Opcode& opcode) {
  const bool loads = opcode.kind == AccessKind::load;
  const PtxTerm address = term(loads ? 1 : 0);
  const auto index = kernel_parameter(address);
  const bool is_field = address.kind == TermKind::variable && !index;
  uint64_t offset = address.value;
  for (const PtxTerm& element : terms(loads ? 0 : 1)) {
    if (is_field && loads) {
      emit({.code = Code::convert,
            .bits = opcode.bits,
            .source_bits = opcode.bits,
            .is_signed = opcode.is_signed,
            .source_signed = opcode.is_signed},
           {result(element)}, {read_field(address, offset, opcode.bits)}, guard_);
    } else if (is_field) {
      emit({.code = Code::move, .bits = opcode.bits}, {written_field(address, offset, opcode.bits)},
           {source(element)}, guard_);
    } else if (loads) {
      Opcode load = opcode;
      load.code = Code::parameter;
      if (index && kernel_.entry().parameters[*index].is_pointer) load.mode = Mode::pointer;
      emit(load, {result(element)}, {base_of(address)}, guard_).displacement = offset;
    }
    offset += opcode.bits / 8;
  }
}

void Lowering::add_async_copy(Opcode opcode) {
  const auto bytes = uint32_t(term(2).value);
  opcode.space = Space::shared;
  emit_access(opcode, 0, bytes, guard_);
  Reg reads = guard_;
  const PtxTerm limit = term(3);
  const uint8_t bits = limit.kind == TermKind::reg ? frame_->body.register_bits[limit.id] : 32;
  if (limit.kind != TermKind::unknown && bits <= 32) {
    reads = new_register();
    emit({.code = Code::compare, .relation = bits == 1 ? Relation::equal : Relation::unequal},
         {reads}, {source(limit), number(0)});
    if (guard_ != none) reads = computed(Code::bit_and, 1, {reads, guard_});
  }
  opcode.space = Space::global;
  emit_access(opcode, 1, bytes, reads);
}

void Lowering::emit_access(const Opcode& opcode, size_t address, uint32_t bytes, Reg guard,
                           std::vector<Reg> others) {
  others.insert(others.begin(), base_of(term(address)));
  const uint32_t where = site(std::bit_ceil(std::clamp(bytes, 1U, sector_bytes)));
  Op& op = emit(opcode, results(), others, guard);
  op.site = where;
  op.displacement = term(address).value;
}

}  // namespace cuvet::warp
