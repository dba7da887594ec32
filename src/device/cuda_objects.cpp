#include "device/cuda_objects.h"

#include <thread>

namespace cuvet {
namespace {

void* const default_stream = nullptr;

}  // namespace

DeviceMemory::DeviceMemory(const CudaDriver& driver, size_t size)
    : CudaOwned(driver, "cuMemFree_v2"), size_(size) {
  driver.must("cuMemAlloc_v2", &handle_, size);
}

void DeviceMemory::clear() const {
  driver_.must("cuMemsetD8_v2", handle_, static_cast<unsigned char>(0), size_);
}

void DeviceMemory::upload(const void* from, size_t size) const {
  driver_.must("cuMemcpyHtoD_v2", handle_, from, size);
}

void DeviceMemory::download(void* to, size_t size) const {
  const CudaEvent done(driver_);  // The copy itself would wait for ever on a hung GPU.
  done.record();
  done.wait();
  driver_.must("cuMemcpyDtoH_v2", to, handle_, size);
}

PinnedMemory::PinnedMemory(const CudaDriver& driver, size_t size)
    : CudaOwned(driver, "cuMemFreeHost") {
  driver.must("cuMemHostAlloc", &handle_, size, 0U);
}

CudaKernel::CudaKernel(const CudaDriver& driver, void* function)
    : driver_(&driver),
      function_(function),
      launch_(driver.library()
                  .find<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                        void*, void**, void**>("cuLaunchKernel")) {}

void CudaKernel::allow_shared_bytes(int bytes) const {
  constexpr int most_dynamic_shared = 8;
  driver_->must("cuFuncSetAttribute", function_, most_dynamic_shared, bytes);
}

CudaModule::CudaModule(const CudaDriver& driver, const char* image)
    : CudaOwned(driver, "cuModuleUnload") {
  void* module = nullptr;
  driver.must("cuModuleLoadData", &module, image);
  handle_ = module;
}

CudaKernel CudaModule::kernel(const char* name) const {
  void* function = nullptr;
  driver_.must("cuModuleGetFunction", &function, handle_, name);
  return {driver_, function};
}

CudaEvent::CudaEvent(const CudaDriver& driver) : CudaOwned(driver, "cuEventDestroy_v2") {
  driver.must("cuEventCreate", &handle_, 0U);
}

void CudaEvent::record() const { driver_.must("cuEventRecord", handle_, default_stream); }

void CudaEvent::wait() const {
  using namespace std::chrono_literals;
  constexpr int not_ready = 600;
  const auto deadline = std::chrono::steady_clock::now() + 1min;
  int status = 0;
  while ((status = driver_.library().call("cuEventQuery", handle_)) == not_ready) {
    if (std::chrono::steady_clock::now() > deadline) {
      driver_.abandon();
      throw Error("the GPU has not answered for a minute");
    }
    std::this_thread::sleep_for(100us);
  }
  driver_.require("cuEventQuery", status);
}

double CudaEvent::seconds_since(const CudaEvent& earlier) const {
  float milliseconds = 0;
  driver_.must("cuEventElapsedTime", &milliseconds, earlier.handle_, handle_);
  return milliseconds / 1000.0;
}

}  // namespace cuvet
