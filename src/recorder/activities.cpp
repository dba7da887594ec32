#include "recorder/activities.h"

#include <unordered_map>

namespace cuvet::recorder {
namespace {

std::string_view name_of(const MemoryActivity& memory) {
  if (memory.kind == Activity::fill) return "fill";
  switch (memory.direction) {  // CUpti_ActivityMemcpyKind
    case 1:
    case 3: return "copy to device";
    case 2:
    case 4: return "copy to host";
    case 9: return "copy within host";
    case 10: return "copy to peer";
    default: return "copy within device";
  }
}

uint64_t volume(const std::array<uint32_t, 3>& extent) {
  return uint64_t{extent[0]} * extent[1] * extent[2];
}

}  // namespace

void Activities::read(uint8_t* buffer, size_t filled) {
  const std::lock_guard lock(mutex_);
  std::unordered_map<const char*, Ref> names;  // Names are long, and records share them.
  const Activity* record = nullptr;
  while (filled > 0 && cupti_.next_record(buffer, filled, &record) == 0) {
    if (*record == Activity::kernel) {
      const auto& kernel = *reinterpret_cast<const KernelActivity*>(record);
      Ref& name = names[kernel.name];
      if (name == 0 && kernel.name != nullptr) name = journal_.text(kernel.name);
      add(kernel, name);
    } else if (*record == Activity::jit) {
      const auto& jit = *reinterpret_cast<const JitActivity*>(record);
      journal_.add(journal::Jit{static_cast<journal::Jit::Step>(jit.step),
                                jit.cache_path != nullptr ? journal_.text(jit.cache_path) : 0,
                                jit.start, jit.end, jit.cache_size});
    } else if (*record == Activity::copy || *record == Activity::fill ||
               *record == Activity::peer_copy) {
      add(*reinterpret_cast<const MemoryActivity*>(record));
    }
  }
}

void Activities::add(const KernelActivity& kernel, Ref name) {
  const auto work = count({.name = name,
                           .is_kernel = 1,
                           .device = kernel.device,
                           .registers = kernel.registers,
                           .static_shared = kernel.static_shared,
                           .shape = {kernel.grid, kernel.block, kernel.dynamic_shared}},
                          {.stream = kernel.stream, .start = kernel.start, .end = kernel.end});
  if (!work) return;
  if (kernel.graph_node != 0) ++work->in_graphs;
  if (volume(kernel.grid) > volume(work->shape.grid)) work->shape.grid = kernel.grid;
}

void Activities::add(const MemoryActivity& memory) {
  const auto work = count({.name = journal_.text(name_of(memory)), .device = memory.device},
                          {.stream = memory.stream, .start = memory.start, .end = memory.end});
  if (work) work->bytes += memory.bytes;
}

Entry<journal::Work> Activities::count(const journal::Work& work, journal::Span span) {
  if (span.start == 0 || span.end < span.start) return {};  // It never ran, or never ended.
  const journal::Shape& shape = work.shape;
  Entry<journal::Work>& entry = work_[{work.name, work.device, work.registers, shape.block[0],
                                       shape.block[1], shape.block[2], shape.dynamic_shared}];
  if (!entry) entry = journal_.add(work);
  ++entry->count;

  entry->nanoseconds += span.end - span.start;
  if (spans_left_ > 0 && entry.ref != 0) {
    --spans_left_;
    span.work = entry.ref;
    journal_.add(span);
  }
  return entry;
}

}  // namespace cuvet::recorder
