#include <map>
#include <unordered_map>

#include "base/lists.h"
#include "base/text.h"
#include "warp/program.h"

namespace cuvet::warp {
namespace {

constexpr size_t deepest_call = 32;
constexpr size_t most_ops_to_inline_into = 200'000;

// sinf and cosf multiply by this double, on a path for huge arguments that is all but never taken.
constexpr uint64_t range_reduction_factor = 0x3BF921FB54442D19;

using Terms = std::span<const PtxTerm>;
using TermKind = PtxTerm::Kind;

// One inlined copy of a function.
struct Frame {
  const PtxFunction& function;
  const PtxBody& body;
  const Frame* caller = nullptr;
  std::vector<Reg> registers = std::vector<Reg>(body.register_bits.size(), none);
  std::vector<uint32_t> records;  // For each `.param` variable: callers and callees share them.
  uint32_t first_label = 0;       // One for each instruction, and one for the end.
};

class Lowering {
 public:
  explicit Lowering(const PtxKernel& kernel) : kernel_(kernel) {
    for (const SharedArray& array : kernel.shared_arrays())
      shared_offsets_[array.variable] = array.offset;
  }

  Program run() && {
    program_.parameters = kernel_.entry().declared.parameters;
    Frame frame = new_frame(kernel_.entry(), nullptr);
    add_function(frame);
    labels_[exit_label] = program_.ops.size();
    emit({Code::exit}, {}, {});
    labels_[trap_label] = program_.ops.size();
    emit({Code::trap}, {}, {});
    for (uint32_t& target : program_.targets) target = labels_[target];
    for (Op& op : program_.ops)
      op.overwrites = op.guard == none || all_of(program_.results(op), [&](Reg reg) {
                        return program_.registers[reg].writers == 1;
                      });
    return std::move(program_);
  }

 private:
  static constexpr uint32_t exit_label = 0;
  static constexpr uint32_t trap_label = 1;

  // Registers and operands

  Reg new_register(uint8_t words = 0) {
    program_.registers.push_back({words});
    return program_.registers.size() - 1;
  }

  Reg preset(Preset::Kind kind, uint8_t axis = 0, const Value& value = {}) {
    const auto [entry, added] = presets_.try_emplace({kind, axis, value.symbol, value.offset});
    if (added) {
      entry->second = new_register();
      program_.registers.back().is_preset = true;
      program_.presets.push_back({entry->second, kind, axis, value});
    }
    return entry->second;
  }

  Reg number(uint64_t value) { return preset(Preset::Kind::value, 0, {value}); }

  Op& emit(const Opcode& opcode, const std::vector<Reg>& results, const std::vector<Reg>& sources,
           Reg guard = none) {
    for (const Reg reg : results) {
      ++program_.registers[reg].writers;
      program_.registers[reg].last_writer = program_.ops.size();
    }
    program_.ops.push_back({.opcode = opcode,
                            .guard = guard,
                            .first = uint32_t(program_.operands.size()),
                            .result_count = uint32_t(results.size()),
                            .source_count = uint32_t(sources.size()),
                            .place = uint32_t(program_.places.size() - 1)});
    append(program_.operands, results);
    append(program_.operands, sources);
    return program_.ops.back();
  }

  Reg computed(Code code, uint8_t bits, const std::vector<Reg>& sources = {}) {
    const Reg result = new_register();
    emit({.code = code, .bits = bits}, {result}, sources);
    return result;
  }

  Reg special_register(std::string_view name) {
    using enum Preset::Kind;
    const auto axis = uint8_t(std::clamp(name.back() - 'x', 0, 2));
    if (name.starts_with("%tid.")) return preset(thread, axis);
    if (name.starts_with("%ntid.")) return preset(block_size, axis);
    if (name.starts_with("%ctaid.")) return preset(block, axis);
    if (name.starts_with("%nctaid.")) return preset(grid_size, axis);
    if (name == "%laneid") return preset(lane);
    if (name == "%warpid") return preset(warp);
    if (!consume(name, "%lanemask_")) return computed(Code::same_unknown, 64);
    const Reg below = preset(lanes_below);
    const Reg own = computed(Code::add, 32, {below, number(1)});
    if (name == "eq") return own;
    const Reg up_to = name == "lt" || name == "ge" ? below : computed(Code::add, 32, {below, own});
    return name.starts_with('g') ? computed(Code::bit_not, 32, {up_to}) : up_to;
  }

