// Writes GPU code and its containers byte by byte, for any architecture and any toolkit. The
// images are well formed but hold no instructions.
#pragma once

#include <elf.h>

#include <cstring>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace cuvet::test {

struct ForgedSection {
  std::string name;
  std::string bytes;
  uint32_t type = SHT_PROGBITS;
  uint64_t flags = SHF_ALLOC;
  uint32_t link = 0;
};

// A shared library. Sections are numbered from 1.
std::string forge_elf(const std::vector<ForgedSection>& sections, uint16_t machine = EM_X86_64);

// In the ABI that `toolkit` (129 for 12.9) would use. Each kernel is `code_size` bytes.
std::string forge_cubin(const std::string& arch, int kernels = 1, int toolkit = 129,
                        size_t code_size = 16);

std::string forge_ptx(const std::string& arch, const std::string& isa, int kernels = 1);

// One fatbin from words such as "80 90a/zstd 100f@130 ptx90@8.7/lz4 lto90". A bare target is a
// cubin, with its toolkit after the @; PTX has its ISA there.
std::string forge_fatbin(const std::string& images, int kernels = 1);

// A library with one such fatbin for each string.
std::string forge_library(const std::vector<std::string>& fatbins);

std::string zstd_frame(const std::string& content);

template <class T>
std::string patched(std::string bytes, size_t at, T value) {
  return bytes.replace(at, sizeof value, bytes_of(value));
}

}  // namespace cuvet::test
