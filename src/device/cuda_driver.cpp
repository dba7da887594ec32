#include "device/cuda_driver.h"

namespace cuvet {

CudaDriver::CudaDriver() {
  void* context = nullptr;
  must("cuInit", 0U);
  must("cuDeviceGet", &device_, 0);
  must("cuDevicePrimaryCtxRetain", &context, device_);
  must("cuCtxSetCurrent", context);
}

CudaDriver::~CudaDriver() {
  try {
    library_.call("cuDevicePrimaryCtxRelease", device_);
  } catch (const Error&) {  // The context goes with the process.
  }
}

void CudaDriver::fail(const char* function, int status) const {
  const char* text = nullptr;
  library_.call("cuGetErrorString", status, &text);
  throw Error("{} failed with error {} ({})", function, status, text != nullptr ? text : "unknown");
}

std::string CudaDriver::gpu_name() const {
  char name[256] = {};
  must("cuDeviceGetName", &name[0], int{sizeof name - 1}, device_);
  return name;
}

Arch CudaDriver::gpu_arch() const {
  constexpr int capability_major = 75;
  constexpr int capability_minor = 76;
  int major = 0;
  int minor = 0;
  must("cuDeviceGetAttribute", &major, capability_major, device_);
  must("cuDeviceGetAttribute", &minor, capability_minor, device_);
  return {major * 10 + minor};
}

Version CudaDriver::cuda_version() const {
  int number = 0;
  must("cuDriverGetVersion", &number);
  return Version::from_cuda_number(number);
}

int CudaDriver::try_load(Bytes code) const {
  const std::string terminated(code.view());  // The driver reads PTX up to a NUL.
  void* module = nullptr;
  const int status = library_.call("cuModuleLoadData", &module, terminated.c_str());
  if (status == 0) must("cuModuleUnload", module);
  return status;
}

}  // namespace cuvet
