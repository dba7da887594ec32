// GPU code as its headers describe it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/arch.h"
#include "base/version.h"

namespace cuvet {

// The values are the fatbin format's own. Others occur, and are carried along.
enum class ImageKind : uint16_t { ptx = 1, cubin = 2, lto = 8, relocatable_ptx = 0x40 };

std::string to_string(ImageKind kind);

enum class Codec : uint8_t {
  none,
  lz4,
  zstd,
  opaque,  // Obfuscated, or compressed in a way that we cannot read.
};

std::string_view to_string(Codec codec);

// One build of one piece of GPU code.
struct Image {
  ImageKind kind;
  Codec codec = Codec::none;
  Arch arch;
  Version ptx_isa;      // PTX only.
  Version toolkit;      // Cubins only. Until one is unpacked this is a lower bound, often 0.
  uint64_t offset = 0;  // Of the payload, in the file.
  uint64_t stored_size = 0;
  uint64_t size = 0;          // Unpacked.
  uint64_t entry_offset = 0;  // With its header and padding.
  uint64_t entry_size = 0;

  bool is_cubin() const { return kind == ImageKind::cubin; }
  bool is_ptx() const { return kind == ImageKind::ptx; }
  bool readable() const { return codec != Codec::opaque && (is_cubin() || is_ptx()); }
};

// Every fatbin has a copy of the names of its section and member, so longer ones are cut.
constexpr size_t longest_place_name = 255;

// Builds of the same code, of which the driver picks one. A cubin or PTX without a container is
// a fatbin of one image.
struct Fatbin {
  enum class Role : uint8_t {
    module,       // The runtime registers it, or it is a file of its own.
    link_input,   // Left over from device linking, and linked again where no cubin fits.
    self_loaded,  // Found among a library's data; the library decides when to load it.
  };

  std::string section;
  std::string member;  // Of a static archive.
  uint64_t offset = 0;
  uint64_t size = 0;
  Role role = Role::module;
  bool bare = false;  // It has no container.
  std::vector<Image> images;
};

std::string_view to_string(Fatbin::Role role);

// A kernel or device function that an image defines.
struct Function {
  std::string name;
  bool is_kernel = false;
  uint64_t code_size = 0;  // Cubins only.
};

}  // namespace cuvet
