// Opens a file's DWARF with libdw, and reads the links to DWARF that lies in other files.
#pragma once

#include <memory>
#include <string>

#include "binary/elf/elf.h"

struct Dwarf;

namespace cuvet {

constexpr uint64_t largest_debug_info = 8 * gib;

struct DebugLinks {
  std::string build_id;  // In hex, as is the one below.
  std::string file;      // The separate debug file that .gnu_debuglink names.
  uint32_t checksum = 0;
  std::string shared_file;  // What dwz moved out, as .gnu_debugaltlink names it.
  std::string shared_build_id;
};

DebugLinks read_debug_links(const Elf& elf);

// The checksum that .gnu_debuglink holds for a debug file.
uint32_t debug_checksum(const File& file);

bool has_debug_info(const Elf& elf);

// libdw is handed a copy of just the sections that describe types, unpacked and relocated. So it
// opens no file of its own accord, and never sees the rest, which can be a gigabyte of GPU code.
class DebugInfo {
 public:
  // `shared` is the file that `DebugLinks::shared_file` names, if there is one.
  explicit DebugInfo(const Elf& elf, std::unique_ptr<DebugInfo> shared = nullptr);
  ~DebugInfo();

  Dwarf* dwarf() const;

 private:
  struct Handles;

  std::unique_ptr<DebugInfo> shared_;
  Buffer image_;
  std::unique_ptr<Handles> handles_;
};

}  // namespace cuvet
