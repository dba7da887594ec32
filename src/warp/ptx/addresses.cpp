// What the instructions around an address tell about it.

#include <map>
#include <set>

#include "base/lists.h"
#include "warp/ptx/compile.h"

namespace cuvet::warp {
namespace {

// Of a register that op number `at` reads. Code written by hand reuses registers.
bool is_scaled_index(const Program& program, size_t at, Reg reg) {
  constexpr size_t reach = 16;
  const Op* writer = program.sole_writer(reg);
  for (size_t back = 1; writer == nullptr && back <= std::min(at, reach); ++back)
    if (has(program.results(program.ops[at - back]), reg)) writer = &program.ops[at - back];
  if (writer == nullptr) return program.registers[reg].is_preset;
  const Code code = writer->opcode.code;
  return (code == Code::multiply && writer->source_count == 2) || code == Code::shift_left ||
         code == Code::convert;
}

bool can_be_joined(const Program& program, const Op& op) {
  const Opcode& opcode = op.opcode;
  if (opcode.code != Code::access || opcode.space != Space::shared || opcode.mode != Mode::plain)
    return false;
  const uint32_t bytes = program.sites[op.site].bytes;
  return (opcode.kind == AccessKind::load && bytes >= 4 && bytes < 16) ||
         (opcode.kind == AccessKind::store && bytes >= 2 && bytes < 16);
}

class NeighbourFinder {
 public:
  explicit NeighbourFinder(Program& program)
      : program_(program), versions_(program.registers.size()) {
    for (const Preset& preset : program.presets)
      if (preset.kind == Preset::Kind::value && preset.value.is_known())
        numbers_[preset.reg] = preset.value.offset;
  }

  void scan(const FlowBlock& block) {
    for (const Op& op : program_.ops_of(block)) {
      if (op.opcode.code == Code::barrier) settle();
      if (can_be_joined(program_, op)) {
        const auto [base, offset] = split_address(program_.sources(op)[0], op.displacement);
        const Key key{base, versions_[base], op.guard, op.opcode.kind,
                      program_.sites[op.site].bytes};
        groups_[key].emplace(offset, op.site);
      }
      for (const Reg reg : program_.results(op)) ++versions_[reg];
    }
    settle();
  }

 private:
  using Key = std::tuple<Reg, uint32_t, Reg, AccessKind, uint32_t>;

  // Looks through constants that were added beforehand.
  std::pair<Reg, int64_t> split_address(Reg base, uint64_t offset) const {
    constexpr int longest_chain = 8;
    for (int step = 0; step < longest_chain; ++step) {
      const Op* writer = program_.sole_writer(base);
      if (writer == nullptr || writer->source_count != 2 ||
          (writer->opcode.code != Code::add && writer->opcode.code != Code::bit_or))
        break;
      const uint64_t* number = lookup(numbers_, program_.sources(*writer)[1]);
      if (number == nullptr) break;
      base = program_.sources(*writer)[0];
      offset += *number;
    }
    return {base, int32_t(offset)};
  }

  void settle() {
    constexpr int64_t reach = 15;
    for (const auto& [key, accesses] : groups_) {
      std::set<int64_t> offsets;
      for (const auto& [offset, site] : accesses) offsets.insert(offset);
      for (const auto& [offset, site] : accesses)
        for (auto near = offsets.lower_bound(offset - reach);
             near != offsets.end() && *near <= offset + reach; ++near)
          program_.sites[site].neighbours |= 1U << (*near - offset + reach);
    }
    groups_.clear();
  }

  Program& program_;
  std::vector<uint32_t> versions_;
  std::unordered_map<Reg, uint64_t> numbers_;
  std::map<Key, std::multimap<int64_t, uint32_t>> groups_;
};

}  // namespace

// PTX gives a pointer the type of any other 64-bit number. One is a parameter that is converted to
// a global address, or that an access uses, as it is or with an index added.
void mark_pointers(Program& program) {
  std::vector<bool> is_address(program.registers.size());
  for (size_t i = program.ops.size(); i-- > 0;) {
    Op& op = program.ops[i];
    const auto sources = program.sources(op);
    if (sources.empty()) continue;
    const Code code = op.opcode.code;
    const bool gives_address = op.result_count == 1 && is_address[program.results(op)[0]];
    if (code == Code::parameter) {
      if (gives_address && op.opcode.bits == 64) op.opcode.mode = Mode::pointer;
    } else if (code == Code::access) {
      if (op.opcode.space == Space::global || op.opcode.space == Space::generic)
        is_address[sources[0]] = true;
    } else if (code == Code::move || (code == Code::convert && op.opcode.source_bits == 64)) {
      if (gives_address || op.opcode.mode == Mode::pointer) is_address[sources[0]] = true;
    } else if (gives_address && code == Code::multiply && sources.size() == 3) {
      is_address[sources[2]] = true;
    } else if (gives_address && code == Code::add && sources.size() == 2) {
      for (const size_t side : {0, 1})
        if (is_scaled_index(program, i, sources[1 - side]) &&
            !is_scaled_index(program, i, sources[side]))
          is_address[sources[side]] = true;
    }
  }
}

void mark_neighbours(Program& program) {
  NeighbourFinder finder(program);
  for (const FlowBlock& block : program.blocks) finder.scan(block);
}

}  // namespace cuvet::warp
