// Binds the symbols of a load, as RTLD_NOW would.
#pragma once

#include <vector>

#include "loader/process.h"

namespace cuvet {

struct Import {
  size_t importer;
  const Symbol* symbol;
};

struct MissingVersion {
  size_t importer;
  size_t library;
  std::string_view version;
  const Symbol* aborts_on = nullptr;  // The library has no versions, and binding this is fatal.
};

// A function of NVIDIA's that binds to another library's copy.
struct Interposed {
  Import import;
  size_t winner;
  size_t rightful;
};

struct Binding {
  std::vector<MissingVersion> missing_versions;
  std::vector<Import> missing_symbols;  // Only those that nothing absent could be supplying.
  std::vector<Import> driver_calls;     // Left to the target's libcuda.
  std::vector<Interposed> interposed;
};

// For the objects that came with the load.
Binding bind(const Process& process, const Load& load);

}  // namespace cuvet
