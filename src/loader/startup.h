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
  size_t opener = 0;                      // Of an edge.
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
  bool borrowed = false;               // The entry point is not of the package that loads it.

  const Object& object(size_t index) const { return process.objects()[index]; }

  // Whether an object is loaded before any dlopen edge is taken.
  bool loads_at_start(size_t index) const;
};

// In a process of its own, where nothing is known of what was loaded before.
Startup startup(const System& system, const EntryPoint& entry);

// The same in three steps, for a process that loads one thing after another.
Startup start_interpreter(const System& system, const std::string& interpreter, uint16_t machine);
const Step& open_entry(Startup& startup, const EntryPoint& entry, bool global);
void finish_startup(Startup& startup, std::vector<size_t> openers);

// Fills in the bindings, which costs far more than the rest.
void bind_symbols(Startup& startup);

}  // namespace cuvet
