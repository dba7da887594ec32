// Where processes start. A library means nothing alone: `ldd -r` on each file of a working
// environment flags hundreds, because hosts and plugins supply each other's symbols.
#pragma once

#include <string>
#include <vector>

#include "loader/system.h"
#include "python/source.h"

namespace cuvet {

struct GpuPackage;

struct EntryPoint {
  enum class Kind : uint8_t {
    program,
    module,   // Python imports it, or loads it by path.
    library,  // Something that we cannot see loads it.
  };

  const Binary* binary;
  Kind kind;
  std::string path;    // As it is opened.
  std::string site;    // Its site-packages folder, or "".
  bool named = false;  // On the command line, or as an image's command.

  const GpuPackage* package = nullptr;  // That loads it.
  Timing timing = Timing::certain;      // When that does.
  const SourceFacts* source = nullptr;  // The Python file that asks for it, if that is known.
};

// Whether it comes with a toolkit or a system. Only what lies below the root decides, so that
// naming such a folder checks it.
bool is_bystander(const System& system, const std::string& path);

// The file as a program, a Python module or a library, whichever it is.
EntryPoint entry_at(const System& system, const Binary& binary, const std::string& path,
                    bool named);

// Named files, programs, Python extension modules and known plugins, but for the files that
// `is_covered` leaves to their packages.
std::vector<EntryPoint> find_entry_points(
    const System& system, const std::function<bool(const std::string&)>& is_covered);

// Every shared library: the entry points of an input that has no other.
std::vector<EntryPoint> library_entry_points(const System& system);

}  // namespace cuvet