  // The index of the kernel's parameter that a term names.
  std::optional<size_t> kernel_parameter(const PtxTerm& term) const {
    if (frame_->caller != nullptr || term.kind != TermKind::variable ||
        term.id >= program_.parameters.size())
      return std::nullopt;
    return term.id;
  }

  Reg address_of(const PtxTerm& term) {
    const PtxVariable& variable = *kernel_.variable(frame_->body, term);
    if (const auto index = kernel_parameter(term))
      return number(program_.parameters[*index].offset);
    if (const uint64_t* offset = lookup(shared_offsets_, &variable))
      return number(shared_start + *offset);
    const Origin from = variable.space == PtxSpace::global ? origin::pointer : origin::local;
    const uint64_t key = std::hash<std::string_view>()(variable.name);
    return preset(Preset::Kind::value, 0,
                  Value::unknown(key, from, std::countr_zero(variable.alignment)));
  }

  Reg result(const PtxTerm& term) {
    if (term.kind != TermKind::reg) return new_register();
    Reg& reg = frame_->registers[term.id];
    if (reg == none) {
      const uint8_t bits = frame_->body.register_bits[term.id];
      reg = new_register(bits == 1 ? 0 : ceil_div(bits, 32));
    }
    return reg;
  }

  // Without the number that is added to it.
  Reg base_of(const PtxTerm& term) {
    switch (term.kind) {
      case TermKind::reg: return result(term);
      case TermKind::number: return number(0);
      case TermKind::variable:
      case TermKind::module_variable: return address_of(term);
      case TermKind::name: return special_register(term.name);
      default: return computed(Code::unknown, 64);
    }
  }

  Reg source(const PtxTerm& term) {
    Reg reg = term.kind == TermKind::number ? number(term.value) : base_of(term);
    if (term.value != 0 && term.kind != TermKind::number)
      reg = computed(Code::add, 64, {reg, number(term.value)});
    return term.negated ? computed(Code::bit_not, 1, {reg}) : reg;
  }

  Terms terms(size_t operand) const {
    return operand < operands_.size() ? frame_->body.terms_of(operands_[operand]) : Terms();
  }

  PtxTerm term(size_t operand) const {
    return terms(operand).empty() ? PtxTerm() : terms(operand)[0];
  }

  bool has_results() const { return !operands_.empty() && !operands_[0].is_address(); }

  std::vector<Reg> results() {
    return map_to(has_results() ? terms(0) : Terms(), [&](const PtxTerm& t) { return result(t); });
  }

  std::vector<Reg> sources(size_t first_operand) {
    std::vector<Reg> all;
    for (size_t i = first_operand; i < operands_.size(); ++i)
      for (const PtxTerm& each : terms(i)) all.push_back(source(each));
    return all;
  }

  // The register that stands for one field of a call's argument or result.
  Reg& field(const PtxTerm& variable, uint64_t offset, uint32_t bits) {
    return fields_.try_emplace({frame_->records[variable.id], offset, bits}, none).first->second;
  }

  Reg written_field(const PtxTerm& variable, uint64_t offset, uint32_t bits) {
    Reg& reg = field(variable, offset, bits);
    return reg != none ? reg : reg = new_register();
  }

  Reg read_field(const PtxTerm& variable, uint64_t offset, uint32_t bits) {
    const Reg reg = field(variable, offset, bits);
    return reg != none ? reg : computed(Code::unknown, 64);
  }

  // Places

