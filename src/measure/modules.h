// The embedded kernels, on any GPU and driver that can take them.
//
// A driver loads no cubin from a later major release of CUDA, and no PTX that names a later ISA
// than its own. These kernels use nothing new, though. So where the fatbin is refused, the PTX is
// given the driver's own ISA version, and for Volta, which CUDA 13 cannot compile for, that target
// too.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "device/cuda_objects.h"
#include "platform/catalog.h"

namespace cuvet {

// A test cannot run here. That is no fault of the GPU.
class Unavailable : public Error {
 public:
  using Error::Error;
};

// The PTX with its `.version` no later than `isa`, and its `.target` no later than `gpu`.
std::string lower_ptx(std::string_view ptx, Version isa, Arch gpu);

std::string_view embedded_ptx(std::string_view module);

class KernelModules {
 public:
  // With `as_for_cuda`, kernels are compiled from PTX as a driver of that release would need them.
  KernelModules(const CudaDriver& driver, const Catalog& catalog,
                std::optional<Version> as_for_cuda);

  // Loads the module on first use. Throws Unavailable if the driver takes neither of its forms.
  CudaKernel kernel(const std::string& module, const char* name);

  bool used_ptx() const { return used_ptx_; }

 private:
  std::unique_ptr<CudaModule> load(const std::string& module);

  const CudaDriver& driver_;
  bool ptx_only_;
  Version isa_;
  bool used_ptx_ = false;
  std::map<std::string, std::unique_ptr<CudaModule>> loaded_;
};

}  // namespace cuvet
