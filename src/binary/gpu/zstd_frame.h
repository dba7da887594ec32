#pragma once

#include <functional>
#include <optional>

#include "base/file.h"

namespace cuvet {

constexpr std::string_view zstd_magic = "\x28\xb5\x2f\xfd";

struct ZstdFrame {
  uint64_t stored_size;
  uint64_t content_size;
};

// Measures the frame that starts at `at` from its block headers, without unpacking it. Nothing if
// it does not state the size of its content.
std::optional<ZstdFrame> measure_zstd_frame(const File& region, uint64_t at);

// The frame must unpack to exactly `size` bytes.
Bytes unpack_zstd(Bytes frame, uint64_t size, Buffer& buffer);

// Unpacks a frame block by block until `enough` accepts the output so far, or there are about
// `most` bytes of it.
void peek_zstd(const File& frame, uint64_t most, const std::function<bool(Bytes)>& enough);

}  // namespace cuvet