  // The innermost place in the user's own code: a line of a toolkit's header is no help.
  Place place_of(const PtxInstruction& instruction) const {
    const auto& locations = frame_->body.locations;
    const PtxLocation* at = &locations[instruction.location];
    const auto in_toolkit = [](std::string_view file) {
      return contains(file, "/include/") && (contains(file, "cuda") || contains(file, "nvidia"));
    };
    for (size_t depth = 0; depth < deepest_call && at->inlined_at != 0 &&
                           (at->line == 0 || in_toolkit(kernel_.module().file(at->file)));
         ++depth)
      at = &locations[at->inlined_at];
    if (at->line == 0) return {.ptx_line = instruction.line};
    return {kernel_.module().file(at->file), at->line, at->column, instruction.line};
  }

  uint32_t site(uint32_t bytes = 0) {
    const auto [entry, added] = sites_.try_emplace(instruction_, program_.sites.size());
    if (added) {
      program_.sites.push_back({instruction_->opcode, program_.places.back(), bytes});
      program_.sites.back().place.ptx_line = instruction_->line;
    }
    return entry->second;
  }

  // Instructions

  Frame new_frame(const PtxFunction& function, const Frame* caller) {
    Frame frame{function, kernel_.body(function), caller};
    for (size_t i = 0; i < frame.body.variables.size(); ++i)
      frame.records.push_back(record_count_++);
    frame.first_label = labels_.size();
    labels_.resize(labels_.size() + frame.body.instructions.size() + 1);
    return frame;
  }

  void add_function(Frame& frame) {
    uint32_t label = frame.first_label;
    for (const PtxInstruction& instruction : frame.body.instructions) {
      frame_ = &frame;
      const bool moved = instruction_ != &instruction - 1 || instruction.location == 0 ||
                         instruction_->location != instruction.location;
      if (moved) program_.places.push_back(place_of(instruction));
      instruction_ = &instruction;
      operands_ = frame.body.operands_of(instruction);
      labels_[label++] = program_.ops.size();
      guard_ = instruction.guard ? source(*instruction.guard) : none;
      auto known = opcodes_.find(instruction.opcode);
      if (known == opcodes_.end())
        known = opcodes_.emplace(instruction.opcode, decode(instruction.opcode)).first;
      add_instruction(known->second);
    }
    labels_[label] = program_.ops.size();
    frame_ = &frame;
  }

  void add_instruction(const Opcode& opcode) {
    note_precision(opcode);
    switch (opcode.code) {
      case Code::move: return add_move(opcode);
      case Code::compare: return add_comparison(opcode);
      case Code::access: return add_access(opcode);
      case Code::call: return add_call();
      case Code::jump:
        return add_jump(map_to(terms(operands_.size() - 1), [&](const PtxTerm& label) {
          return frame_->first_label + label.id;
        }));
      case Code::leave:
        return add_jump({frame_->first_label + uint32_t(frame_->body.instructions.size())});
      case Code::exit: return add_jump({exit_label});
      case Code::trap: return add_jump({trap_label});
      case Code::barrier:
      case Code::nothing: emit(opcode, {}, {}); return;
      default: emit(opcode, results(), sources(has_results() ? 1 : 0), guard_);
    }
  }

  void note_precision(const Opcode& opcode) {
    if (opcode.is_fp64 && term(2).value != range_reduction_factor)
      program_.fp64_places.push_back(program_.places.size() - 1);
    if (opcode.code == Code::opaque && instruction_->opcode.ends_with(".f64.f32"))
      program_.widens_floats = true;
  }

  void add_jump(const std::vector<uint32_t>& labels) {
    const bool indexed = instruction_->opcode.starts_with("brx");
    const std::vector<Reg> index = indexed ? std::vector{source(term(0))} : std::vector<Reg>();
    const uint32_t branch = indexed || guard_ != none ? site() : none;
    Op& op = emit({Code::jump}, {}, index, guard_);
    op.site = branch;
    op.first_target = program_.targets.size();
    op.target_count = labels.size();
    append(program_.targets, labels);
  }

