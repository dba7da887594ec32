#include "binary/gpu/image.h"

namespace cuvet {

std::string to_string(ImageKind kind) {
  switch (kind) {
    case ImageKind::ptx: return "ptx";
    case ImageKind::cubin: return "cubin";
    case ImageKind::lto: return "lto";
    case ImageKind::relocatable_ptx: return "relocatable-ptx";
  }
  const auto number = static_cast<uint16_t>(kind);
  return number == 0x80 ? "tile-ir" : fmt::format("kind-{:#x}", number);
}

std::string_view to_string(Codec codec) {
  constexpr std::string_view names[] = {"none", "lz4", "zstd", "opaque"};
  return names[static_cast<int>(codec)];
}

std::string_view to_string(Fatbin::Role role) {
  constexpr std::string_view names[] = {"module", "link-input", "self-loaded"};
  return names[static_cast<int>(role)];
}

}  // namespace cuvet
