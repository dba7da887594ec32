// Which image of a fatbin the driver runs.
//
// NVIDIA documents what is compatible (platform/compatibility.h), and that zstd needs driver 550.
// The order of choice was measured, on sm_90 with driver 580:
//
//   1. A cubin beats any PTX. The nearest architecture wins, then `a`, then the first.
//   2. Among PTX the nearest wins too, then `a`, but then the last.
//   3. The choice is final. If the driver refuses that image, it tries no other.
#pragma once

#include <optional>
#include <span>

#include "binary/gpu/image.h"
#include "platform/target.h"

namespace cuvet {

// CUDA's own error codes.
enum class LoadError : int {
  none = 0,
  invalid_image = 200,
  no_image = 209,
  ptx_too_new = 222,
  jit_disabled = 223,
};

constexpr int first_driver_with_zstd = 550;

struct Selection {
  const Image* image = nullptr;  // The choice, even if it is then refused.
  LoadError error = LoadError::no_image;

  bool usable() const { return error == LoadError::none; }
  bool runs(const Image& one) const { return usable() && image == &one; }
  bool native() const { return usable() && image->is_cubin(); }
  bool needs_jit() const { return usable() && image->is_ptx(); }
};

Selection select_image(std::span<const Image> images, const Target& target);

}  // namespace cuvet
