// Handles that are used after their end.
#include <ucontext.h>
#include <unistd.h>

#include <optional>

#include "recorder/calls.h"

namespace cuvet::recorder {
namespace {

// The second holds only at the start of a function.
std::pair<uintptr_t, uintptr_t> code_and_return_address(const ucontext_t& context) {
#ifdef __aarch64__
  return {context.uc_mcontext.pc, context.uc_mcontext.regs[30]};
#else
  const auto& registers = context.uc_mcontext.gregs;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return {registers[REG_RIP], *reinterpret_cast<const uintptr_t*>(registers[REG_RSP])};
#endif
}

journal::StaleUse stale_use_of(Handle kind, const Life& life) {
  return {.handle = kind,
          .made = life.origin ? life.origin->site : journal::Site{},
          .destroyed = life.destroyed,
          .kernel = life.kernel.ref};
}

}  // namespace

void Calls::check_host_function(uintptr_t function) {
  if (sound_functions_.contains(function)) return;
  const Life* kernel = handles_.find({Handle::kernel, function});
  if (kernel != nullptr && !kernel->dead) return;
  objects_.refresh();
  if (objects_.open_at(function) == nullptr) {
    if (kernel != nullptr) return check({Handle::kernel, function});
    if (const Objects::Object* object = objects_.closed_at(function))
      return note_stale({.handle = Handle::kernel, .closed_object = object->entry.ref});
  }
  sound_functions_.insert(function);
}

void Calls::check(Passed handle) {
  const Life* life = handles_.find(handle);
  if (life == nullptr || !life->dead || outer.stale_use) return;
  note_stale(stale_use_of(handle.kind, *life));
  outer.stale_handle = handle;
}

void Calls::note_stale(journal::StaleUse use) {
  use.site = site_of_call();
  use.time = now();
  Entry<journal::StaleUse>& entry =
      stale_uses_[{static_cast<uint32_t>(use.handle), use.site.call, use.site.stack, use.kernel}];
  if (!entry) entry = journal_.add(use);
  if (entry->code == 0) entry->code = journal::StaleUse::never_returned;
  ++entry->count;
  outer.stale_use = entry;
  outer.stale_handle = {};
}

// To describe a call to CUPTI, the runtime looks inside its stream and its kernel. With a dead one
// it crashes before we hear of the call, and what it was given has to be read from the wreck.
// Nothing here allocates.
void Calls::on_crash(uintptr_t address, const ucontext_t& context) {
  std::unique_lock lock(mutex_, std::defer_lock);
  for (int tries = 0; !lock.try_lock(); ::usleep(1000))
    if (++tries == 100) return;  // This very thread may hold it.

  // From code that is gone there is no unwinding, but the call that led there has only just been
  // made.
  const auto [code, return_address] = code_and_return_address(context);
  Objects::Callers callers;
  if (is_mapped(code))
    callers = objects_.callers();
  else if (const Objects::Object* caller = objects_.open_at(return_address))
    callers.stack.frames[0] = {return_address - caller->base, caller->entry.ref};
  const Objects::Object* closed = objects_.open_at(address);
  if (closed == nullptr) closed = objects_.closed_at(address);
  std::optional<journal::StaleUse> use;
  if (closed != nullptr && !is_mapped(address)) {
    use = {.handle = Handle::kernel, .closed_object = closed->entry.ref};
  } else if (callers.through_driver) {
    const auto search = [&](const void* start, const void* end) {
      for (const auto* word = static_cast<const uintptr_t*>(start); word < end && !use; ++word)
        for (const Handle kind : {Handle::stream, Handle::kernel})
          if (const Life* life = handles_.find({kind, *word}); life != nullptr && life->dead)
            use = stale_use_of(kind, *life);
    };
    search(&context.uc_mcontext, &context.uc_mcontext + 1);
    search(callers.driver_frames.data(),
           callers.driver_frames.data() + callers.driver_frames.size());
  }
  if (!use) return;
  use->site.stack = journal_.add(callers.stack).ref;
  use->code = journal::StaleUse::never_returned;
  use->time = now();
  use->count = 1;
  journal_.add(*use);
}

}  // namespace cuvet::recorder
