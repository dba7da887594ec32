#include "measure/modules.h"

#include "base/embedded.h"
#include "base/lists.h"

namespace cuvet {

std::span<const EmbeddedFile> embedded_gpu_modules();

namespace {

std::string_view embedded_module(std::string_view module, std::string_view extension) {
  const std::string name = fmt::format("{}.{}", module, extension);
  const auto files = embedded_gpu_modules();
  const auto* file = first_where(files, [&](const EmbeddedFile& f) { return f.name == name; });
  if (file == nullptr) throw Error("{} is not part of this build", name);
  return file->content;
}

// Replaces the rest of the line that starts with `directive`, if `wanted` is below it.
template <class Value>
void lower_directive(std::string& ptx, std::string_view directive, Value wanted) {
  const size_t start = ptx.find(directive) + directive.size();
  const size_t length = ptx.find('\n', start) - start;
  const auto stated = Value::parse(std::string_view(ptx).substr(start, length));
  if (stated && wanted < *stated) ptx.replace(start, length, to_string(wanted));
}

}  // namespace

std::string_view embedded_ptx(std::string_view module) { return embedded_module(module, "ptx"); }

std::string lower_ptx(std::string_view ptx, Version isa, Arch gpu) {
  std::string lowered(ptx);
  lower_directive(lowered, "\n.version ", isa);
  lower_directive(lowered, "\n.target ",
                  Arch{gpu.sm, gpu.sm < 90 ? gpu.variant : Arch::Variant::specific});
  return lowered;
}

KernelModules::KernelModules(const CudaDriver& driver, const Catalog& catalog,
                             std::optional<Version> as_for_cuda)
    : driver_(driver), ptx_only_(as_for_cuda.has_value()) {
  const Toolkit* toolkit = catalog.toolkit(as_for_cuda.value_or(driver.cuda_version()));
  isa_ = (toolkit != nullptr ? *toolkit : catalog.toolkits().back()).ptx_isa;
}

CudaKernel KernelModules::kernel(const std::string& module, const char* name) {
  auto& loaded = loaded_[module];
  if (!loaded) loaded = load(module);
  return loaded->kernel(name);
}

std::unique_ptr<CudaModule> KernelModules::load(const std::string& module) {
  // Invalid image, no image for this GPU, invalid PTX, no compiler, PTX too new, JIT turned off.
  static constexpr int refusals[] = {200, 209, 218, 221, 222, 223};
  if (!ptx_only_) {
    try {
      return std::make_unique<CudaModule>(driver_, embedded_module(module, "fatbin").data());
    } catch (const CudaCallError& error) {
      if (!has(refusals, error.status())) throw;
    }
  }
  try {
    const std::string ptx = lower_ptx(embedded_ptx(module), isa_, driver_.gpu_arch());
    auto loaded = std::make_unique<CudaModule>(driver_, ptx.c_str());
    used_ptx_ = true;
    return loaded;
  } catch (const CudaCallError& error) {
    if (!has(refusals, error.status())) throw;
    throw Unavailable("the driver cannot compile its kernel as PTX {} (error {})", isa_,
                      error.status());
  }
}

}  // namespace cuvet
