#include "coverage/selection.h"

#include "platform/compatibility.h"

namespace cuvet {
namespace {

const Image* choose(std::span<const Image> images, const Target& target) {
  const Image* cubin = nullptr;
  const Image* ptx = nullptr;
  for (const Image& image : images) {
    if (image.is_cubin() && cubin_runs_on(image.arch, target.gpu) &&
        (cubin == nullptr || image.arch > cubin->arch))
      cubin = &image;
    if (image.is_ptx() && ptx_runs_on(image.arch, target.gpu) &&
        (ptx == nullptr || image.arch >= ptx->arch))
      ptx = &image;
  }
  return cubin != nullptr && !target.jit.forced ? cubin : ptx;
}

LoadError refusal(const Image& image, const Target& target) {
  const Driver& driver = target.driver;
  if (image.is_ptx() && target.jit.disabled) return LoadError::jit_disabled;
  if (image.is_ptx() && image.ptx_isa > driver.newest_ptx_isa) return LoadError::ptx_too_new;
  if (image.toolkit.major > driver.cuda.major ||
      (image.codec == Codec::zstd && driver.branch < first_driver_with_zstd))
    return LoadError::invalid_image;
  return LoadError::none;
}

}  // namespace

Selection select_image(std::span<const Image> images, const Target& target) {
  const Image* image = choose(images, target);
  return {image, image != nullptr ? refusal(*image, target) : LoadError::no_image};
}

}  // namespace cuvet
