#pragma once

#include <set>
#include <string>

#include "coverage/verdict.h"
#include "loader/startup.h"
#include "report/collector.h"

namespace cuvet {

struct InstalledPackage;

// A finding about an install, and what it does to verdicts.
struct Fault {
  Finding finding;
  std::set<const Binary*> files;         // Those that it stops from working.
  const Component* component = nullptr;  // One that it stops, though none of its files is at fault.
  bool uncertain = false;

  // What suffers from it: these startups, or else a package as a whole.
  std::set<const Startup*> startups;
  const GpuPackage* package = nullptr;

  std::vector<std::string> lacking;           // The libraries that are not found.
  bool optional_library = false;              // Packages are often installed without those.
  const InstalledPackage* culprit = nullptr;  // Whose broken pin is the cause.

  Verdict verdict() const;

  // Names a file in the finding. The entry point that reaches it suffers too.
  Finding& blame(const Binary& file, const Startup& startup);
};

// Many entry points meet the same fault. It is described once, by the first.
using Faults = Collector<Fault>;

// A file's path, marked if it is not part of the input.
std::string located(const Binary& binary);

// Advice to stop a copy from winning, by the rule that made it win.
std::string unshadow_advice(const Candidate& winner);

}  // namespace cuvet
