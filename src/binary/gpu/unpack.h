#pragma once

#include <string_view>

#include "base/file.h"
#include "binary/gpu/image.h"

namespace cuvet {

// Limits on unpacking. The largest real cubin known unpacks to 134 MB.
constexpr uint64_t largest_image = 1 * gib;
constexpr uint64_t largest_expansion = 1000;
constexpr uint64_t any_expansion_below = 32 * mib;

// Refuses a stated size that is impossible or over the limits, before anything is allocated.
void require_plausible_size(const Image& image);

// Turns images into their bytes. Keep one per thread: it reuses its buffers.
class Unpacker {
 public:
  // The cubin, or the text of the PTX, of a readable image. Valid until the next call.
  Bytes unpack(const File& file, const Image& image);

  // Calls `read` with the unpacked image. A fault that it finds is placed in the file.
  template <class Read>
  auto with(const File& file, const Image& image, const Read& read) {
    const Bytes bytes = unpack(file, image);
    try {
      return read(bytes);
    } catch (const Malformed& inner) {
      if (image.codec == Codec::none) throw;
      throw Malformed(image.offset, "in the unpacked {}, {}", to_string(image.kind), inner.what());
    }
  }

  // What a readable image defines.
  std::vector<Function> functions(const File& file, const Image& image);

 private:
  Buffer stored_;
  Buffer unpacked_;
};

}  // namespace cuvet
