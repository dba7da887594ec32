#pragma once

#include <memory>
#include <string>
#include <vector>

#include "binary/dwarf/debug_info.h"
#include "package/inventory.h"

namespace cuvet {

// Finds DWARF that was moved out of a binary, where a debugger would look: beside the binary, in
// .debug/, and under usr/lib/debug of the system or of the input. A file counts only if its build
// id or checksum is the binary's.
class DebugFiles {
 public:
  // `folders` are more places to look, on this machine.
  DebugFiles(const Input& input, const std::vector<std::string>& folders);

  // The DWARF of `elf`, which is `binary` or one of its objects. Null if it has none; an Error if
  // it has some that cannot be used.
  std::unique_ptr<DebugInfo> open(const Binary& binary, const Elf& elf) const;

 private:
  struct Place {
    const Tree* tree;
    std::string path;
  };

  std::vector<Place> candidates(const Place& near, const std::string& name,
                                const std::string& build_id) const;
  std::unique_ptr<DebugInfo> with_shared_part(const Place& place, const Elf& elf) const;

  DiskTree disk_;
  std::vector<Place> roots_;
};

// Whether a file's name says that it holds only debug information.
bool is_debug_file(std::string_view path);

}  // namespace cuvet
