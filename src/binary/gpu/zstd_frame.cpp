#include "binary/gpu/zstd_frame.h"

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include <array>
#include <memory>

namespace cuvet {
namespace {

ZSTD_DCtx* zstd_context() {
  thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                                ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  return context.get();
}

size_t zstd_checked(size_t result, uint64_t offset) {
  if (ZSTD_isError(result) != 0)
    throw Malformed(offset, "zstd data does not unpack: {}", ZSTD_getErrorName(result));
  return result;
}

}  // namespace

std::optional<ZstdFrame> measure_zstd_frame(const File& region, uint64_t at) {
  Buffer buffer;
  const Bytes start = region.read_up_to(at, ZSTD_FRAMEHEADERSIZE_MAX, buffer);
  ZSTD_frameHeader header;
  if (ZSTD_getFrameHeader(&header, start.data(), start.size()) != 0 ||
      header.frameContentSize == ZSTD_CONTENTSIZE_UNKNOWN)
    return std::nullopt;

  enum BlockType { raw, repeated_byte, compressed, reserved };
  uint64_t end = at + header.headerSize;
  for (bool last = false; !last;) {
    const auto bytes = region.read<std::array<uint8_t, 3>>(end);
    const uint32_t block = bytes[0] | bytes[1] << 8 | bytes[2] << 16;
    const uint32_t type = block >> 1 & 3;
    const uint32_t size = block >> 3;
    if (block == 0 || type == reserved || size > ZSTD_BLOCKSIZE_MAX)
      throw Malformed(region.origin() + end, "a zstd block's header is invalid");
    last = (block & 1) != 0;
    end += bytes.size() + (type == repeated_byte ? 1 : size);
  }
  if (header.checksumFlag != 0) end += 4;
  return ZstdFrame{region.window(at, end - at, "a zstd frame").size(), header.frameContentSize};
}

Bytes unpack_zstd(Bytes frame, uint64_t size, Buffer& buffer) {
  const auto mismatch = [&] {
    return Malformed(frame.origin(), "zstd data does not unpack to the {} bytes stated", size);
  };
  const uint64_t stated = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (stated != size && stated != ZSTD_CONTENTSIZE_UNKNOWN) throw mismatch();
  char* out = buffer.reserve(size);
  const size_t made = ZSTD_decompressDCtx(zstd_context(), out, size, frame.data(), frame.size());
  if (zstd_checked(made, frame.origin()) != size) throw mismatch();
  return Bytes(std::string_view(out, size));
}

void peek_zstd(const File& frame, uint64_t most, const std::function<bool(Bytes)>& enough) {
  // The buffer-less interface allocates no window, whatever the frame asks for.
  thread_local Buffer input;
  thread_local Buffer output;
  char* out = output.reserve(most + ZSTD_BLOCKSIZE_MAX);
  ZSTD_DCtx* context = zstd_context();
  ZSTD_decompressBegin(context);
  uint64_t made = 0;
  uint64_t shown = 0;
  const auto show = [&] { return enough(Bytes(std::string_view(out, shown = made))); };
  for (uint64_t at = 0; made < most;) {
    const Bytes in = frame.read(at, ZSTD_nextSrcSizeToDecompress(context), input);
    if (in.size() == 0) break;
    at += in.size();
    made += zstd_checked(
        ZSTD_decompressContinue(context, out + made, ZSTD_BLOCKSIZE_MAX, in.data(), in.size()),
        in.origin());
    // `enough` reads all of it each time, and a block can be as small as one byte.
    if (made - shown > std::min(shown, 64 * kib) && show()) return;
  }
  if (made > shown) show();
}

}  // namespace cuvet
