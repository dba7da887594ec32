// What a program or environment takes from the old release.
#pragma once

#include <set>
#include <string>
#include <unordered_map>

#include "commands/diff/release.h"

namespace cuvet {

class Usage {
 public:
  // Reads the binaries of `users`, and the libraries that the loader would find for those that
  // were named. The release's own libraries are not users, even if they are among them.
  Usage(const Inventories& users, const Release& release, const Catalog& catalog);

  // Whether a user loads the library, directly or through another of the release.
  bool loads(const Interface& library) const { return loaded_.contains(&library); }
  bool loads_nothing() const { return loaded_.empty(); }

  // Marks the exports that are used. Drops the header types that no user could have meant.
  void mark(Interface& library) const;

  const std::vector<Finding>& problems() const { return problems_; }

 private:
  void add_user(const Binary& binary, const Release& release);
  void add_looked_up_names(const Elf& elf, const Release& release);
  bool uses(const Export& symbol) const;

  std::set<std::string> needed_;
  std::unordered_map<std::string, std::set<std::string>> imports_;  // With their versions.
  std::set<const Interface*> loaded_;
  std::vector<Finding> problems_;
};

}  // namespace cuvet
