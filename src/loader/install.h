// An input as a whole: every process that it can start.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "loader/startup.h"
#include "package/python_site.h"

namespace cuvet {

class Install {
 public:
  Install(const Inventory& inventory, const Variables& overrides, const Catalog& catalog);
  Install(const Install&) = delete;
  Install& operator=(const Install&) = delete;

  const System& system() const { return system_; }
  const Input& input() const { return system_.input(); }

  // The startups that the verdict rests on, with their symbols bound: the named ones and those
  // that use CUDA, or all if none does.
  const std::vector<Startup>& startups() const { return startups_; }

  // The rest, unbound.
  const std::vector<Startup>& other_startups() const { return others_; }

  // Whether it is an installed system or environment, where loose files are only stock.
  bool is_environment() const;

  const std::set<std::string>& sites() const { return sites_; }
  const std::vector<InstalledPackage>& packages() const { return packages_; }

  // Files of the same library under another version, or another folder, than the name leads to.
  std::vector<std::string> similar_libraries(const Startup& startup, const Unfound& unfound) const;

 private:
  void start_all(const std::vector<EntryPoint>& entries);

  System system_;
  std::vector<Startup> startups_;
  std::vector<Startup> others_;
  std::set<std::string> sites_;
  std::vector<InstalledPackage> packages_;
};

}  // namespace cuvet
