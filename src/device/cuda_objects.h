// Memory, kernels and events of a CudaDriver's context. All work goes to its default stream.
#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include "device/cuda_driver.h"

namespace cuvet {

// A handle that is given back by a call of the driver.
template <class Handle>
class CudaOwned {
 public:
  CudaOwned(const CudaOwned&) = delete;
  CudaOwned& operator=(const CudaOwned&) = delete;

 protected:
  CudaOwned(const CudaDriver& driver, const char* release) : driver_(driver), release_(release) {}
  ~CudaOwned() {
    if (handle_) driver_.release(release_, handle_);
  }

  const CudaDriver& driver_;
  Handle handle_{};

 private:
  const char* release_;
};

using DeviceAddress = uint64_t;

class DeviceMemory : CudaOwned<DeviceAddress> {
 public:
  DeviceMemory(const CudaDriver& driver, size_t size);

  DeviceAddress address() const { return handle_; }
  size_t size() const { return size_; }

  void clear() const;
  void upload(const void* from, size_t size) const;
  void download(void* to, size_t size) const;

  template <class T>
  std::vector<T> download() const {
    std::vector<T> values(size_ / sizeof(T));
    download(values.data(), size_);
    return values;
  }

 private:
  size_t size_;
};

// Host memory that the GPU can reach by itself.
class PinnedMemory : CudaOwned<void*> {
 public:
  PinnedMemory(const CudaDriver& driver, size_t size);

  void* data() const { return handle_; }
};

struct CudaGrid {
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes = 0;
};

class CudaKernel {
 public:
  CudaKernel(const CudaDriver& driver, void* function);

  void allow_shared_bytes(int bytes) const;

  // Each argument must have the size of its parameter.
  template <class... Args>
  void launch(CudaGrid shape, Args... args) const {
    void* pointers[] = {&args...};
    driver_->require("cuLaunchKernel", launch_(function_, shape.blocks, 1, 1, shape.threads, 1, 1,
                                               shape.shared_bytes, nullptr, pointers, nullptr));
  }

 private:
  const CudaDriver* driver_;
  void* function_;
  int (*launch_)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,
                 void**, void**);
};

class CudaModule : CudaOwned<void*> {
 public:
  // A fatbin, or PTX that ends in a NUL.
  CudaModule(const CudaDriver& driver, const char* image);

  CudaKernel kernel(const char* name) const;
};

class CudaEvent : CudaOwned<void*> {
 public:
  explicit CudaEvent(const CudaDriver& driver);

  void record() const;

  // Sleeps until the GPU has passed it. One that takes a minute has hung, which is an Error.
  void wait() const;

  double seconds_since(const CudaEvent& earlier) const;
};

}  // namespace cuvet
