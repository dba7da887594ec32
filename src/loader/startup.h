// All that one entry point loads: its host program, its own libraries, and the known dlopen edges.
#pragma once

#include <memory>
#include <vector>

#include "loader/binding.h"
#include "loader/entry_points.h"

namespace cuvet {

struct Step {
  Load load;
  Binding binding;
  const OpenedLibraries* edge = nullptr;  // Null for the entry point and what it builds on.
  bool confirmed = true;                  // The opener's own bytes bear the edge out.
};

struct Startup {
  EntryPoint entry;
  Process process;
  std::vector<Step> steps;
  size_t own_step = 0;                 // The one that loads the entry point.
  bool uses_cuda = false;              // It reaches GPU code or a CUDA library, or tries to.
  std::optional<Candidate> libcuda;    // The file that the name leads to, if it is asked for.
  const Binary* wrong_host = nullptr;  // An interpreter for another processor.

  const Object& object(size_t index) const { return process.objects()[index]; }

  // Whether an object is loaded before any dlopen edge is taken.
  bool loads_at_start(size_t index) const;
};

Startup startup(const System& system, const EntryPoint& entry);

// Fills in the bindings, which costs far more than the rest.
void bind_symbols(Startup& startup);

}  // namespace cuvet