  void add_move(Opcode opcode) {
    const std::vector<Reg> parts = results();
    const std::vector<Reg> from = sources(1);
    if (from.size() > 1) opcode.code = opcode.bits > 64 ? Code::opaque : Code::pack;
    if (parts.size() <= 1) return void(emit(opcode, parts, from, guard_));
    const uint8_t part_bits = opcode.bits / parts.size();
    if (from.size() != 1 || opcode.bits > 64 || part_bits < 8)
      return void(emit({.code = Code::opaque, .key = opcode.key}, parts, from, guard_));
    for (size_t i = 0; i < parts.size(); ++i)
      emit({.code = Code::convert, .bits = part_bits, .source_bits = 64}, {parts[i]},
           {computed(Code::shift_right, opcode.bits, {from[0], number(i * part_bits)})}, guard_);
  }

  // setp.lt.and p|q, a, b, c
  void add_comparison(const Opcode& opcode) {
    const std::vector<Reg> outcomes = results();
    const std::vector<Reg> pair{source(term(1)), source(term(2))};
    const bool combines = opcode.combine != Code::nothing;
    if (outcomes.size() == 1 && !combines) return void(emit(opcode, outcomes, pair, guard_));
    Reg holds = new_register();
    emit(opcode, {holds}, pair);
    const Reg other = combines ? computed(Code::move, 1, {source(term(3))}) : number(0);
    for (const Reg outcome : outcomes) {
      emit({.code = combines ? opcode.combine : Code::bit_or, .bits = 1}, {outcome}, {holds, other},
           guard_);
      holds = computed(Code::bit_not, 1, {holds});
    }
  }

  void add_parameter_access(const Opcode& opcode) {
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
        emit({.code = Code::move, .bits = opcode.bits},
             {written_field(address, offset, opcode.bits)}, {source(element)}, guard_);
      } else if (loads) {
        Opcode load = opcode;
        load.code = Code::parameter;
        if (index && kernel_.entry().parameters[*index].is_pointer) load.mode = Mode::pointer;
        emit(load, {result(element)}, {base_of(address)}, guard_).displacement = offset;
      }
      offset += opcode.bits / 8;
    }
  }

  // Its sources are the address, then any others.
  void emit_access(const Opcode& opcode, size_t address, uint32_t bytes, Reg guard,
                   std::vector<Reg> others = {}) {
    others.insert(others.begin(), base_of(term(address)));
    const uint32_t where = site(std::bit_ceil(std::clamp(bytes, 1U, sector_bytes)));
    Op& op = emit(opcode, results(), others, guard);
    op.site = where;
    op.displacement = term(address).value;
  }

  // cp.async [shared], [global], SIZE [, BYTES_TO_READ or SKIP_READING]
  void add_async_copy(Opcode opcode) {
    const auto bytes = uint32_t(term(2).value);
    opcode.space = PtxSpace::shared;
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
    opcode.space = PtxSpace::global;
    emit_access(opcode, 1, bytes, reads);
  }

  void add_access(Opcode opcode) {
    if (opcode.space == PtxSpace::param) return add_parameter_access(opcode);
    if (opcode.kind == AccessKind::async_copy) return add_async_copy(opcode);
    const size_t address = has_results() ? 1 : 0;
    if (opcode.kind == AccessKind::increment &&
        (term(address + 1).kind != TermKind::number || term(address + 1).value != 1))
      opcode.kind = AccessKind::atomic;
    // A variable's name stands for its address in its own space.
    if (const PtxVariable* named = kernel_.variable(frame_->body, term(address));
        named != nullptr && opcode.space == PtxSpace::generic)
      opcode.space = named->space;

    std::vector<Reg> others = sources(address + 1);
    uint32_t bytes = opcode.kind == AccessKind::matrix ? 16 : opcode.bits / 8 * opcode.vector;
    if (opcode.mode == Mode::tile || opcode.mode == Mode::accumulators) {
      others.insert(others.begin(), operands_.size() > 2 ? source(term(2)) : number(16));  // Stride
      if (opcode.mode == Mode::accumulators) bytes = 8;
    }
    emit_access(opcode, address, bytes, guard_, std::move(others));
  }

