#include "binary/gpu/unpack.h"

#include <lz4.h>

#include "base/prose.h"
#include "binary/gpu/cubin.h"
#include "binary/gpu/zstd_frame.h"
#include "binary/ptx/outline.h"

namespace cuvet {
namespace {

constexpr uint64_t lz4_largest_expansion = 255;

Bytes unpack_lz4(Bytes block, uint64_t size, Buffer& buffer) {
  char* out = buffer.reserve(size);
  if (LZ4_decompress_safe(block.data(), out, static_cast<int>(block.size()),
                          static_cast<int>(size)) != static_cast<int>(size))
    throw Malformed(block.origin(), "LZ4 data does not unpack to the {} bytes stated", size);
  return Bytes(std::string_view(out, size));
}

}  // namespace

void require_plausible_size(const Image& image) {
  const auto refuse = [&](std::string_view reason) {
    throw Malformed(image.entry_offset, "an image of {} bytes claims to unpack to {}, {}",
                    image.stored_size, image.size, reason);
  };
  if (image.size > largest_image) refuse("over the limit of 1 GiB");
  if (image.codec == Codec::lz4 && image.size > image.stored_size * lz4_largest_expansion)
    refuse("more than LZ4 can");
  if (image.size > any_expansion_below && image.size > image.stored_size * largest_expansion)
    refuse(fmt::format("over the limit of {} to 1", with_commas(largest_expansion)));
}

Bytes Unpacker::unpack(const File& file, const Image& image) {
  require_plausible_size(image);
  Bytes bytes = file.read(image.offset - file.origin(), image.stored_size, stored_);
  if (image.codec == Codec::lz4) bytes = unpack_lz4(bytes, image.size, unpacked_);
  if (image.codec == Codec::zstd) bytes = unpack_zstd(bytes, image.size, unpacked_);
  return image.is_ptx() ? ptx_text(bytes) : bytes;
}

std::vector<Function> Unpacker::functions(const File& file, const Image& image) {
  return with(file, image, [&](Bytes bytes) {
    return image.is_cubin() ? Cubin(bytes).functions() : ptx_functions(bytes);
  });
}

}  // namespace cuvet
