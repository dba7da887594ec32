// Exports that belong to the CUDA runtime, CUB or Thrust, and the linker script that hides them.
#pragma once

#include <set>
#include <string>

#include "commands/diff/change.h"

namespace cuvet {

class LeakTest {
 public:
  explicit LeakTest(const Interface& library);

  bool operator()(const Export& symbol) const { return !pattern(symbol).empty(); }

  // What hides the symbol in a version script. Empty if it is no leak.
  std::string pattern(const Export& symbol) const;

 private:
  bool is_shared_;
  bool exports_runtime_;
};

// Adds a change for each leak, and the patterns that hide them.
void find_leaks(const Interface& library, Changes& changes, std::set<std::string>& patterns);

// A version script that leaves every other symbol as it is.
std::vector<std::string> version_script(const std::set<std::string>& patterns);

}  // namespace cuvet
