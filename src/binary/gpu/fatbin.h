// The fatbin container. NVIDIA does not document it; this layout was verified on files from
// toolkits 11.8 to 13.4.
//
// A container is a 16-byte header and then entries, with no count and no terminator. An entry is
// a header of its own stated size and then a payload. Architecture, PTX version and compression
// are all in that header, so nothing has to be unpacked to tell which image would run.
#pragma once

#include <vector>

#include "base/file.h"
#include "binary/gpu/image.h"

namespace cuvet {

constexpr std::string_view fatbin_magic = "\x50\xed\x55\xba";

struct ContainerHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_size;
  uint64_t size;  // Of what follows the header. 0 is legal.
};

struct EntryHeader {
  uint16_t kind;
  uint16_t marker;
  uint32_t header_size;
  uint64_t payload_size;     // Padded to 8.
  uint32_t compressed_size;  // Exact; 0 if not compressed.
  uint32_t options_offset;
  uint16_t minor;  // The ISA version of PTX; 1.7 or 1.8, the ELF ABI, for a cubin.
  uint16_t major;
  uint32_t arch;
  uint32_t name_offset;
  uint32_t name_size;
  uint64_t flags;
  uint64_t obfuscation;
  uint64_t unpacked_size;  // 0 if not compressed.

  static constexpr uint64_t lz4 = 0x2000;
  static constexpr uint64_t zstd = 0x8000;
  static constexpr uint64_t unknown_codecs = 0x1000 | 0x4000;
  static constexpr uint64_t obfuscated = 0x10000;
  static constexpr uint64_t arch_specific = 0x100000;
  static constexpr uint64_t family_specific = 0x200000;
};
static_assert(sizeof(ContainerHeader) == 16 && sizeof(EntryHeader) == 64);

// What an entry's header says. `offset` is its place in the file.
Image describe_entry(const EntryHeader& entry, uint64_t offset);

// The container that starts at `at`. Its entries must tile it exactly.
Fatbin read_fatbin(const File& region, uint64_t at);

// Containers back to back, with or without zero padding. There must be at least one.
std::vector<Fatbin> read_fatbins(const File& region);

}  // namespace cuvet
