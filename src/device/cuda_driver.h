#pragma once

#include <string>

#include "base/arch.h"
#include "base/bytes.h"
#include "device/shared_library.h"

namespace cuvet {

// This machine's libcuda, with a context on the first visible GPU. Errors name the failed call.
class CudaDriver {
 public:
  CudaDriver();
  CudaDriver(const CudaDriver&) = delete;
  CudaDriver& operator=(const CudaDriver&) = delete;
  ~CudaDriver();

  std::string gpu_name() const;
  Arch gpu_arch() const;
  Version cuda_version() const;

  // Loads a fatbin, cubin or PTX as a module and unloads it. Returns the driver's error code.
  int try_load(Bytes code) const;

 private:
  template <class... Args>
  void must(const char* function, Args... args) const {
    if (const int status = library_.call(function, args...); status != 0) fail(function, status);
  }
  [[noreturn]] void fail(const char* function, int status) const;

  SharedLibrary library_{"libcuda.so.1"};
  int device_ = 0;
};

}  // namespace cuvet