  bool can_inline(const PtxFunction* callee) const {
    if (callee == nullptr || callee->is_kernel || labels_.size() > most_ops_to_inline_into)
      return false;
    size_t depth = 0;
    for (const Frame* frame = frame_; frame != nullptr; frame = frame->caller)
      if (&frame->function == callee || ++depth == deepest_call) return false;
    return true;
  }

  // Copies between a caller's term and a callee's, where one of them is a register.
  void pass(Frame& from_frame, const PtxTerm& from, Frame& to_frame, const PtxTerm& to) {
    const auto bits = [&](const PtxTerm& term) { return frame_->body.variables[term.id].bits; };
    frame_ = &from_frame;
    const Reg value =
        from.kind == TermKind::variable ? read_field(from, 0, bits(from)) : source(from);
    frame_ = &to_frame;
    emit({.code = Code::move, .bits = 64},
         {to.kind == TermKind::variable ? written_field(to, 0, bits(to)) : result(to)}, {value});
  }

  // call [(RESULTS),] FUNCTION [, (ARGUMENTS)]
  void add_call() {
    const size_t name = !operands_.empty() && operands_[0].bracket == '(' ? 1 : 0;
    const Terms returned = name == 1 ? terms(0) : Terms();
    const PtxFunction* callee = kernel_.module().function(term(name).name);
    if (!can_inline(callee) || callee->results.size() != returned.size() ||
        callee->parameters.size() != terms(name + 1).size()) {
      const std::string_view callee_name = term(name).name;
      if (callee_name == "__assertfail") return add_jump({trap_label});
      if (program_.unfollowed_calls.size() < deepest_call)
        add_once(program_.unfollowed_calls, callee_name.empty() ? "a pointer" : callee_name);
      return void(emit({Code::unknown}, name == 1 ? results() : std::vector<Reg>(), {}, guard_));
    }

    Frame& caller = *frame_;
    Frame frame = new_frame(*callee, &caller);
    const uint32_t after = labels_.size();
    labels_.push_back(0);
    if (guard_ != none) {
      guard_ = computed(Code::bit_not, 1, {guard_});
      add_jump({after});
    }
    std::vector<PtxTerm> actuals(returned.begin(), returned.end());
    append(actuals, terms(name + 1));
    const auto& formals = frame.body.formals;
    const auto shared = [&](size_t i) {
      return actuals[i].kind == TermKind::variable && formals[i].kind == TermKind::variable;
    };
    for (size_t i = 0; i < actuals.size(); ++i) {
      if (shared(i))
        frame.records[formals[i].id] = caller.records[actuals[i].id];
      else if (i >= returned.size())
        pass(caller, actuals[i], frame, formals[i]);
    }
    add_function(frame);
    for (size_t i = 0; i < returned.size(); ++i)
      if (!shared(i)) pass(frame, formals[i], caller, actuals[i]);
    labels_[after] = program_.ops.size();
    frame_ = &caller;
  }

  const PtxKernel& kernel_;
  Program program_{.places = {Place()}};
  std::vector<uint32_t> labels_{0, 0};  // The op that each stands before.
  std::unordered_map<const PtxVariable*, uint64_t> shared_offsets_;
  std::unordered_map<std::string_view, Opcode> opcodes_;
  std::unordered_map<const PtxInstruction*, uint32_t> sites_;
  std::map<std::tuple<Preset::Kind, uint8_t, uint64_t, uint64_t>, Reg> presets_;
  std::map<std::tuple<uint32_t, uint64_t, uint32_t>, Reg> fields_;
  uint32_t record_count_ = 0;

  // The instruction in hand.
  Frame* frame_ = nullptr;
  const PtxInstruction* instruction_ = nullptr;
  std::span<const PtxOperand> operands_;
  Reg guard_ = none;
};

}  // namespace

Program lower(const PtxKernel& kernel) { return Lowering(kernel).run(); }

Program compile(const PtxKernel& kernel) {
  Program program = lower(kernel);
  order_blocks(program);
  mark_pointers(program);
  mark_neighbours(program);
  find_live(program);
  slice(program);
  return program;
}

}  // namespace cuvet::warp
