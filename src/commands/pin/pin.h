// `cuvet pin`: picks one set of CUDA libraries for a program, and makes it stick.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "commands/check/check.h"
#include "commands/pin/library_sets.h"

namespace cuvet {

struct PinOptions {
  std::string program;  // A program, library or environment on this machine.
  std::vector<Target> targets;
  Variables variables;
  std::vector<std::string> places;  // To look for sets in; by default the usual ones.
  std::string cuda;                 // "12" or "12.4" keeps only such sets.
};

// A CUDA library that the program asks for.
struct PinnedLibrary {
  std::string path;  // Empty if it is not found.
  std::string real_path;
  bool linked = false;  // It comes with the program's own DT_NEEDED closure, not through dlopen.
};

// What the loader model says of the program under some search path.
struct Trial {
  std::shared_ptr<const CheckResult> result;
  Verdict verdict;
  std::map<std::string, PinnedLibrary> libraries;  // By name.

  bool works() const { return verdict < Verdict::fails; }
};

struct Pin {
  std::vector<LibrarySet> installed;
  std::vector<LibrarySet> chosen;
  std::vector<std::string> folders;  // Of the chosen sets, those that supply something.
  std::string library_path;          // LD_LIBRARY_PATH, with those in front.
  Trial before;
  Trial after;
  std::string done;  // What was written, in a sentence; empty if nothing was.
};

Inventories scan_program(const std::string& program);
Trial try_program(const Inventories& program, const PinOptions& options, const Catalog& catalog);

// Tries each set, and then pairs, at the front of LD_LIBRARY_PATH.
Pin choose_pin(const PinOptions& options, const Catalog& catalog);

// For a shell to `eval`.
std::string export_line(const Pin& pin);

// A Container Device Interface spec that mounts the chosen libraries, and its device's full name.
std::string cdi_spec(const Pin& pin);
std::string cdi_device(const Pin& pin);

Report pin_report(const PinOptions& options, const Pin& pin);

}  // namespace cuvet
