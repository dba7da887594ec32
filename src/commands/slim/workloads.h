// Which modules the traced workloads used, for `slim --used`.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "commands/trace/saved_trace.h"
#include "package/inventory.h"

namespace cuvet {

class Workloads {
 public:
  // A trace that may lack a module that was used is an Error.
  Workloads(const std::vector<std::string>& paths, const Catalog& catalog);

  const std::vector<Target>& targets() const { return targets_; }

  // What may make the result serve less than the user thinks.
  std::vector<Finding> doubts(const std::vector<Target>& wanted) const;

  bool mapped(const Binary& binary) const;

  // Whether the traces have a file of its name, with other GPU code.
  bool saw_another_build(const Binary& binary) const;

  // The registered modules that can go. Only programs and shared libraries have any: other files
  // may be read into memory, where nothing says which they were.
  std::set<const Fatbin*> unused(const Binary& binary, const File& file) const;

 private:
  void add(const std::string& path, const Trace& trace, const Catalog& catalog);
  bool may_hold_stray_kernel(const Fatbin& fatbin, const File& file) const;

  std::vector<Target> targets_;
  std::map<std::string, std::set<uint32_t>> used_;  // By layout.
  std::set<std::string, std::less<>> names_;
  std::set<std::string> stray_kernels_;  // Whose modules were loaded unseen.
  std::vector<std::string> cut_short_;
};

}  // namespace cuvet
