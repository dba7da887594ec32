#include "device/cuda_driver.h"

namespace cuvet {
namespace {

void require_cuda_success(const SharedLibrary& library, const char* function, int status) {
  if (status == 0) return;
  const char* text = nullptr;
  if (library.has("cuGetErrorString")) library.call("cuGetErrorString", status, &text);
  throw CudaCallError(function, status, text != nullptr ? text : "unknown");
}

}  // namespace

CudaDriver::CudaDriver(int ordinal) {
  must("cuInit", 0U);
  must("cuDeviceGet", &device_, ordinal);
  must("cuDevicePrimaryCtxRetain", &context_, device_);
  make_current();
}

CudaDriver::~CudaDriver() { release("cuDevicePrimaryCtxRelease", device_); }

int CudaDriver::count_gpus() {
  const SharedLibrary library("libcuda.so.1");
  int count = 0;
  require_cuda_success(library, "cuInit", library.call("cuInit", 0U));
  require_cuda_success(library, "cuDeviceGetCount", library.call("cuDeviceGetCount", &count));
  return count;
}

void CudaDriver::require(const char* function, int status) const {
  require_cuda_success(library_, function, status);
}

std::string CudaDriver::gpu_name() const {
  char name[256] = {};
  must("cuDeviceGetName", &name[0], int{sizeof name - 1}, device_);
  return name;
}

std::string CudaDriver::gpu_uuid() const {
  unsigned char bytes[16] = {};
  must("cuDeviceGetUuid", &bytes[0], device_);
  std::string text = "GPU";
  for (int i = 0; i < 16; ++i)
    text += fmt::format("{}{:02x}", i % 2 == 0 && i != 2 && i <= 10 ? "-" : "", bytes[i]);
  return text;
}

int CudaDriver::attribute(Attribute which) const {
  int value = 0;
  must("cuDeviceGetAttribute", &value, static_cast<int>(which), device_);
  return value;
}

Arch CudaDriver::gpu_arch() const {
  return {attribute(Attribute::capability_major) * 10 + attribute(Attribute::capability_minor)};
}

Version CudaDriver::cuda_version() const {
  int number = 0;
  must("cuDriverGetVersion", &number);
  return Version::from_cuda_number(number);
}

CudaDriver::Memory CudaDriver::memory() const {
  Memory memory{};
  must("cuMemGetInfo_v2", &memory.free, &memory.total);
  return memory;
}

int CudaDriver::try_load(Bytes code) const {
  const std::string terminated(code.view());  // The driver reads PTX up to a NUL.
  void* module = nullptr;
  const int status = library_.call("cuModuleLoadData", &module, terminated.c_str());
  if (status == 0) must("cuModuleUnload", module);
  return status;
}

}  // namespace cuvet
