// What is noted of a call that fails.
#include "recorder/calls.h"

namespace cuvet::recorder {

void Calls::describe(journal::Failure& failure, const Signature& signature, const CallData& call,
                     const Arguments& arguments) {
  const std::lock_guard lock(mutex_);
  if (signature.effect == Effect::destroys && outer.destroyed)
    handles_.revive(arguments.handles[0]);
  failure.code = *call.result;
  if (outer.depth > 1) {
    failure.inner_call = journal_.text(signature.name);
    failure.inner_code = *call.result;
  }
  if (signature.effect == Effect::loads) failure.module = modules_.loaded_by(arguments).ref;
  for (const Handle kind : {Handle::module, Handle::kernel}) {
    const Life* life = handles_.find({kind, arguments.handle(kind)});
    if (life != nullptr && life->module) failure.module = life->module.ref;
    if (life != nullptr && life->kernel) failure.symbol = life->kernel->name;
  }
  if (signature.effect == Effect::launches) outer.failed_kernel = arguments.handle(Handle::kernel);
  if (arguments.symbol != nullptr) failure.symbol = journal_.text(arguments.symbol);
  if (arguments.bytes != 0) failure.bytes = arguments.bytes;
  if (arguments.shape) {
    failure.is_launch = 1;
    failure.shape = *arguments.shape;
    if (failure.symbol == 0 && call.symbol_name != nullptr && !outer.stale_use)
      failure.symbol = journal_.text(call.symbol_name);
  }
}

void Calls::note_failure(journal::Failure failure) {
  std::unique_lock lock(mutex_);
  const std::array<uint32_t, 5> key{journal_.text(outer.signature->name),
                                    static_cast<uint32_t>(failure.code), failure.module,
                                    failure.symbol, outer.stale_use.ref};
  Entry<journal::Failure>& entry = failures_[key];
  if (entry) {
    ++entry->count;
    return;
  }
  failure.site = site_of_call();
  failure.stale_use = outer.stale_use.ref;
  failure.recent_kernels = recent_kernels_;
  failure.time = now();
  failure.count = 1;
  const Entry<journal::Failure> added = entry = journal_.add(failure);
  lock.unlock();

  outer.asking = true;
  driver_.current_device(&added->device);
  added->attributes = attributes_of(outer.failed_kernel, added->device);
  outer.asking = false;
}

journal::Attributes Calls::attributes_of(uintptr_t kernel, int device) {
  std::unique_lock lock(mutex_);
  const Life* life = handles_.find({Handle::kernel, kernel});
  if (life == nullptr || life->dead) return {};
  const bool is_portable = life->is_portable;
  lock.unlock();
  const auto ask = [&](int attribute) {
    int value = 0;
    const int code = is_portable ? driver_.kernel_attribute(&value, attribute, kernel, device)
                                 : driver_.function_attribute(&value, attribute, kernel);
    return code == 0 ? value : 0;
  };
  return {.max_threads = ask(0),
          .static_shared = ask(1),
          .registers = ask(4),
          .max_dynamic_shared = ask(8)};
}

// If the cuInit that loaded us fails, CUPTI reports nothing. A second one gives the same answer.
void Calls::note_failed_start() {
  if (heard_.exchange(true)) return;
  outer.asking = true;
  if (const int code = driver_.start(0))
    journal_.add(journal::Failure{
        .site = {journal_.text("cuInit")}, .code = code, .time = now(), .count = 1});
  outer.asking = false;
}

void Calls::note_devices() {
  outer.asking = true;
  int count = 0;
  driver_.device_count(&count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    char name[256] = "";
    driver_.device_name(name, sizeof name, ordinal);
    journal::Device device{journal_.text(name)};
    driver_.device_attribute(&device.multiprocessors, 16, ordinal);
    driver_.device_attribute(&device.major, 75, ordinal);
    driver_.device_attribute(&device.minor, 76, ordinal);
    journal_.add(device);
  }
  outer.asking = false;
}

}  // namespace cuvet::recorder
