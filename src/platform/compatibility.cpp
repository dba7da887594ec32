#include "platform/compatibility.h"

#include "base/lists.h"

namespace cuvet {

bool cubin_runs_on(Arch code, const Gpu& gpu) {
  if (code.sm == gpu.arch.sm) return true;
  if (code.variant == Arch::Variant::specific) return false;
  if (const Architecture* known = gpu.architecture) {
    if (known->formerly == code) return true;
    if (has(known->tegra_kin, code.plain())) return false;
    if (code.variant == Arch::Variant::family && known->tegra) return false;
  }
  return code.major() == gpu.arch.major() && code.sm < gpu.arch.sm;
}

bool ptx_runs_on(Arch code, const Gpu& gpu) {
  if (code.variant == Arch::Variant::plain) return code.sm <= gpu.arch.sm;
  const bool renamed = gpu.architecture != nullptr && gpu.architecture->formerly == code.plain();
  return renamed || cubin_runs_on(code, gpu);
}

}  // namespace cuvet
