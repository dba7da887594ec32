#include "base/lists.h"
#include "warp/ptx/lowering.h"

namespace cuvet::warp {
namespace {

constexpr size_t most_ops_to_inline_into = 200'000;
constexpr size_t most_terms_to_inline = 16 * most_ops_to_inline_into;

}  // namespace

Frame Lowering::new_frame(const PtxFunction& function, const Frame* caller) {
  Frame frame{function, kernel_.body(function), caller};
  for (size_t i = 0; i < frame.body.variables.size(); ++i) frame.records.push_back(record_count_++);
  terms_inlined_ += frame.body.operands.size() + frame.body.terms.size() + frame.registers.size() +
                    frame.records.size();
  frame.first_label = labels_.size();
  labels_.resize(labels_.size() + frame.body.instructions.size() + 1);
  return frame;
}

void Lowering::add_call() {
  const size_t name = !operands_.empty() && operands_[0].bracket == '(' ? 1 : 0;
  const Terms returned = name == 1 ? terms(0) : Terms();
  const PtxFunction* callee =
      term(name).kind == TermKind::name ? kernel_.module().function(term(name).name) : nullptr;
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

bool Lowering::can_inline(const PtxFunction* callee) const {
  if (callee == nullptr || callee->is_kernel || labels_.size() > most_ops_to_inline_into ||
      terms_inlined_ > most_terms_to_inline)
    return false;
  size_t depth = 0;
  for (const Frame* frame = frame_; frame != nullptr; frame = frame->caller)
    if (&frame->function == callee || ++depth == deepest_call) return false;
  return true;
}

void Lowering::pass(Frame& from_frame, const PtxTerm& from, Frame& to_frame, const PtxTerm& to) {
  const auto bits = [&](const PtxTerm& term) { return frame_->body.variables[term.id].bits; };
  frame_ = &from_frame;
  const Reg value =
      from.kind == TermKind::variable ? read_field(from, 0, bits(from)) : source(from);
  frame_ = &to_frame;
  emit({.code = Code::move, .bits = 64},
       {to.kind == TermKind::variable ? written_field(to, 0, bits(to)) : result(to)}, {value});
}

Reg& Lowering::field(const PtxTerm& variable, uint64_t offset, uint32_t bits) {
  return fields_.try_emplace({frame_->records[variable.id], offset, bits}, none).first->second;
}

Reg Lowering::written_field(const PtxTerm& variable, uint64_t offset, uint32_t bits) {
  Reg& reg = field(variable, offset, bits);
  return reg != none ? reg : reg = new_register();
}

Reg Lowering::read_field(const PtxTerm& variable, uint64_t offset, uint32_t bits) {
  const Reg reg = field(variable, offset, bits);
  return reg != none ? reg : computed(Code::unknown, 64);
}

}  // namespace cuvet::warp
