#pragma once

#include <string>

#include "base/arch.h"
#include "base/bytes.h"
#include "device/shared_library.h"

namespace cuvet {

class CudaCallError : public Error {
 public:
  static constexpr int out_of_memory = 2;
  static constexpr int device_unavailable = 46;

  CudaCallError(std::string_view function, int status, std::string_view text)
      : Error("{} failed with error {} ({})", function, status, text), status_(status) {}

  int status() const { return status_; }

 private:
  int status_;
};

// This machine's libcuda, with a context on one visible GPU. Errors name the failed call.
class CudaDriver {
 public:
  enum class Attribute {
    clock_khz = 13,
    sms = 16,
    integrated = 18,
    memory_clock_khz = 36,
    memory_bus_bits = 37,
    l2_bytes = 38,
    capability_major = 75,
    capability_minor = 76,
  };

  // The context becomes the calling thread's.
  explicit CudaDriver(int ordinal = 0);
  CudaDriver(const CudaDriver&) = delete;
  CudaDriver& operator=(const CudaDriver&) = delete;
  ~CudaDriver();

  static int count_gpus();

  void make_current() const { must("cuCtxSetCurrent", context_); }
  int device() const { return device_; }
  void* context() const { return context_; }

  std::string gpu_name() const;
  std::string gpu_uuid() const;  // As NVML writes it.
  Arch gpu_arch() const;
  int attribute(Attribute which) const;
  Version cuda_version() const;

  struct Memory {
    size_t free;
    size_t total;
  };
  Memory memory() const;

  // Loads a fatbin, cubin or PTX as a module and unloads it. Returns the driver's error code.
  int try_load(Bytes code) const;

  const SharedLibrary& library() const { return library_; }
  void require(const char* function, int status) const;

  template <class... Args>
  void must(const char* function, Args... args) const {
    require(function, library_.call(function, args...));
  }

  // Once a GPU has hung, freeing anything would wait for it. All goes with the process instead.
  void abandon() const { abandoned_ = true; }

  template <class Handle>
  void release(const char* function, Handle handle) const noexcept {
    try {
      if (!abandoned_ && library_.call("cuCtxSetCurrent", context_) == 0)
        library_.call(function, handle);
    } catch (const Error&) {  // No such function: the same.
    }
  }

 private:
  SharedLibrary library_{"libcuda.so.1"};
  int device_ = 0;
  void* context_ = nullptr;
  mutable bool abandoned_ = false;
};

}  // namespace cuvet
